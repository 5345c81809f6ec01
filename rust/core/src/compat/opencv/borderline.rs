//! A second look at the few windows whose scores lie at the threshold.
//!
//! OpenCV's arctangent errs by up to 0.01°, which moves a score by about a thousandth. One window
//! more or less then moves a grouped box, so these are scored again with the same error.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};
use std::ops::Range;

use crate::descriptor::field::{Field, VoteRows};
use crate::descriptor::vote::{Binning, Votes};
use crate::descriptor::{Descriptor, Region, describe_into};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::scan::Hit;

/// More borderline windows than this mean a flat image, whose scores have no error to mend.
pub const MOST_WINDOWS: usize = 100;
/// The error of a score, for weights of length one: its mean and five standard deviations.
const DOUBT: f32 = 8e-4;
/// OpenCV's atan(t) / t in powers of t², highest first.
const ARCTANGENT: [f32; 4] = [-0.044_326_555, 0.155_578_65, -0.325_808_4, 0.999_787_84];

/// A linear classifier, with its weights in the order of a window's descriptor.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub weights: &'a [f32],
    pub bias: f32,
}

impl Plane<'_> {
    /// How far a scan's score may lie from OpenCV's.
    pub(super) fn doubt(&self) -> f32 {
        DOUBT * self.weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt()
    }

    pub(super) fn score(
        &self,
        descriptor: &dyn Descriptor,
        source: &dyn Source,
        window: Size,
        hit: &Hit,
    ) -> f32 {
        let (grid, mut features) = (descriptor.layout().grid(window), self.weights.to_vec());
        let region = Region { x: hit.x as isize, y: hit.y as isize, grid };
        describe_into(descriptor, source, region, &mut features);
        let products = features.iter().zip(self.weights).map(|(&a, &b)| f64::from(a * b));
        (products.sum::<f64>() + f64::from(self.bias)) as f32
    }
}

/// A field whose votes are turned by the error of OpenCV's arctangent.
pub struct CoarseAngles<F>(pub F);

impl<F: Field> Field for CoarseAngles<F> {
    fn binning(&self) -> Binning {
        self.0.binning()
    }

    fn tones(&self) -> Vec<Tone> {
        self.0.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let bin_width = self.binning().width();
        Box::new(CoarseRows { rows: self.0.open(source, columns), bin_width })
    }
}

struct CoarseRows<'a> {
    rows: Box<dyn VoteRows + 'a>,
    bin_width: f32,
}

impl VoteRows for CoarseRows<'_> {
    fn vote(&mut self, row: Range<isize>, mut votes: Votes) {
        self.rows.vote(row, votes.below(0));
        for position in votes.row(0).0 {
            *position += error((*position + 0.5) * self.bin_width) / self.bin_width;
        }
    }
}

/// OpenCV measures from the nearest axis, and a diagonal from the horizontal.
fn error(angle: f32) -> f32 {
    let level = angle - PI * (angle / PI + 0.5) as i32 as f32;
    let turn =
        if level.abs() < FRAC_PI_4 + 1e-5 { level } else { level - FRAC_PI_2.copysign(level) };
    let tangent = turn.tan();
    ARCTANGENT.iter().fold(0.0, |sum, term| sum * tangent * tangent + term) * tangent - turn
}
