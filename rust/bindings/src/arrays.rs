//! NumPy arrays as core types, without copying pixels.

use hogscan_core::Job;
use hogscan_core::geometry::Rect;
use hogscan_core::image::{Image, Samples};
use numpy::ndarray::{Array2, Dim, Dimension};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray2, PyArrayDyn, PyReadonlyArray2};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::runtime::{exception, run};

/// An array of pixels, in any of the sample types that the core reads.
///
/// It takes no tracked borrow: those cost time in the square of the number of views of one array.
pub enum Pixels<'py> {
    U8(Bound<'py, PyArrayDyn<u8>>),
    U16(Bound<'py, PyArrayDyn<u16>>),
    F32(Bound<'py, PyArrayDyn<f32>>),
    F64(Bound<'py, PyArrayDyn<f64>>),
}

impl<'py> FromPyObject<'_, 'py> for Pixels<'py> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (array.cast().map(|array| Self::U8(array.to_owned())))
            .or_else(|_| array.cast().map(|array| Self::F32(array.to_owned())))
            .or_else(|_| array.cast().map(|array| Self::F64(array.to_owned())))
            .or_else(|_| array.cast().map(|array| Self::U16(array.to_owned())))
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

    /// The samples of a contiguous H×W or H×W×C array, and its height, width and channels.
    pub fn packed(&self) -> PyResult<(Samples<'_>, [usize; 3])> {
        let Strided { samples, shape: [_, shape @ ..], is_packed, .. } = self.strided(false)?;
        is_packed
            .then_some((samples, shape))
            .ok_or_else(|| PyValueError::new_err("the pixels are not contiguous"))
    }

    fn images(&self, stacked: bool) -> PyResult<Vec<Image<'_>>> {
        let Strided { samples, origin, shape, strides, .. } = self.strided(stacked)?;
        let ([count, shape @ ..], [step, strides @ ..]) = (shape, strides);
        let mut images = Vec::new();
        images
            .try_reserve_exact(count)
            .map_err(|_| PyMemoryError::new_err(format!("no memory for {count} images")))?;
        for index in 0..count as isize {
            let origin = origin.wrapping_add_signed(index * step);
            images.push(Image::strided(samples, origin, shape, strides).map_err(exception)?);
        }
        Ok(images)
    }

    fn strided(&self, stacked: bool) -> PyResult<Strided<'_>> {
        match self {
            Self::U8(array) => Strided::new(array, stacked, Samples::U8),
            Self::U16(array) => Strided::new(array, stacked, Samples::U16),
            Self::F32(array) => Strided::new(array, stacked, Samples::F32),
            Self::F64(array) => Strided::new(array, stacked, Samples::F64),
        }
    }
}

/// An array's memory. Its axes are image, row, column and channel, and it counts in samples.
struct Strided<'a> {
    samples: Samples<'a>,
    origin: usize,
    shape: [usize; 4],
    strides: [isize; 4],
    is_packed: bool,
}

impl<'a> Strided<'a> {
    fn new<T: Element>(
        array: &'a Bound<'_, PyArrayDyn<T>>,
        stacked: bool,
        wrap: fn(&'a [T]) -> Samples<'a>,
    ) -> PyResult<Self> {
        let skipped = usize::from(!stacked);
        if !(3..=4).contains(&(skipped + array.ndim())) || !array.is_aligned() {
            let message = format!("an array of shape {:?} holds no aligned pixels", array.shape());
            return Err(PyValueError::new_err(message));
        }
        let (mut shape, mut strides) = ([1; 4], [0; 4]);
        for (axis, (&len, &bytes)) in array.shape().iter().zip(array.strides()).enumerate() {
            (shape[skipped + axis], strides[skipped + axis]) =
                (len, bytes / size_of::<T>() as isize);
        }
        let reach = |axis: usize| shape[axis].saturating_sub(1) as isize * strides[axis];
        let lowest: isize = (0..4).map(|axis| reach(axis).min(0)).sum();
        let span = 1 + (0..4).map(|axis| reach(axis).unsigned_abs()).sum::<usize>();
        let samples = wrap(if array.is_empty() {
            &[]
        } else {
            // SAFETY: the span runs from the array's lowest element to its highest. They lie in one
            // aligned allocation, which the reference keeps alive for 'a. This module writes only to
            // arrays of its own. As with NumPy's functions, other threads must leave the pixels alone.
            unsafe { std::slice::from_raw_parts(array.data().offset(lowest), span) }
        });
        let (origin, is_packed) = (lowest.unsigned_abs(), array.is_c_contiguous());
        Ok(Self { samples, origin, shape, strides, is_packed })
    }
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
pub fn fill<'py, T: Element, const N: usize>(
    py: Python<'py>,
    shape: [usize; N],
    write: impl FnOnce(&Job, &mut [T]) -> hogscan_core::Result<()> + Send,
) -> PyResult<Bound<'py, PyArray<T, Dim<[usize; N]>>>>
where
    Dim<[usize; N]>: Dimension,
{
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((shape, numpy::dtype::<T>(py)))?;
    let array = array.cast_into::<PyArray<T, Dim<[usize; N]>>>()?;
    let mut values = array.readwrite();
    let values = values.as_slice_mut()?;
    run(py, |job| write(job, values))?;
    Ok(array.clone())
}
