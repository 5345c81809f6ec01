//! `hogscan._core.motion`.

#[pyo3::pymodule(submodule)]
pub mod motion {
    use hogscan_core::motion::{Comparison, GREY};
    use hogscan_core::{Job, ensure};
    use numpy::{PyArray4, PyReadonlyArray2};
    use pyo3::prelude::*;

    use crate::arrays::{fill, rects};
    use crate::descriptor::Pyramid;
    use crate::runtime::parse;

    type Windows<'py> = (PyRef<'py, Pyramid>, PyReadonlyArray2<'py, f64>);

    /// The planes of each pair of windows, as [window][plane][row][column].
    #[pyfunction]
    fn compare<'py>(
        py: Python<'py>,
        first: Windows<'py>,
        second: Windows<'py>,
        size: (usize, usize),
        method: &str,
        with_error: bool,
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        let comparison = Comparison { size: size.into(), method: parse(method)?, with_error };
        let (pyramids, areas) = ([&first.0.0, &second.0.0], [rects(&first.1)?, rects(&second.1)?]);
        fill(py, [areas[0].len(), comparison.planes(), size.1, size.0], |job, out| {
            let len = comparison.planes() * comparison.size.area();
            ensure!(len > 0 && areas[0].len() == areas[1].len(), "the windows do not pair up");
            pyramids.iter().try_for_each(|pyramid| pyramid.require(&[GREY]))?;
            let done = job.map(out.chunks_exact_mut(len).enumerate(), |(index, out)| {
                let pair = [0, 1].map(|frame| (pyramids[frame], areas[frame][index]));
                comparison.write(pair, &Job::serial(), out)
            });
            done?.into_iter().collect()
        })
    }
}
