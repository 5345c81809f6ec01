//! `hogscan._core.fusion`.

use hogscan_core::fusion::{Fused, Greedy, MeanShift};
use hogscan_core::geometry::Rect;
use hogscan_core::{Job, Result};
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{rects, xyxy};
use crate::runtime::{parse, run};

/// Boxes, scores, and the index of each one's strongest hit.
type Columns<'py> =
    (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<isize>>);

fn fuse<'py>(
    boxes: PyReadonlyArray2<'py, f64>,
    scores: PyReadonlyArray1<'py, f64>,
    method: impl Fn(&[Rect], &[f64], &Job) -> Result<Vec<Fused>> + Sync,
) -> PyResult<Columns<'py>> {
    let (py, rects, scores) = (boxes.py(), rects(&boxes)?, scores.as_array().to_vec());
    let fused = run(py, |job| method(&rects, &scores, job))?;
    Ok((
        xyxy(py, fused.iter().map(|one| one.rect)),
        PyArray1::from_iter(py, fused.iter().map(|one| one.score)),
        PyArray1::from_iter(py, fused.iter().map(|one| one.best as isize)),
    ))
}

#[pymodule(submodule)]
pub mod fusion {
    use super::*;

    #[pyfunction]
    fn mean_shift<'py>(
        settings: &str,
        boxes: PyReadonlyArray2<'py, f64>,
        scores: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<Columns<'py>> {
        let method: MeanShift = parse(settings)?;
        fuse(boxes, scores, |rects, scores, job| method.fuse(rects, scores, job))
    }

    #[pyfunction]
    fn greedy<'py>(
        settings: &str,
        boxes: PyReadonlyArray2<'py, f64>,
        scores: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<Columns<'py>> {
        let method: Greedy = parse(settings)?;
        fuse(boxes, scores, |rects, scores, job| method.fuse(rects, scores, job))
    }
}
