//! The dense scan of small areas of an image, such as the range of a part in each candidate.

use hogscan_core::ensure;
use hogscan_core::geometry::Size;
use hogscan_core::scan::{Level, Scan};
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{fill, rects};
use crate::descriptor::Pyramid;
use crate::scan::Scanner;

/// The scores of a scanner's one template at `places` columns and rows, `stride` apart.
/// Each area is resampled so that those windows just fill it.
#[pyfunction]
fn responses<'py>(
    py: Python<'py>,
    scanner: &Scanner,
    pyramid: &Pyramid,
    areas: PyReadonlyArray2<'py, f64>,
    places: (u8, u8),
    stride: u8,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (areas, pyramid, stride) = (rects(&areas)?, &pyramid.0, usize::from(stride));
    let places = Size::new(places.0.into(), places.1.into());
    let scan = Scan {
        descriptor: &*scanner.descriptor,
        templates: &scanner.templates,
        stride: Size::new(stride, stride),
        padding: Size::new(0, 0),
        floor: f32::NEG_INFINITY,
    };
    fill(py, [areas.len(), places.area()], |job, out| {
        ensure!(scan.templates.len() == 1 && places.area() > 0, "a part has a template and places");
        pyramid.require(&scan.descriptor.tones())?;
        let Size { width, height } = scan.templates[0].window;
        let size =
            Size::new(width + (places.width - 1) * stride, height + (places.height - 1) * stride);
        let levels = areas.iter().map(|&area| Level { source: pyramid.crop(area, size), size });
        let hits = scan.run(job, &levels.collect::<Vec<_>>())?;
        ensure!(hits.len() == out.len(), "a part's scores are not all numbers");
        out.iter_mut().zip(hits).for_each(|(out, hit)| *out = hit.score);
        Ok(())
    })
}

#[pymodule(submodule)]
pub mod parts {
    #[pymodule_export]
    use super::responses;
}
