//! The features of candidate windows, and the classifiers that score rows of them.

use hogscan_core::classify::{self as core, Split};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{fill, rects};
use crate::descriptor::{Extractor, Pyramid};
use crate::runtime::exception;

/// Rows of features scored by one task.
const BATCH: usize = 16;

type Rows<'py> = PyReadonlyArray2<'py, f32>;

#[pyclass(frozen, module = "hogscan._core.rescore")]
pub struct WindowFeatures(core::WindowFeatures);

#[pymethods]
impl WindowFeatures {
    #[new]
    fn new(
        views: Vec<(PyRef<'_, Extractor>, (usize, usize))>,
        thumbnail: (usize, usize),
    ) -> PyResult<Self> {
        let views = views.iter().map(|(each, size)| (each.stages.clone(), (*size).into()));
        core::WindowFeatures::new(views.collect(), thumbnail.into()).map(Self).map_err(exception)
    }

    fn describe<'py>(
        &self,
        py: Python<'py>,
        pyramid: &Pyramid,
        windows: PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (windows, features) = (rects(&windows)?, self.0.features());
        fill(py, [windows.len(), features], |job, out| {
            pyramid.0.require(&self.0.tones())?;
            let tasks = windows.iter().zip(out.chunks_mut(features));
            job.for_each(tasks, |(&window, out)| self.0.describe(&pyramid.0, window, out))
        })
    }
}

#[pyclass(frozen, module = "hogscan._core.rescore")]
pub struct Matrix(core::Matrix);

#[pymethods]
impl Matrix {
    #[new]
    fn new(values: Rows<'_>) -> PyResult<Self> {
        core::Matrix::new(values.to_vec()?, values.shape()[1]).map(Self).map_err(exception)
    }

    fn apply<'py>(&self, rows: Rows<'py>) -> PyResult<Bound<'py, PyArray2<f32>>> {
        in_batches(&rows, self.0.columns(), self.0.rows().len(), |rows, out| {
            self.0.apply(rows, out)
        })
    }
}

#[pyclass(frozen, module = "hogscan._core.rescore")]
pub struct GaussianSvm(core::GaussianSvm);

#[pymethods]
impl GaussianSvm {
    #[new]
    fn new(vectors: Rows<'_>, weights: Vec<f32>, gamma: f32, bias: f32) -> PyResult<Self> {
        let vectors = Matrix::new(vectors)?.0;
        core::GaussianSvm::new(vectors, weights, gamma, bias).map(Self).map_err(exception)
    }

    fn score<'py>(&self, rows: Rows<'py>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        in_batches(&rows, self.0.features(), 1, |rows, out| self.0.score(rows, out))?
            .reshape([rows.shape()[0]])
    }
}

#[pyclass(frozen, module = "hogscan._core.rescore")]
pub struct Trees(core::Trees);

#[pymethods]
impl Trees {
    #[new]
    fn new(
        features: usize,
        pairs: PyReadonlyArray3<'_, u32>,
        thresholds: Rows<'_>,
        leaves: Rows<'_>,
        floors: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<Self> {
        let splits = (pairs.as_slice()?.as_chunks().0.iter().zip(thresholds.as_slice()?))
            .map(|(&[first, second], &threshold)| Split { first, second, threshold });
        let splits: Vec<_> = splits.collect();
        let trees = core::Trees::new(features, &splits, leaves.as_slice()?, floors.as_slice()?);
        trees.map(Self).map_err(exception)
    }

    fn score<'py>(&self, rows: Rows<'py>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let features = self.0.features();
        let scores = in_batches(&rows, features, 1, |rows, out| {
            rows.chunks(features).zip(out).for_each(|(row, out)| *out = self.0.score(row))
        });
        scores?.reshape([rows.shape()[0]])
    }
}

/// `outputs` values for each row of `features`, from `write(some rows, their outputs)`.
fn in_batches<'py>(
    rows: &Rows<'py>,
    features: usize,
    outputs: usize,
    write: impl Fn(&[f32], &mut [f32]) + Sync,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (count, given) = (rows.shape()[0], rows.shape()[1]);
    if given != features || given == 0 || !rows.is_c_contiguous() {
        let message = format!("expected contiguous rows of {features} features, not {given}");
        return Err(PyValueError::new_err(message));
    }
    let values = rows.as_slice()?;
    fill(rows.py(), [count, outputs], |job, out| {
        let batches = values.chunks(BATCH * features).zip(out.chunks_mut(BATCH * outputs));
        job.for_each(batches, |(rows, out)| write(rows, out))
    })
}

#[pymodule(submodule)]
pub mod rescore {
    #[pymodule_export]
    use super::{GaussianSvm, Matrix, Trees, WindowFeatures};
}
