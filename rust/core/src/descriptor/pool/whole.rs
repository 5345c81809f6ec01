//! Pooling of votes that go whole to the nearest bin.
//!
//! A tile lies in up to four blocks, as a corner of each. One four-lane multiply-add gives a vote
//! to all of them, whatever the number of bins.

use fearless_simd::f32x4;

use super::{Method, Pooling, Term, Voters};
use crate::buffer::{Buffer, OutOfMemory};
use crate::descriptor::{FeatureRows, Region};
use crate::geometry::Size;
use crate::simd::math::ROUNDER;
use crate::simd::shuffle::precede;
use crate::simd::*;
use crate::{Result, compiled, ensure, unrolled, vectorised};

/// A tile is the upper left, upper right, lower left or lower right of a block.
const CORNERS: usize = 4;
/// The tiles whose votes one turn of the innermost loop adds.
const TURN: usize = 4;

pub struct Plan {
    bins: usize,
    tile: Size,
    overlap: Size,
    /// Each corner's weight for the columns of a tile, and for its rows.
    across: Vec<[f32; CORNERS]>,
    down: Vec<[f32; CORNERS]>,
}

impl Plan {
    pub fn new(pooling: &Pooling, bins: usize) -> Result<Self> {
        let (tile, overlap) = (pooling.stride, pooling.overlap());
        ensure!(
            matches!(pooling.terms[..], [Term { cell: 0, .. }])
                && overlap.width.max(overlap.height) <= 2,
            "whole votes need blocks of one term, at most two strides across"
        );
        let corners = |weights: &[f32], side: usize, tiles: [usize; CORNERS]| {
            let weight = |at: usize| weights.get(at).copied().unwrap_or(0.0);
            (0..side).map(|at| tiles.map(|tile| weight(tile * side + at))).collect()
        };
        let across = corners(&pooling.terms[0].x, tile.width, [0, 1, 0, 1]);
        let down = corners(&pooling.terms[0].y, tile.height, [0, 0, 1, 1]);
        Ok(Self { bins, tile, overlap, across, down })
    }
}

impl Method for Plan {
    fn open<'a>(&'a self, voters: Voters<'a>, region: Region) -> Box<dyn FeatureRows + 'a> {
        vectorised!(simd => Box::new(Tally::new(simd, self, voters, region)) as Box<dyn FeatureRows>)
    }
}

struct Tally<'a, S> {
    simd: S,
    plan: &'a Plan,
    voters: Voters<'a>,
    region: Region,
    /// A few rows of votes, `pitch` apart.
    position: Buffer<f32>,
    strength: Buffer<f32>,
    pitch: usize,
    /// The band's sums, as [bin][tile][corner].
    sums: Buffer<f32>,
    bin_len: usize,
    /// The upper halves of the blocks that start in the last band, as [bin][block].
    upper: Buffer<f32>,
    bands: usize,
}

impl<S: Simd> FeatureRows for Tally<'_, S> {
    fn next(&mut self, out: &mut [f32]) {
        for _ in 0..if self.bands == 0 { self.plan.overlap.height } else { 1 } {
            self.add_band();
            compiled!(self.simd => self.hand_over(out));
            self.bands += 1;
        }
    }
}

impl<'a, S: Simd> Tally<'a, S> {
    fn new(simd: S, plan: &'a Plan, voters: Voters<'a>, region: Region) -> Self {
        let tiles = voters.tiles;
        let pitch = padded(tiles.next_multiple_of(TURN) * plan.tile.width);
        let rows = voters.field.most_rows().min(plan.tile.height);
        let [position, strength] = [rows * pitch; 2].map(Buffer::zeroed);
        // An odd count of cache lines spreads the bins over the cache.
        let bin_len = padded(tiles) * CORNERS + MAX_LANES;
        // Places among the sums have 32 bits.
        if i32::try_from(plan.bins * bin_len).is_err() {
            OutOfMemory(plan.bins * bin_len * size_of::<f32>()).unwind();
        }
        let (sums, upper) =
            (Buffer::zeroed(plan.bins * bin_len), Buffer::zeroed(plan.bins * padded(tiles)));
        Self {
            simd,
            plan,
            voters,
            region,
            position,
            strength,
            pitch,
            sums,
            bin_len,
            upper,
            bands: 0,
        }
    }

