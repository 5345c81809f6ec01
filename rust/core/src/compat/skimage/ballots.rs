//! Each pixel's bin and strength: by the pipeline's arctangent, and exactly where that is in doubt.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use super::exact;
use super::samples::{Band, Line, Raw, Real};
use crate::buffer::Buffer;
use crate::descriptor::vote::{Binning, Strength, Votes};
use crate::image::{Rows, Source, Tone};
use crate::simd::*;
use crate::vectorised;

/// An angle this many radians from a bin's edge may lie on its other side.
const DOUBT: f32 = 5e-5;
/// The longest gradient whose square leaves room for sums.
const LONGEST: f32 = 1e15;
/// Squared lengths within this share of each other may swap places in rounding.
const CLOSE: f32 = 1e-6;
/// Gradients whose components agree to within this share are as good as the same.
const SAME: f32 = 1e-5;
/// Below this squared length, `hypot` gives whole-number gradients of one length one result.
const SHORT: f32 = 1024.0;

pub fn binning(bins: usize) -> Binning {
    Binning { bins, signed: false, centre: 0.5, interpolate: false, strength: Strength::Magnitude }
}

/// A source of two channels: strengths, and positions among the bins. It ends at the image's edges.
pub struct Ballots<'a> {
    raw: Raw<'a>,
    bins: usize,
    /// Many gradients lie exactly along an axis or a diagonal, and so perhaps on an edge. These are
    /// the middles of their bins, for dy = 0, dx = 0, dx = dy and dx = −dy.
    stand_ins: [[f32; 2]; 4],
    spoilt: Mutex<Vec<[usize; 2]>>,
}

impl<'a> Ballots<'a> {
    pub fn new(raw: Raw<'a>, bins: usize) -> Self {
        let middle = |gradient| {
            let angle = (exact::bin(gradient, bins).unwrap_or(0) as f32 + 0.5) * PI / bins as f32;
            [angle.cos(), angle.sin()]
        };
        let stand_ins = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [-1.0, 1.0]].map(middle);
        Self { raw, bins, stand_ins, spoilt: Mutex::default() }
    }

    /// The row and column of each pixel that cast no vote, its gradient being too long or not finite.
    pub fn into_spoilt(self) -> Vec<[usize; 2]> {
        self.spoilt.into_inner().expect("no worker panicked")
    }

    fn rows<R: Real>(&self, columns: Range<usize>) -> Box<dyn Rows + '_> {
        let band = Band::<R>::new(self.raw, columns.clone());
        let len = band.capacity() + MAX_LANES;
        let [position, strength] = [len; 2].map(Buffer::zeroed);
        Box::new(BallotRows { ballots: self, band, position, strength, columns })
    }

    /// The gradient of the strongest channel at `x`, as scikit-image picks it.
    #[inline(never)]
    fn exact_gradient<R: Real>(&self, line: &Line<R>, x: usize) -> [f64; 2] {
        (1..self.raw.channels).fold(line.gradient(0, x), |best, channel| {
            let next = line.gradient(channel, x);
            if exact::is_longer(next, best, self.raw.is_single()) { next } else { best }
        })
    }

    /// The strongest channel's dx, dy and squared length, for a vector of pixels from `at`.
    #[inline(always)]
    fn strongest<S: Simd, R: Real>(
        &self,
        simd: S,
        line: &Line<R>,
        channels: usize,
        at: usize,
    ) -> [Floats<S>; 3] {
        let trusted = if self.raw.is_whole() { SHORT } else { 0.0 };
        let [mut x, mut y] = line.gradients(simd, 0, at);
        let (mut energy, mut doubtful) = (x.mul_add(x, y * y), 0);
        for channel in 1..channels {
            let [dx, dy] = line.gradients(simd, channel, at);
            let rival = dx.mul_add(dx, dy * dy);
            let close = (rival - energy).abs().simd_lt(energy * CLOSE) & energy.simd_gt(trusted);
            let differs =
                (dx - x).abs().simd_gt(x.abs() * SAME) | (dy - y).abs().simd_gt(y.abs() * SAME);
            doubtful |= (close & differs).to_bitmask();
            // What is not a number wins, as it does in `argmax`.
            let wins = rival.simd_gt(energy) | rival.is_nan();
            (x, y, energy) = (wins.select(dx, x), wins.select(dy, y), wins.select(rival, energy));
        }
        if doubtful != 0 {
            let (mut xs, mut ys) = (x, y);
            for lane in ones(doubtful) {
                let [dx, dy] = self.exact_gradient(line, at + lane);
                (xs[lane], ys[lane]) = (dx as f32, dy as f32);
            }
            (x, y) = (xs, ys);
        }
        [x, y, energy]
    }

    /// The first half of voting, with the first `count` of the stand-ins in use.
    #[inline(always)]
    fn measure<S: Simd, R: Real>(
        &self,
        simd: S,
        line: Line<R>,
        channels: usize,
        count: usize,
        votes: Votes,
    ) {
        let stand_ins = self.stand_ins;
        binning(self.bins).cast(
            simd,
            1.0,
            votes,
            #[inline(always)]
            |at| {
                let [dx, dy, energy] = self.strongest(simd, &line, channels, at);
                let (mut x, mut y) = (dx, dy);
                for (index, off) in [dy, dx, dx - dy, dx + dy].into_iter().enumerate() {
                    if index < count {
                        let (on, [across, down]) = (off.simd_eq(0.0), stand_ins[index]);
                        (x, y) =
                            (on.select(splat(simd, across), x), on.select(splat(simd, down), y));
                    }
                }
                [x, y, energy]
            },
        )
    }
}

