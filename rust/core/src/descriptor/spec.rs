//! The description of a descriptor as a tree of stages, in the form that Python sends.

use serde::Deserialize;

use super::field::{Bars, Differences, Field, Gradient};
use super::pool::{Histograms, Pool, Pooling};
use super::{
    Derivatives, Descriptor, Felzenszwalb, Grouped, Joined, Norm, Normalised, Projected,
    Surrounded, Wavelets,
};
use crate::geometry::Size;
use crate::{Result, ensure};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Spec {
    Histograms { field: FieldSpec, pooling: Pooling },
    Derivatives(Derivatives),
    Wavelets(Wavelets),
    Projected { inner: Box<Spec>, count: Size, basis: Vec<Vec<f32>> },
    Surrounded { cells: Box<Spec>, kernel: Vec<f32>, step: Norm },
    Normalised { inner: Box<Spec>, steps: Vec<Norm> },
    Felzenszwalb { cells: Box<Spec>, epsilon: f32 },
    Grouped { inner: Box<Spec>, count: Size, step: Size },
    Joined(Vec<Spec>),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldSpec {
    Gradient(Gradient),
    Bars(Bars),
    Differences(Differences),
}

impl Spec {
    pub fn build(self) -> Result<Box<dyn Descriptor>> {
        Ok(match self {
            Self::Histograms { field, pooling } => {
                let field = field.build()?;
                Box::new(Histograms { pool: Pool::new(&pooling, field.binning())?.into(), field })
            }
            Self::Derivatives(derivatives) => Box::new(derivatives),
            Self::Wavelets(wavelets) => Box::new(wavelets.checked()?),
            Self::Projected { inner, count, basis } => {
                Box::new(Projected::new(inner.build()?, count, &basis)?)
            }
            Self::Surrounded { cells, kernel, step } => {
                Box::new(Surrounded::new(cells.build()?, kernel, step)?)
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
            Self::Bars(bars) => {
                ensure!(!bars.smoothing.is_empty(), "bars need a smoothing kernel");
                Box::new(bars)
            }
            Self::Differences(differences) => Box::new(differences),
        })
    }
}