    fn add_band(&mut self) {
        let (plan, pitch) = (self.plan, self.pitch);
        for weights in plan.down.chunks(self.position.len() / pitch) {
            let rows =
                self.voters.vote(weights.len(), &mut self.position, &mut self.strength, pitch);
            // With the usual width compiled in, a turn's addresses need no registers.
            match plan.tile.width {
                8 => compiled!(self.simd => self.add_rows(&weights[..rows], 8)),
                width => compiled!(self.simd => self.add_rows(&weights[..rows], width)),
            }
        }
    }

    #[inline(always)]
    fn add_rows(&mut self, weights: &[[f32; CORNERS]], tile_width: usize) {
        let (simd, plan, pitch, turns) =
            (self.simd, self.plan, self.pitch, self.voters.tiles.div_ceil(TURN));
        let (sums, across) = (&mut *self.sums, &plan.across[..tile_width]);
        let starts =
            into_starts(simd, &mut self.position[..weights.len() * pitch], plan.bins, self.bin_len);
        assert!(turns * TURN * tile_width <= pitch && turns * TURN * CORNERS <= self.bin_len);
        for (row, &down) in weights.iter().enumerate() {
            let (starts, strength) =
                (&starts[row * pitch..][..pitch], &self.strength[row * pitch..][..pitch]);
            // Neighbours often share a bin, so taken tile by tile they would wait on each other.
            for (column, &across) in across.iter().enumerate() {
                let weights = f32x4::load_array(simd, across) * f32x4::load_array(simd, down);
                for turn in 0..turns {
                    unrolled!(tile in [0 1 2 3] {
                        let tile = turn * TURN + tile;
                        let x = tile * tile_width + column;
                        // SAFETY: the assertion covers `x` and the tile, and each start is a bin's.
                        unsafe {
                            let at = *starts.get_unchecked(x) as usize + tile * CORNERS;
                            let sum: f32x4<S> = load_unchecked(simd, sums, at);
                            let sum = weights.mul_add(*strength.get_unchecked(x), sum);
                            store_unchecked(sum, sums, at);
                        }
                    });
                }
            }
        }
    }

    /// Writes the blocks that end in this band, and clears its sums.
    #[inline(always)]
    fn hand_over(&mut self, out: &mut [f32]) {
        let (simd, n, tiles) = (self.simd, lanes::<S>(), padded(self.voters.tiles));
        let (zero, is_tall) = (splat(simd, 0.0), self.plan.overlap.height == 2);
        let (sums, upper, pitch) = (&mut *self.sums, &mut *self.upper, self.region.pitch());
        for bin in 0..self.plan.bins {
            let sums = &mut sums[bin * self.bin_len..][..tiles * CORNERS];
            let (upper, out) =
                (&mut upper[bin * tiles..][..tiles], &mut out[bin * pitch..][..tiles]);
            let mut after = [zero; 2];
            for x in (0..self.voters.tiles.div_ceil(n)).rev().map(|run| run * n) {
                let [a, b, c, d]: [Floats<S>; 4] = load_all(simd, sums, x * CORNERS);
                store_all([zero; 4], sums, x * CORNERS);
                let ((left0, right0), (left1, right1)) = (a.deinterleave(b), c.deinterleave(d));
                let (left, right) = (left0.deinterleave(left1), right0.deinterleave(right1));
                let top = left.0 + precede(right.0, after[0]);
                let bottom = left.1 + precede(right.1, after[1]);
                store(if is_tall { load(simd, upper, x) + bottom } else { top }, out, x);
                store(top, upper, x);
                after = right.into();
            }
        }
    }
}

/// Turns each position into the start of its bin's sums. One past the last bin is the first.
#[inline(always)]
fn into_starts<S: Simd>(simd: S, positions: &mut [f32], bins: usize, bin_len: usize) -> &[u32] {
    for position in positions.chunks_exact_mut(lanes::<S>()) {
        let bin = (load(simd, position, 0) + ROUNDER).bitcast::<Ints<S>>() & 0xffff;
        let start =
            bin.simd_lt(bins as i32).select(bin * bin_len as i32, Ints::<S>::splat(simd, 0));
        store(start.bitcast::<Floats<S>>(), position, 0);
    }
    bytemuck::cast_slice(positions)
}