impl Source for Ballots<'_> {
    fn open(&self, _: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let columns = columns.start as usize..columns.end as usize;
        if self.raw.is_whole() || self.raw.is_single() {
            self.rows::<f32>(columns)
        } else {
            self.rows::<f64>(columns)
        }
    }
}

struct BallotRows<'a, R> {
    ballots: &'a Ballots<'a>,
    band: Band<'a, R>,
    position: Buffer<f32>,
    strength: Buffer<f32>,
    columns: Range<usize>,
}

impl<R: Real> Rows for BallotRows<'_, R> {
    fn channels(&self) -> usize {
        2
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        if !self.band.rows.contains(&(y as usize)) {
            self.band.start_at(y as usize);
            self.vote();
        }
        let (strengths, bins) = out.split_at_mut(pitch(self.columns.len()));
        vectorised!(simd => self.harden(simd, y as usize, strengths, bins));
    }
}

impl<R: Real> BallotRows<'_, R> {
    fn vote(&mut self) {
        let (ballots @ &Ballots { raw, bins, .. }, line) = (self.ballots, self.band.line());
        let position = &mut self.position[..padded(self.band.rows.len() * self.band.pitch)];
        let votes = Votes { position, strength: &mut self.strength };
        let stand_ins = match bins % 4 {
            _ if self.band.may_underflow => 0,
            1 | 3 => 1,
            // Only whole numbers that are equal in single precision were equal before.
            0 if raw.is_whole() => 4,
            _ => 2,
        };
        vectorised!(simd => match (raw.channels, stand_ins) {
            (1, 1) => ballots.measure(simd, line, 1, 1, votes),
            (3, _) => ballots.measure(simd, line, 3, stand_ins, votes),
            (channels, _) => ballots.measure(simd, line, channels, stand_ins, votes),
        });
    }

    /// Turns a row's votes, each shared between two edges, into whole votes for the bin between.
    #[inline(always)]
    fn harden<S: Simd>(&self, simd: S, y: usize, strengths: &mut [f32], bins: &mut [f32]) {
        let (n, doubt) = (lanes::<S>(), DOUBT * self.ballots.bins as f32 / PI);
        let first = (y - self.band.rows.start) * self.band.pitch;
        let row = first..first + self.columns.len().next_multiple_of(n);
        let votes =
            self.position[row.clone()].chunks_exact(n).zip(self.strength[row].chunks_exact(n));
        let outs = strengths.chunks_exact_mut(n).zip(bins.chunks_exact_mut(n));
        for (group, ((position, strength), (strengths, bins))) in votes.zip(outs).enumerate() {
            let (position, strength) = (load(simd, position, 0), load(simd, strength, 0));
            store(strength, strengths, 0);
            store(position, bins, 0);
            let inside = (position - position.round_ties_even()).abs().simd_le(0.5 - doubt);
            let sure = (inside | strength.simd_eq(0.0)) & strength.simd_lt(LONGEST);
            if sure.any_false() {
                self.recount((!sure).to_bitmask(), group * n, y, strengths, bins);
            }
        }
    }

    /// Casts the `doubtful` lanes' votes again, in the vector whose first pixel is `x`.
    #[cold]
    fn recount(&self, doubtful: u64, x: usize, y: usize, strengths: &mut [f32], bins: &mut [f32]) {
        let (first, line) = ((y - self.band.rows.start) * self.band.pitch + x, self.band.line());
        for lane in ones(doubtful).filter(|lane| x + lane < self.columns.len()) {
            let bin = if strengths[lane] < LONGEST {
                exact::bin(self.ballots.exact_gradient(&line, first + lane), self.ballots.bins)
            } else {
                let mut spoilt = self.ballots.spoilt.lock().expect("no worker panicked");
                spoilt.push([y, self.columns.start + x + lane]);
                None
            };
            (strengths[lane], bins[lane]) =
                bin.map_or((0.0, 0.0), |bin| (strengths[lane], bin as f32));
        }
    }
}
