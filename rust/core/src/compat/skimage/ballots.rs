//! Each pixel's bin and strength: by the pipeline's arctangent, and exactly where that is in doubt.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use super::exact;
use super::gradients::{Neighbours, Raw};
use crate::buffer::Buffer;
use crate::descriptor::vote::{Binning, Strength, Vectors, Votes};
use crate::image::{Rows, Source, Tone};
use crate::simd::*;
use crate::vectorised;

/// An angle this many radians from a bin's edge may lie on its other side.
const DOUBT: f32 = 5e-5;
/// The longest gradient whose square leaves room for sums.
const LONGEST: f32 = 1e15;

/// A source of two channels: strengths, and the bits of bins. It ends at the image's edges.
pub struct Ballots<'a> {
    raw: Raw<'a>,
    bins: usize,
    /// The bins of the vertical, and of the diagonals on which dx and dy have equal and opposite signs.
    landmarks: [i32; 3],
    spoilt: Mutex<Vec<[isize; 2]>>,
}

impl<'a> Ballots<'a> {
    pub fn new(raw: Raw<'a>, bins: usize) -> Self {
        let bin = |gradient| exact::bin(gradient, bins).unwrap_or(0) as i32;
        let landmarks = [[0.0, 1.0], [1.0, 1.0], [-1.0, 1.0]].map(bin);
        Self { raw, bins, landmarks, spoilt: Mutex::default() }
    }

    /// The row and column of each pixel that cast no vote, its gradient being too long or not finite.
    pub fn into_spoilt(self) -> Vec<[isize; 2]> {
        self.spoilt.into_inner().expect("no worker panicked")
    }
}

impl Source for Ballots<'_> {
    fn open(&self, _: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        Box::new(BallotRows {
            ballots: self,
            neighbours: Neighbours::new(self.raw, columns.clone()),
            vectors: Vectors::new(columns.len()),
            scratch: Vectors::new(columns.len()),
            upper: Buffer::zeroed(padded(columns.len())),
            columns,
        })
    }
}

struct BallotRows<'a> {
    ballots: &'a Ballots<'a>,
    neighbours: Neighbours<'a>,
    vectors: Vectors,
    scratch: Vectors,
    upper: Buffer<f32>,
    columns: Range<isize>,
}

impl Rows for BallotRows<'_> {
    fn channels(&self) -> usize {
        2
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let (strengths, bins) = out.split_at_mut(pitch(self.columns.len()));
        let bins = bytemuck::cast_slice_mut(&mut bins[..self.upper.len()]);
        self.neighbours.centre_on(y);
        self.neighbours.strongest(&mut self.vectors, &mut self.scratch);
        // With centres on the bins' edges, a vote's smaller share tells how near an edge it lies.
        let binning = Binning {
            bins: self.ballots.bins,
            signed: false,
            centre: 0.0,
            interpolate: true,
            strength: Strength::Magnitude,
        };
        binning.vote(
            &self.vectors,
            1.0,
            Votes { bin: bins, lower: strengths, upper: &mut self.upper },
        );
        vectorised!(simd => self.harden(simd, y, strengths, bins));
    }
}

impl BallotRows<'_> {
    /// Turns votes that are shared between two edges into whole votes for the bin between them.
    #[inline(always)]
    fn harden<S: Simd>(&self, simd: S, y: isize, strengths: &mut [f32], bins: &mut [i32]) {
        let (n, doubt) = (lanes::<S>(), DOUBT * self.ballots.bins as f32 / PI);
        // Only whole numbers that are equal in single precision were equal before.
        let whole = <Floats<S> as SimdBase<S>>::Mask::splat(simd, self.ballots.raw.is_whole());
        let [vertical, falling, rising] = self.ballots.landmarks;
        let vectors = self.vectors.x.chunks_exact(n).zip(self.vectors.y.chunks_exact(n));
        let outs = strengths.chunks_exact_mut(n).zip(bins.chunks_exact_mut(n));
        for (group, (((dx, dy), upper), (strengths, bins))) in
            vectors.zip(self.upper.chunks_exact(n)).zip(outs).enumerate()
        {
            let (dx, dy) = (load(simd, dx, 0), load(simd, dy, 0));
            let (lower, upper) = (load(simd, strengths, 0), load(simd, upper, 0));
            let (strength, mut bin) = (lower + upper, Ints::<S>::from_slice(simd, bins));
            let mut sure = lower.min(upper).simd_gt(strength * doubt);
            for (on, known) in [
                (dx.simd_eq(dy) & whole, falling),
                (dx.simd_eq(-dy) & whole, rising),
                (dx.simd_eq(0.0), vertical),
                (dy.simd_eq(0.0), 0),
            ] {
                bin = on.select(Ints::<S>::splat(simd, known), bin);
                sure |= on;
            }
            store(strength, strengths, 0);
            store(bin, bins, 0);
            let mut doubtful = (!(sure & strength.simd_lt(LONGEST))).to_bitmask();
            while doubtful != 0 {
                let lane = doubtful.trailing_zeros() as usize;
                (strengths[lane], bins[lane]) = self.recount(group * n + lane, y, strengths[lane]);
                doubtful &= doubtful - 1;
            }
        }
    }

    #[inline(never)]
    fn recount(&self, x: usize, y: isize, strength: f32) -> (f32, i32) {
        let bin = if x >= self.columns.len() {
            None
        } else if strength < LONGEST {
            exact::bin(self.neighbours.exact(x), self.ballots.bins)
        } else {
            let mut spoilt = self.ballots.spoilt.lock().expect("no worker panicked");
            spoilt.push([y, self.columns.start + x as isize]);
            None
        };
        bin.map_or((0.0, 0), |bin| (strength, bin as i32))
    }
}
