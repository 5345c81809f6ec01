//! Bars: the direction in which the second derivative is strongest (thesis 4.1.3).
//!
//! Along the angle θ the second derivative is m + a cos 2θ + b sin 2θ, with m = (Ixx + Iyy) / 2,
//! a = (Ixx − Iyy) / 2 and b = Ixy. Its magnitude peaks at |m| + ‖(a, b)‖, where 2θ is the angle
//! of (a, b) if m is positive and the opposite if not. So signed bins of 2θ are unsigned bins of θ.

use std::ops::Range;

use serde::Deserialize;

use super::{Field, Stencil, StencilRows, VoteRows};
use crate::descriptor::vote::{Binning, Votes};
use crate::image::{Source, Tone};
use crate::simd::*;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bars {
    pub tone: Tone,
    /// A kernel of odd length applied along both axes first, which sets the bars' width.
    pub smoothing: Vec<f32>,
    pub gain: f32,
    /// Of the doubled angle.
    pub binning: Binning,
}

impl Field for Bars {
    fn bins(&self) -> usize {
        self.binning.bins
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        Box::new(BarRows(self, StencilRows::new(source, self.tone, &self.smoothing, columns)))
    }
}

struct BarRows<'a>(&'a Bars, StencilRows<'a>);

impl VoteRows for BarRows<'_> {
    fn vote(&mut self, y: isize, votes: Votes) {
        let Self(bars, rows) = self;
        bars.binning.vote(rows.row::<Hessian>(y), 0.5 * bars.gain / bars.tone.white(), votes);
    }
}

/// Twice the peak, in the direction 2θ.
struct Hessian;

impl Stencil for Hessian {
    #[inline(always)]
    fn respond<S: Simd>(simd: S, at: impl Fn(isize, isize) -> Floats<S>) -> [Floats<S>; 3] {
        let (across, down) = (at(-1, 0) + at(1, 0), at(0, -1) + at(0, 1));
        let m = at(0, 0).mul_add(-4.0, across + down);
        let (a, b) = (across - down, ((at(1, 1) + at(-1, -1)) - (at(1, -1) + at(-1, 1))) * 0.5);
        let sign = splat(simd, 1.0).copysign(m);
        [a * sign, b * sign, m.abs() + a.mul_add(a, b * b).sqrt()]
    }

    #[inline(always)]
    fn finish<S: Simd>(_: S, [a, b, peak]: [Floats<S>; 3]) -> [Floats<S>; 2] {
        // The nudge gives a round blob, which has no direction, that of x.
        let a = a + 1e-15;
        let stretch = peak / a.mul_add(a, b * b).sqrt().max(1e-15);
        [a * stretch, b * stretch]
    }
}
