//! Bars: the direction in which the second derivative is strongest (thesis 4.1.3).
//!
//! Along the angle θ the second derivative is m + a cos 2θ + b sin 2θ, with m = (Ixx + Iyy) / 2,
//! a = (Ixx − Iyy) / 2 and b = Ixy. Its magnitude peaks at |m| + ‖(a, b)‖, where 2θ is the angle
//! of (a, b) if m is positive and the opposite if not. So signed bins of 2θ are unsigned bins of θ.

use std::ops::Range;

use serde::Deserialize;

use super::coarse::{Reduced, SquareVotes};
use super::{Field, Neighbours, Stencil, VoteRows};
use crate::descriptor::vote::{Binning, Votes};
use crate::image::{Source, Tone, open_smoothed};
use crate::simd::*;
use crate::vectorised;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bars {
    pub tone: Tone,
    /// A kernel applied along both axes first, which sets the bars' width. One of even length is
    /// centred on squares of 2×2 pixels, which then stand for pixels: a quarter of the work.
    pub smoothing: Vec<f32>,
    pub gain: f32,
    /// Of the doubled angle.
    pub binning: Binning,
}

impl Field for Bars {
    fn binning(&self) -> Binning {
        self.binning
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        if self.smoothing.len().is_multiple_of(2) {
            let squares = SquareVotes::new(columns.len());
            return Box::new(CoarseRows { bars: self, source, columns, opened: None, squares });
        }
        let wider = columns.start - 1..columns.end + 1;
        let rows = open_smoothed(source, self.tone, wider, &self.smoothing);
        Box::new(BarRows(self, Stencil::new(rows, columns.len())))
    }
}

struct BarRows<'a>(&'a Bars, Stencil<'a>);

impl VoteRows for BarRows<'_> {
    fn vote(&mut self, Range { start: y, .. }: Range<isize>, votes: Votes) {
        let (bars, row) = (self.0, self.1.row(y));
        let gain = 0.5 * bars.gain / bars.tone.white();
        vectorised!(simd => bars.binning.cast(simd, gain, votes, #[inline(always)] |x| {
            let [a, b, peak] = row.strongest(simd, x, #[inline(always)] |pixels| bar(simd, pixels));
            [a, b, peak * peak]
        }));
    }
}

struct CoarseRows<'a> {
    bars: &'a Bars,
    source: &'a dyn Source,
    columns: Range<isize>,
    /// The squares start at the first row that is asked for, so that they move with the blocks.
    opened: Option<(isize, BarRows<'a>)>,
    squares: SquareVotes,
}

impl VoteRows for CoarseRows<'_> {
    fn vote(&mut self, Range { start: y, .. }: Range<isize>, votes: Votes) {
        let Self { bars, source, ref columns, .. } = *self;
        let (top, rows) = self.opened.get_or_insert_with(|| {
            let wider = columns.start - 2..columns.end + 2;
            let reduced = Box::new(Reduced::new(source, bars.tone, &bars.smoothing, wider, y));
            (y, BarRows(bars, Stencil::new(reduced, columns.len().div_ceil(2))))
        });
        if (y - *top) % 2 == 0 {
            let row = (y - *top) / 2;
            rows.vote(row..row + 1, self.squares.votes());
        }
        self.squares.spread(votes);
    }
}

/// A vector in the direction 2θ, and twice the peak.
#[inline(always)]
fn bar<S: Simd>(simd: S, [above, level, below]: Neighbours<S>) -> [Floats<S>; 3] {
    let (across, down) = (level[0] + level[2], above[1] + below[1]);
    let m = level[1].mul_add(-4.0, across + down);
    let (a, b) = (across - down, ((above[0] + below[2]) - (above[2] + below[0])) * 0.5);
    let sign = splat(simd, 1.0).copysign(m);
    [a * sign, b * sign, m.abs() + a.mul_add(a, b * b).sqrt()]
}
