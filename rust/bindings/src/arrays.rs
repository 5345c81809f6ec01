//! NumPy arrays as core types, without copying pixels.

use hogscan_core::Job;
use hogscan_core::geometry::Rect;
use hogscan_core::image::{Image, Samples};
use numpy::ndarray::{Array2, Dim, Dimension};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray2, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::runtime::{exception, run};

/// An array of pixels, in any of the sample types that the core reads.
pub enum Pixels<'py> {
    U8(PyReadonlyArrayDyn<'py, u8>),
    U16(PyReadonlyArrayDyn<'py, u16>),
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
}

impl<'py> FromPyObject<'_, 'py> for Pixels<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (array.extract().map(Self::U8))
            .or_else(|_| array.extract().map(Self::F32))
            .or_else(|_| array.extract().map(Self::F64))
            .or_else(|_| array.extract().map(Self::U16))
            .map_err(|_| PyValueError::new_err("pixels are uint8, uint16, float32 or float64"))
    }
}

impl Pixels<'_> {
    /// The image of an H×W or H×W×C array.
    pub fn image(&self) -> PyResult<Image<'_>> {
        Ok(self.images(false)?[0])
    }

    /// The images of an N×H×W or N×H×W×C array.
    pub fn stack(&self) -> PyResult<Vec<Image<'_>>> {
        self.images(true)
    }

    fn images(&self, stacked: bool) -> PyResult<Vec<Image<'_>>> {
        match self {
            Self::U8(array) => borrow_images(array, stacked, Samples::U8),
            Self::U16(array) => borrow_images(array, stacked, Samples::U16),
            Self::F32(array) => borrow_images(array, stacked, Samples::F32),
            Self::F64(array) => borrow_images(array, stacked, Samples::F64),
        }
    }
}

fn borrow_images<'a, T: Element>(
    array: &'a PyReadonlyArrayDyn<'_, T>,
    stacked: bool,
    wrap: fn(&'a [T]) -> Samples<'a>,
) -> PyResult<Vec<Image<'a>>> {
    let skipped = usize::from(!stacked);
    if !(3..=4).contains(&(skipped + array.ndim())) || !array.is_aligned() {
        let message = format!("an array of shape {:?} holds no aligned pixels", array.shape());
        return Err(PyValueError::new_err(message));
    }
    // By image, row, column and channel.
    let (mut shape, mut strides) = ([1; 4], [0; 4]);
    for (axis, (&len, &bytes)) in array.shape().iter().zip(array.strides()).enumerate() {
        (shape[skipped + axis], strides[skipped + axis]) = (len, bytes / size_of::<T>() as isize);
    }
    let reach = |axis: usize| shape[axis].saturating_sub(1) as isize * strides[axis];
    let lowest: isize = (0..4).map(|axis| reach(axis).min(0)).sum();
    let span = 1 + (0..4).map(|axis| reach(axis).unsigned_abs()).sum::<usize>();
    let samples = wrap(if array.is_empty() {
        &[]
    } else {
        // SAFETY: the span runs from the array's lowest element to its highest. They lie in one
        // aligned allocation, which the read-only borrow keeps alive for 'a.
        unsafe { std::slice::from_raw_parts(array.data().offset(lowest), span) }
    });
    let ([count, shape @ ..], [image_step, strides @ ..]) = (shape, strides);
    (0..count as isize)
        .map(|index| {
            Image::strided(samples, (index * image_step - lowest) as usize, shape, strides)
        })
        .collect::<Result<_, _>>()
        .map_err(exception)
}

/// The boxes of an n×4 array of x0, y0, x1, y1.
pub fn rects(boxes: &PyReadonlyArray2<'_, f64>) -> PyResult<Vec<Rect>> {
    let boxes = boxes.as_array();
    if boxes.ncols() != 4 || !boxes.iter().all(|edge| edge.is_finite()) {
        return Err(PyValueError::new_err("boxes are rows of four finite numbers: x0, y0, x1, y1"));
    }
    Ok(boxes.rows().into_iter().map(|row| [row[0], row[1], row[2], row[3]].into()).collect())
}

pub fn xyxy(py: Python<'_>, rects: impl IntoIterator<Item = Rect>) -> Bound<'_, PyArray2<f64>> {
    let rows: Vec<[f64; 4]> = rects.into_iter().map(Into::into).collect();
    Array2::from(rows).into_pyarray(py)
}

/// A new array, all of which `write` fills on the pool. NumPy allocates it, so that one too large
/// raises MemoryError.
pub fn fill<'py, const N: usize>(
    py: Python<'py>,
    shape: [usize; N],
    write: impl FnOnce(&Job, &mut [f32]) -> hogscan_core::Result<()> + Send,
) -> PyResult<Bound<'py, PyArray<f32, Dim<[usize; N]>>>>
where
    Dim<[usize; N]>: Dimension,
{
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((shape, numpy::dtype::<f32>(py)))?;
    let array = array.cast_into::<PyArray<f32, Dim<[usize; N]>>>()?;
    let mut values = array.readwrite();
    let values = values.as_slice_mut()?;
    run(py, |job| write(job, values))?;
    Ok(array.clone())
}
