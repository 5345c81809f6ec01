//! Dense optical flow (thesis 6.3).
//!
//! Flow lies on the first image's grid: the pixel at `p` there is at `p + flow(p)` in the second.
//! Every method goes down a pyramid, refining the flow of the level above.

mod blocks;
mod diffusion;
mod lines;
mod local;
mod planes;
mod regularised;
mod residual;
mod sampling;
mod window;

use serde::Deserialize;

pub use planes::Planes;
pub use residual::fitting_error;

use crate::geometry::Size;
use crate::image::{Colour, Image};
use crate::{Job, Result, ensure};

/// As [`Image::read`] gives it.
const WHITE: f32 = 255.0;
const MAX_SIDE: usize = 1 << 16;
/// Colour images of this size take about 8 GB.
const MAX_PIXELS: usize = 100_000_000;
/// The shorter side of the pyramid's top is at least this (Fig. 6.5).
const SMALLEST_SIDE: usize = 16;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Damped least squares in each pixel's 5×5 window (6.3.2).
    #[default]
    Unregularised,
    /// Non-linear diffusion that stops at motion boundaries (6.3.1).
    Regularised,
    /// One vector for each 8×8 block, to a quarter of a pixel (6.3.3).
    Blocks,
}

/// Two images at one scale, and the flow found so far, at this scale or the one above.
#[derive(Clone, Copy)]
struct Level<'a> {
    first: &'a Planes,
    second: &'a Planes,
    coarse: &'a Planes,
}

type Refine = fn(Level, &Job) -> Result<Planes>;

/// Two images as planes: in colour if both have it.
pub fn read_pair(first: &Image, second: &Image, job: &Job) -> Result<[Planes; 2]> {
    check_sizes(first.size(), second.size())?;
    let both_colour = [first, second].iter().all(|image| image.channels(Default::default()) == 3);
    let colour = if both_colour { Colour::Rgb } else { Colour::Grey };
    Ok([Planes::read(first, colour, job)?, Planes::read(second, colour, job)?])
}

/// The flow from `first` to `second`, whose values run to 255. Its channels are dx and dy.
pub fn optical_flow(first: &Planes, second: &Planes, method: Method, job: &Job) -> Result<Planes> {
    check_pair(first, second)?;
    // The top level has no flow to start from. Going over it again costs little, and cut the
    // error on small images with large motion by a quarter.
    let (step, top_passes, refine): (f64, usize, Refine) = match method {
        Method::Unregularised => (1.3, 4, local::refine),
        Method::Regularised => (1.3, 4, regularised::refine),
        Method::Blocks => (2.0, 1, blocks::refine),
    };
    let mut pyramid: Vec<[Planes; 2]> = Vec::new();
    for size in smaller_sizes(first.size(), step) {
        let [first, second] = pyramid.last().map_or([first, second], <[_; 2]>::each_ref);
        pyramid.push([sampling::resize(first, size, job)?, sampling::resize(second, size, job)?]);
    }
    let mut flow = Planes::from_rows(Size::new(1, 1), 2, |_, _, row| row.fill(0.0));
    let levels = pyramid.iter().rev().map(<[_; 2]>::each_ref).chain([[first, second]]);
    for (depth, [first, second]) in levels.enumerate() {
        for _ in 0..if depth == 0 { top_passes } else { 1 } {
            flow = refine(Level { first, second, coarse: &flow }, job)?;
        }
    }
    Ok(flow)
}

fn smaller_sizes(size: Size, step: f64) -> impl Iterator<Item = Size> {
    let shrunk = move |side: usize, level: i32| (side as f64 / step.powi(level)).round() as usize;
    (1..)
        .map(move |level| Size::new(shrunk(size.width, level), shrunk(size.height, level)))
        .take_while(|size| size.width.min(size.height) >= SMALLEST_SIDE)
}

fn check_pair(first: &Planes, second: &Planes) -> Result<()> {
    ensure!(first.channels() == second.channels(), "one image is grey and the other is not");
    check_sizes(first.size(), second.size())
}

fn check_sizes(size: Size, other: Size) -> Result<()> {
    ensure!(size == other, "flow needs two images of one size, not {size} and {other}");
    ensure!(size.area() > 0, "an image of {size} has no pixels");
    ensure!(
        size.width.max(size.height) <= MAX_SIDE && size.area() <= MAX_PIXELS,
        "{size} is over flow's limit of {MAX_SIDE} pixels a side and {MAX_PIXELS} in all"
    );
    Ok(())
}
