//! OpenCV's mean shift. It is not the thesis's, which [`crate::fusion`] has: kernels are weighted by
//! 1 / √(σx + σy + σs), scores of either sign are weights, and every hit climbs to the end.
//! Boxes are truncated to whole pixels, so it takes double precision to give the same ones.

use super::Found;
use crate::geometry::Size;
use crate::{Job, Result};

const MAX_STEPS: usize = 100;
/// A climb has arrived when its step's squared length, in σ, is at most this.
const TOLERANCE: f64 = 1e-5;
/// Beyond this many σ a kernel is lost in the rounding of a sum.
const REACH: f64 = 9.0;

/// x, y and the logarithm of the scale.
type Point = [f64; 3];

struct Kernel {
    centre: Point,
    sigma: Point,
    /// The centre in units of σ.
    scaled: Point,
    score: f64,
    spread: f64,
}

/// The modes whose density exceeds `threshold`, from windows and their levels' scales.
pub fn group_by_mean_shift(
    job: &Job,
    hits: impl Iterator<Item = (Found, f64)>,
    window: Size,
    threshold: f64,
) -> Result<Vec<Found>> {
    let kernels: Vec<_> = hits.map(|(found, scale)| Kernel::new(found, scale)).collect();
    let mut modes: Vec<Point> = Vec::new();
    for end in job.map(&kernels, |kernel| climb(job, &kernels, kernel.centre))? {
        job.check()?;
        if !modes.iter().any(|&mode| distance(end, mode) < 1.0) {
            modes.push(end);
        }
    }
    let found = job.map(modes, |mode @ [x, y, log_scale]| {
        let side = |len: usize| (len as f64 * log_scale.exp()).trunc();
        let (width, height) = (side(window.width), side(window.height));
        let start = |centre: f64, len: f64| (centre - (len / 2.0).trunc()).trunc();
        let score = heights(&kernels, mode).map(|(_, height)| height).sum();
        Found { xywh: [start(x, width), start(y, height), width, height], score }
    })?;
    Ok(found.into_iter().filter(|mode| mode.score > threshold).collect())
}

impl Kernel {
    fn new(Found { xywh: [x, y, width, height], score }: Found, scale: f64) -> Self {
        let [x, y] = [x + width / 2.0, y + height / 2.0].map(f64::round_ties_even);
        let centre = [x, y, scale.ln()];
        let sigma = bandwidth(centre);
        let spread = sigma.iter().sum::<f64>().sqrt();
        Self { centre, sigma, scaled: divide(centre, sigma), score, spread }
    }
}

fn bandwidth([_, _, log_scale]: Point) -> Point {
    let scale = log_scale.exp();
    [8.0 * scale, 16.0 * scale, 1.3f64.ln()]
}

fn divide(a: Point, b: Point) -> Point {
    std::array::from_fn(|axis| a[axis] / b[axis])
}

fn difference(a: Point, b: Point) -> Point {
    std::array::from_fn(|axis| a[axis] - b[axis])
}

fn square(a: Point) -> f64 {
    a.iter().map(|axis| axis * axis).sum()
}

/// The squared distance, in units of the bandwidth at `to`.
fn distance(from: Point, to: Point) -> f64 {
    square(divide(difference(to, from), bandwidth(to)))
}

/// The kernels within reach of `point`, each with its value there.
fn heights(kernels: &[Kernel], point: Point) -> impl Iterator<Item = (&Kernel, f64)> {
    let near = move |kernel: &&Kernel| {
        (0..2).all(|axis| (kernel.centre[axis] - point[axis]).abs() < REACH * kernel.sigma[axis])
    };
    kernels.iter().filter(near).map(move |kernel| {
        let squared = square(difference(kernel.scaled, divide(point, kernel.sigma)));
        (kernel, kernel.score * (-squared / 2.0).exp() / kernel.spread)
    })
}

fn shifted(kernels: &[Kernel], point: Point) -> Point {
    let (mut pull, mut stiffness) = ([0.0; 3], [0.0; 3]);
    for (kernel, height) in heights(kernels, point) {
        for axis in 0..3 {
            pull[axis] += height * kernel.scaled[axis];
            stiffness[axis] += height / kernel.sigma[axis];
        }
    }
    divide(pull, stiffness)
}

fn climb(job: &Job, kernels: &[Kernel], start: Point) -> Point {
    let mut point = shifted(kernels, start);
    for _ in 0..MAX_STEPS {
        let before = point;
        point = shifted(kernels, before);
        if distance(point, before) <= TOLERANCE || job.check().is_err() {
            break;
        }
    }
    point
}
