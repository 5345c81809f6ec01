//! The description of a descriptor as a tree of stages, in the form that Python sends.

use serde::Deserialize;

use super::field::{Field, Gradient};
use super::pool::{Histograms, Pooling};
use super::{Descriptor, Felzenszwalb, Grouped, Joined, Norm, Normalised};
use crate::geometry::Size;
use crate::{Result, ensure};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Spec {
    Histograms { field: FieldSpec, pooling: Pooling },
    Normalised { inner: Box<Spec>, steps: Vec<Norm> },
    Felzenszwalb { cells: Box<Spec>, epsilon: f32 },
    Grouped { inner: Box<Spec>, count: Size, step: Size },
    Joined(Vec<Spec>),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldSpec {
    Gradient(Gradient),
}

impl Spec {
    pub fn build(self) -> Result<Box<dyn Descriptor>> {
        Ok(match self {
            Self::Histograms { field, pooling } => {
                Box::new(Histograms::new(field.build()?, &pooling)?)
            }
            Self::Normalised { inner, steps } => {
                Box::new(Normalised { inner: inner.build()?, steps })
            }
            Self::Felzenszwalb { cells, epsilon } => {
                Box::new(Felzenszwalb::new(cells.build()?, epsilon)?)
            }
            Self::Grouped { inner, count, step } => {
                Box::new(Grouped::new(inner.build()?, count, step)?)
            }
            Self::Joined(parts) => {
                Box::new(Joined::new(parts.into_iter().map(Self::build).collect::<Result<_>>()?)?)
            }
        })
    }
}

impl FieldSpec {
    fn build(self) -> Result<Box<dyn Field>> {
        Ok(match self {
            Self::Gradient(gradient) => {
                let taps = gradient.smoothing.len();
                ensure!(taps == 0 || taps % 2 == 1, "a smoothing kernel has an odd length");
                Box::new(gradient)
            }
        })
    }
}
