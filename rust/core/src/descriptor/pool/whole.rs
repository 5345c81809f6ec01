//! Pooling of votes that go whole to the nearest bin.
//!
//! A tile lies in up to four blocks, as a corner of each. One four-lane multiply-add gives a vote
//! to all of them, whatever the number of bins.

use fearless_simd::f32x4;

use super::{Method, Pooling, ROUNDER, Term, Voters};
use crate::buffer::Buffer;
use crate::descriptor::{FeatureRows, Region};
use crate::geometry::Size;
use crate::simd::shuffle::{load_columns, precede};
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
        let tiles = voters.width.div_ceil(self.tile.width);
        let (width, tile_len) =
            (tiles.next_multiple_of(TURN) * self.tile.width, self.bins * CORNERS);
        let mut starts = Buffer::zeroed(padded(width));
        for (tile, starts) in starts[..width].chunks_exact_mut(self.tile.width).enumerate() {
            starts.fill((tile * tile_len) as i32);
        }
        let rows = voters.field.most_rows().min(self.tile.height);
        let [position, strength] = [rows * padded(width); 2].map(Buffer::zeroed);
        vectorised!(simd => Box::new(Tally {
            simd,
            plan: self,
            voters,
            region,
            tiles,
            position,
            strength,
            places: Buffer::zeroed(starts.len()),
            starts,
            sums: Buffer::zeroed(padded(tiles) * tile_len),
            upper: Buffer::zeroed(self.bins * padded(tiles)),
            bands: 0,
        }) as Box<dyn FeatureRows>)
    }
}

struct Tally<'a, S> {
    simd: S,
    plan: &'a Plan,
    voters: Voters<'a>,
    region: Region,
    /// The tiles in a band.
    tiles: usize,
    /// A few rows of votes.
    position: Buffer<f32>,
    strength: Buffer<f32>,
    /// For each pixel of a row, where its tile's sums start, and where its bin's do.
    starts: Buffer<i32>,
    places: Buffer<i32>,
    /// The band's sums, as [tile][bin][corner].
    sums: Buffer<f32>,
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

impl<S: Simd> Tally<'_, S> {
    fn add_band(&mut self) {
        let (plan, pitch) = (self.plan, self.starts.len());
        self.sums[..self.tiles * plan.bins * CORNERS].fill(0.0);
        for weights in plan.down.chunks(self.position.len() / pitch) {
            let rows =
                self.voters.vote(weights.len(), &mut self.position, &mut self.strength, pitch);
            let weights = &weights[..rows];
            // With the usual width compiled in, a turn's addresses need no registers.
            match plan.tile.width {
                8 => compiled!(self.simd => self.add_rows(weights, 8)),
                width => compiled!(self.simd => self.add_rows(weights, width)),
            }
        }
    }

    #[inline(always)]
    fn add_rows(&mut self, weights: &[[f32; CORNERS]], tile_width: usize) {
        let (simd, plan, pitch) = (self.simd, self.plan, self.starts.len());
        let (sums, places) = (&mut *self.sums, &mut *self.places);
        let turns = self.tiles.div_ceil(TURN);
        assert!(turns * TURN * tile_width <= places.len() && plan.across.len() == tile_width);
        for (row, &down) in weights.iter().enumerate() {
            let strength = &self.strength[row * pitch..][..places.len()];
            find_places(simd, &self.position[row * pitch..], &self.starts, plan.bins, places);
            // Neighbouring pixels often share a bin. Taken tile by tile, they would wait on each other.
            for (column, &across) in plan.across.iter().enumerate() {
                let weights = f32x4::load_array(simd, across) * f32x4::load_array(simd, down);
                for turn in 0..turns {
                    unrolled!(tile in [0 1 2 3] {
                        let x = (turn * TURN + tile) * tile_width + column;
                        // SAFETY: the assertion covers `x`, and each place is a bin of one of the tiles.
                        unsafe {
                            let (at, vote) = (*places.get_unchecked(x) as usize, *strength.get_unchecked(x));
                            let sum: f32x4<S> = load_unchecked(simd, sums, at);
                            store_unchecked(weights.mul_add(vote, sum), sums, at);
                        }
                    });
                }
            }
        }
    }

    /// Writes the blocks that end in this band.
    #[inline(always)]
    fn hand_over(&mut self, out: &mut [f32]) {
        let (simd, n, tile_len) = (self.simd, lanes::<S>(), self.plan.bins * CORNERS);
        let (sums, is_tall) = (&*self.sums, self.plan.overlap.height == 2);
        let runs = self.tiles.div_ceil(n);
        let uppers = self.upper.chunks_exact_mut(padded(self.tiles));
        for (bin, (out, upper)) in out.chunks_exact_mut(self.region.pitch()).zip(uppers).enumerate()
        {
            let mut after = [splat(simd, 0.0); 2];
            for x in (0..runs).rev().map(|run| run * n) {
                let corners = load_columns(simd, &sums[x * tile_len + bin * CORNERS..], tile_len);
                let top = corners[0] + precede(corners[1], after[0]);
                let bottom = corners[2] + precede(corners[3], after[1]);
                store(if is_tall { load(simd, upper, x) + bottom } else { top }, out, x);
                store(top, upper, x);
                after = [corners[1], corners[3]];
            }
        }
    }
}

/// Where each vote goes among the sums. One that is past the last bin, or no number, goes to the first.
#[inline(always)]
fn find_places<S: Simd>(simd: S, positions: &[f32], starts: &[i32], bins: usize, out: &mut [i32]) {
    let (n, zero) = (lanes::<S>(), Ints::<S>::splat(simd, 0));
    let pixels = positions.chunks_exact(n).zip(starts.chunks_exact(n));
    for ((position, start), out) in pixels.zip(out.chunks_exact_mut(n)) {
        let bin = (load(simd, position, 0) + ROUNDER).bitcast::<Ints<S>>() & 0xffff;
        let bin = bin.simd_lt(bins as i32).select(bin, zero);
        store(Ints::<S>::from_slice(simd, start) + bin * CORNERS as i32, out, 0);
    }
}
