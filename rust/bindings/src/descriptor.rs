//! Descriptors, and the pyramids from which they describe windows.

use std::sync::Arc;

use hogscan_core::descriptor::{self as core, Region, Shifted, Spec, describe, describe_each};
use hogscan_core::geometry::Size;
use hogscan_core::image::{self, Border, Extended, Image, Source};
use numpy::{PyArray3, PyArray4, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Pixels, fill, rects};
use crate::runtime::{exception, parse, run};

#[pyclass(frozen, module = "hogscan._core.descriptor")]
pub struct Extractor {
    pub stages: Arc<dyn core::Descriptor>,
    pub border: Border,
}

#[pyclass(frozen, module = "hogscan._core.descriptor")]
pub struct Pyramid(pub image::Pyramid);

/// A list of images, or one array that stacks them.
#[derive(FromPyObject)]
enum Batch<'py> {
    Stack(Pixels<'py>),
    List(Vec<Pixels<'py>>),
}

impl Extractor {
    fn grid_of(&self, size: Size) -> PyResult<Size> {
        let layout = self.stages.layout();
        let grid = layout.grid(size);
        if grid.width == 0 || grid.height == 0 {
            let message = format!("a {size} image is smaller than one {} block", layout.block);
            return Err(PyValueError::new_err(message));
        }
        Ok(grid)
    }

    /// `count` feature maps of `size` pixels, each at the origin of `window(index)`.
    fn many<'py, S: Source>(
        &self,
        py: Python<'py>,
        count: usize,
        size: Size,
        window: impl Fn(usize) -> S + Sync,
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        let (grid, features) = (self.grid_of(size)?, self.stages.layout().features);
        fill(py, [count, grid.height, grid.width, features], |job, out| {
            describe_each(job, &*self.stages, &window, grid, out)
        })
    }
}

#[pymethods]
impl Extractor {
    #[new]
    #[pyo3(signature = (spec, border = "replicate"))]
    fn new(spec: &str, border: &str) -> PyResult<Self> {
        let stages = parse::<Spec>(spec)?.build().map_err(exception)?.into();
        Ok(Self { stages, border: parse(&format!("{border:?}"))? })
    }

    /// Block size, block stride and features a block.
    #[getter]
    fn layout(&self) -> ((usize, usize), (usize, usize), usize) {
        let core::Layout { block, stride, features } = self.stages.layout();
        ((block.width, block.height), (stride.width, stride.height), features)
    }

    fn dense<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let source = Extended(pixels.image()?, self.border);
        let grid = self.grid_of(source.0.size())?;
        fill(py, [grid.height, grid.width, self.stages.layout().features], |job, out| {
            describe(job, &*self.stages, &source, Region::at_origin(grid), out)
        })
    }

    /// The feature maps of images that are all of `size`.
    fn batch<'py>(
        &self,
        py: Python<'py>,
        batch: Batch<'py>,
        size: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        let images: Vec<Image> = match &batch {
            Batch::Stack(stack) => stack.stack()?,
            Batch::List(list) => list.iter().map(Pixels::image).collect::<PyResult<_>>()?,
        };
        let size = Size::from(size);
        if let Some(index) = images.iter().position(|image| image.size() != size) {
            let other = images[index].size();
            return Err(PyValueError::new_err(format!(
                "image {index} is {other}, not {size} like the first"
            )));
        }
        self.many(py, images.len(), size, |index| Extended(images[index], self.border))
    }

    /// The feature maps of windows whose top left corners are the given pixels.
    fn at<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        corners: PyReadonlyArray2<'py, i32>,
        window: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        let source = Extended(pixels.image()?, self.border);
        if source.0.size().area() == 0 {
            return Err(PyValueError::new_err("the image is empty"));
        }
        let corners = corners.as_slice()?.as_chunks::<2>().0;
        self.many(py, corners.len(), window.into(), |index| {
            Shifted(&source, corners[index].map(|pixel| pixel as isize))
        })
    }

    /// The feature maps of boxes, each resampled to `window`. Swapping x0 and x1 mirrors one.
    fn crops<'py>(
        &self,
        py: Python<'py>,
        pyramid: &Pyramid,
        boxes: PyReadonlyArray2<'py, f64>,
        window: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray4<f32>>> {
        pyramid.0.require(&self.stages.tones()).map_err(exception)?;
        let (boxes, window) = (rects(&boxes)?, Size::from(window));
        self.many(py, boxes.len(), window, |index| pyramid.0.crop(boxes[index], window))
    }
}

#[pymethods]
impl Pyramid {
    #[new]
    fn new(
        py: Python<'_>,
        pixels: Pixels<'_>,
        extractors: Vec<PyRef<'_, Extractor>>,
    ) -> PyResult<Self> {
        let image = pixels.image()?;
        let tones: Vec<_> = extractors.iter().flat_map(|each| each.stages.tones()).collect();
        run(py, |job| image::Pyramid::new(job, image, tones)).map(Self)
    }

    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.size().width, self.0.size().height)
    }
}

#[pymodule(submodule)]
pub mod descriptor {
    #[pymodule_export]
    use super::{Extractor, Pyramid};
}
