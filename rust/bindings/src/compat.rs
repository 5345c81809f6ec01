//! The drop-in replacements for OpenCV's and scikit-image's HOG.

use hogscan_core::compat::opencv::{
    self, Found, Lattice, Plane, group_by_mean_shift, group_similar,
};
use hogscan_core::compat::skimage::{self, Raw, Withheld};
use hogscan_core::geometry::Size;
use hogscan_core::image::Image;
use numpy::ndarray::Array2;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Pixels, fill};
use crate::runtime::{exception, parse, run};
use crate::scan::Scanner;

type Pair = (usize, usize);
/// Windows as x, y, width and height, and their scores.
type Windows<'py> = (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<f64>>);
/// Blocks, and the rows and columns of any pixels that could not vote.
type Blocks<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyArray2<usize>>>);

#[pyclass(frozen, module = "hogscan._core.compat")]
pub struct OpenCv {
    hog: opencv::Hog,
    window: Size,
}

/// A scanner of one template, and that template's weights and bias.
#[derive(FromPyObject)]
struct Classifier<'py>(Bound<'py, Scanner>, PyReadonlyArray1<'py, f32>, f32);

/// A stride and a padding.
#[derive(FromPyObject)]
struct Spacing(Pair, Pair);

impl From<Spacing> for Lattice {
    fn from(Spacing(stride, padding): Spacing) -> Self {
        Self { stride: (stride.0.max(1), stride.1.max(1)).into(), padding: padding.into() }
    }
}

fn not_empty<'a>(pixels: &'a Pixels) -> PyResult<Image<'a>> {
    let image = pixels.image()?;
    if image.size().area() == 0 {
        return Err(PyValueError::new_err(format!("the image is empty: {}", image.size())));
    }
    Ok(image)
}

#[pymethods]
impl OpenCv {
    #[new]
    fn new(recipe: &str, window: Pair) -> PyResult<Self> {
        let hog = opencv::Hog::new(parse(recipe)?, window.into()).map_err(exception)?;
        Ok(Self { hog, window: window.into() })
    }

    fn compute<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        spacing: Spacing,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (image, lattice) = (not_empty(&pixels)?, Lattice::from(spacing));
        let (size, window) = (image.size(), self.window);
        let length = lattice.count(size, window).area().saturating_mul(self.hog.length());
        if length == 0 {
            let message = format!("a {size} image is smaller than the {window} window");
            return Err(PyValueError::new_err(message));
        }
        fill(py, [length], |job, out| self.hog.compute(job, image, lattice, out))
    }

    /// The descriptors of windows by their top left corners; zeros for those not `inside`.
    fn compute_at<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        padding: Pair,
        corners: PyReadonlyArray2<'py, i32>,
        inside: Vec<bool>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let image = not_empty(&pixels)?;
        let corners = corners.as_slice()?.as_chunks::<2>().0.iter().zip(inside);
        let corners = corners.map(|(corner, inside)| inside.then(|| corner.map(|n| n as isize)));
        fill(py, [corners.len(), self.hog.length()], |job, out| {
            self.hog.compute_at(job, image, padding.into(), corners, out)
        })
    }

    /// `grouping` is its threshold and whether it is by mean shift. Grouped windows are clipped.
    fn detect<'py>(
        &self,
        pixels: Pixels<'py>,
        classifier: Classifier<'py>,
        levels: Vec<(f64, Pair)>,
        spacing: Spacing,
        floor: f32,
        grouping: Option<(f64, bool)>,
    ) -> PyResult<Windows<'py>> {
        let Classifier(scanner, weights, bias) = &classifier;
        let plane = Plane { weights: weights.as_slice()?, bias: *bias };
        let (py, image) = (scanner.py(), not_empty(&pixels)?);
        let classifier = (&scanner.get().templates[..], plane);
        let sizes: Vec<Size> = levels.iter().map(|&(_, size)| size.into()).collect();
        let found: Vec<Found> = run(py, |job| {
            let hits = self.hog.scan(job, image, &sizes, classifier, spacing.into(), floor)?;
            let scaled = hits.iter().map(|hit| {
                let (scale, _) = levels[hit.level as usize];
                (Found::new(hit, self.window, scale), scale)
            });
            let windows = scaled.clone().map(|(window, _)| window);
            let groups = match grouping {
                None => return Ok(windows.collect()),
                Some((least, false)) => group_similar(job, windows.collect(), least)?,
                Some((least, true)) => group_by_mean_shift(job, scaled, self.window, least)?,
            };
            Ok(groups.iter().filter_map(|group| group.clipped(image.size())).collect())
        })?;
        let boxes: Vec<_> = found.iter().map(|each| each.xywh.map(|side| side as i32)).collect();
        let scores = PyArray1::from_iter(py, found.iter().map(|each| each.score));
        Ok((Array2::from(boxes).into_pyarray(py), scores))
    }

    /// Fills `bins`, which starts `before` outside the image, and returns the votes for them.
    fn gradient<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        before: Pair,
        mut bins: PyReadwriteArray3<'py, u8>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let (image, size) = (not_empty(&pixels)?, Size::new(bins.shape()[1], bins.shape()[0]));
        let bins = bins.as_slice_mut()?;
        fill(py, [size.height, size.width, 2], |job, shares| {
            self.hog.gradient(job, image, before.into(), size, shares, bins)
        })
    }
}

