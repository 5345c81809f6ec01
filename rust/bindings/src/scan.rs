//! The dense scan.

use std::sync::Arc;

use hogscan_core::classify::Template;
use hogscan_core::descriptor::Descriptor;
use hogscan_core::geometry::{Rect, Size};
use hogscan_core::scan::{Level, Scan};
use numpy::{PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::xyxy;
use crate::descriptor::{Extractor, Pyramid};
use crate::runtime::{exception, run};

/// A window's size, its weights and its bias.
type Linear<'py> = ((usize, usize), PyReadonlyArray1<'py, f32>, f32);
/// Windows in the image's pixels, their scores, and which template each belongs to.
type Hits<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<i64>>);

/// Linear templates that share a descriptor, and so one pass over the pyramid.
#[pyclass(frozen, module = "hogscan._core.scan")]
pub struct Scanner {
    pub descriptor: Arc<dyn Descriptor>,
    pub templates: Vec<Template>,
}

#[pymethods]
impl Scanner {
    #[new]
    fn new(extractor: &Extractor, templates: Vec<Linear<'_>>) -> PyResult<Self> {
        let layout = extractor.stages.layout();
        let templates = templates.iter().map(|(window, weights, bias)| {
            Template::new(layout, (*window).into(), weights.as_slice()?, *bias).map_err(exception)
        });
        Ok(Self {
            descriptor: extractor.stages.clone(),
            templates: templates.collect::<PyResult<_>>()?,
        })
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        pyramid: &Pyramid,
        scales: Vec<f64>,
        stride: (usize, usize),
        padding: (usize, usize),
        floor: f32,
    ) -> PyResult<Hits<'py>> {
        let (pyramid, descriptor) = (&pyramid.0, &*self.descriptor);
        let scan = Scan {
            descriptor,
            templates: &self.templates,
            stride: stride.into(),
            padding: padding.into(),
            floor,
        };
        let hits = run(py, |job| {
            pyramid.require(&descriptor.tones())?;
            let levels = scales.iter().map(|&scale| Level::of(pyramid, scale));
            scan.run(job, &levels.collect::<Result<Vec<_>, _>>()?)
        })?;
        let windows = hits.iter().map(|hit| {
            let Size { width, height } = self.templates[hit.template as usize].window;
            let (x, y) = (hit.x as f64, hit.y as f64);
            Rect::from(
                [x, y, x + width as f64, y + height as f64]
                    .map(|edge| edge * scales[hit.level as usize]),
            )
        });
        Ok((
            xyxy(py, windows),
            PyArray1::from_iter(py, hits.iter().map(|hit| hit.score.into())),
            PyArray1::from_iter(py, hits.iter().map(|hit| hit.template.into())),
        ))
    }
}

#[pymodule(submodule)]
pub mod scan {
    #[pymodule_export]
    use super::Scanner;
}
