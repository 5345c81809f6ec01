//! `hogscan._core.flow`.

#[pyo3::pymodule(submodule)]
pub mod flow {
    use hogscan_core::flow::{self, Method};
    use numpy::{PyReadwriteArray2, PyReadwriteArray3};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::arrays::Pixels;
    use crate::runtime::{parse, run};

    /// Fills `out` with the flow from `first` to `second`, and `error` with its fitting error.
    #[pyfunction]
    fn optical_flow(
        py: Python<'_>,
        first: Pixels<'_>,
        second: Pixels<'_>,
        method: &str,
        mut out: PyReadwriteArray3<'_, f32>,
        mut error: Option<PyReadwriteArray2<'_, f32>>,
    ) -> PyResult<()> {
        let (first, second, method) = (first.image()?, second.image()?, parse::<Method>(method)?);
        let out = out.as_slice_mut()?;
        let error = error.as_mut().map(|error| error.as_slice_mut()).transpose()?;
        let area = first.size().area();
        if out.len() != 2 * area || error.as_ref().is_some_and(|error| error.len() != area) {
            return Err(PyValueError::new_err("the outputs do not fit the first image"));
        }
        run(py, |job| {
            let [first, second] = flow::read_pair(&first, &second, job)?;
            let field = flow::optical_flow(&first, &second, method, job)?;
            if let Some(error) = error {
                flow::fitting_error(&first, &second, &field, job)?.interleave::<1>(error, job)?;
            }
            field.interleave::<2>(out, job)
        })
    }
}