#[pyclass(frozen, module = "hogscan._core.compat")]
pub struct Skimage(skimage::Hog);

/// The angles of the open votes, by the function that scikit-image calls.
fn angles<'py>(
    py: Python<'py>,
    withheld: &mut Withheld,
) -> PyResult<Option<PyReadonlyArray1<'py, f64>>> {
    if withheld.dx.is_empty() {
        return Ok(None);
    }
    let [dy, dx] =
        [&mut withheld.dy, &mut withheld.dx].map(|each| std::mem::take(each).into_pyarray(py));
    Ok(Some(py.import("numpy")?.call_method1("arctan2", (dy, dx))?.extract()?))
}

#[pymethods]
impl Skimage {
    #[new]
    fn new(recipe: &str) -> PyResult<Self> {
        skimage::Hog::new(parse(recipe)?).map(Self).map_err(exception)
    }

    /// The blocks of a contiguous H×W or H×W×C array, and the pixels that could not vote.
    /// They are float32 for float32 pixels, and otherwise float64.
    fn describe<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        root: bool,
    ) -> PyResult<Blocks<'py>> {
        let (samples, shape @ [height, width, channels]) = pixels.packed()?;
        let (size, layout) = (Size::new(width, height), self.0.layout);
        let grid = layout.grid(size);
        if grid.area() * channels == 0 {
            return Err(PyValueError::new_err(format!(
                "an array of shape {shape:?} holds no block"
            )));
        }
        let raw = Raw { samples, size, channels, root };
        let mut cells = run(py, |job| self.0.cells(job, raw))?;
        let angles = angles(py, &mut cells.withheld)?;
        let angles = angles.as_ref().map_or(Ok(&[][..]), |angles| angles.as_slice())?;
        let spoilt = Some(std::mem::take(&mut cells.withheld.spoilt)).filter(|all| !all.is_empty());
        let shape = [grid.height, grid.width, layout.features];
        let blocks = match raw.is_single() {
            true => fill::<f32, _>(py, shape, |job, out| self.0.blocks(job, cells, angles, out))?
                .into_any(),
            false => fill::<f64, _>(py, shape, |job, out| self.0.blocks(job, cells, angles, out))?
                .into_any(),
        };
        Ok((blocks, spoilt.map(|pixels| Array2::from(pixels).into_pyarray(py))))
    }
}

#[pymodule(submodule)]
pub mod compat {
    #[pymodule_export]
    use super::{OpenCv, Skimage};
}
