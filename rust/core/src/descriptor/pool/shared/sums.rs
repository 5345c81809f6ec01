//! The kernels: ballots into column sums, and column sums into blocks.

use std::ops::Range;

use super::ballots::{Ballots, COLUMNS, Column};
use super::plan::{Part, Plan, Store, Sweep, Tap};
use super::queue::Run;
use super::ring::{Ring, Straddle};
use crate::buffer::Buffer;
use crate::simd::shuffle::follow;
use crate::simd::*;
use crate::{compiled, unrolled, with_constant};

/// The most slots that are summed across at once.
const GROUP: usize = 10;

pub struct Sums<'a, S: Simd> {
    simd: S,
    plan: &'a Plan,
    /// The tiles in a band.
    tiles: usize,
    runs: usize,
    ballots: Ballots<S>,
    passes: Vec<Pass<'a>>,
    /// A ring of the column sums that still lack their lower bands, as [part][column][slot]. Then
    /// those that the run completes, as [profile][column][slot].
    columns: Buffer<f32>,
    waiting: Ring,
    /// The last run's sums over the left tiles of blocks, as [cell][tile][slot].
    carried: Buffer<f32>,
    /// A ring of each block's sums, at the place of its last tile, as [cell][slot].
    blocks: Buffer<f32>,
    finished: Ring,
}

/// A sweep of some slots of one parity.
#[derive(Clone, Copy)]
struct Pass<'a> {
    sweep: &'a Sweep,
    parity: usize,
    slot: usize,
    count: usize,
}

/// Where a run stores the sums that wait, and finds those of the band above.
#[derive(Clone, Copy)]
struct Places<S: Simd> {
    here: usize,
    above: Straddle<S>,
}

impl<'a, S: Simd> Sums<'a, S> {
    pub fn new(simd: S, plan: &'a Plan, tiles: usize) -> Self {
        let (slots, cells, n) = (plan.slots.len(), plan.cells.len(), lanes::<S>());
        let waiting = Ring::new::<S>(plan.waiting * plan.used.width * slots, tiles);
        let finished = Ring::new::<S>(cells * slots, tiles);
        let mut passes = Vec::new();
        for sweep in &plan.sweeps {
            // Every sum stays in a register, with room left for a ballot and its weights.
            let most = if registers(simd) < 32 && sweep.has_middle() { 3 } else { 5 };
            for (parity, slots) in plan.parities().into_iter().enumerate() {
                passes.extend(groups(slots, most).map(|(slot, count)| Pass {
                    sweep,
                    parity,
                    slot,
                    count,
                }));
            }
        }
        Self {
            simd,
            plan,
            tiles,
            runs: 0,
            ballots: Ballots::new(simd, plan.bins(), plan.used.height),
            passes,
            columns: Buffer::zeroed(waiting.len() + plan.profiles * plan.used.width * slots * n),
            waiting,
            carried: Buffer::zeroed(cells * (plan.overlap.width - 1) * slots * n),
            blocks: Buffer::zeroed(finished.len()),
            finished,
        }
    }

    /// How many tiles are pooled.
    pub fn pooled(&self) -> usize {
        self.runs * lanes::<S>()
    }

    pub fn pool(&mut self, run: Run) {
        let (simd, plan) = (self.simd, self.plan);
        let above = compiled!(simd => self.waiting.straddle(simd, self.pooled(), self.tiles));
        let places = Places { here: self.waiting.slab(self.runs), above };
        for first in (0..plan.used.width).step_by(COLUMNS) {
            self.ballots.deal(run, first);
            for index in 0..self.passes.len() {
                let pass = self.passes[index];
                with_constant!(N in [1 2 3 4 5] = pass.count => match pass.sweep.has_middle() {
                    true => compiled!(simd => self.down::<N, true>(pass, places, first)),
                    false => compiled!(simd => self.down::<N, false>(pass, places, first)),
                });
            }
        }
        for (slot, count) in groups(0..plan.slots.len(), GROUP) {
            with_constant!(N in [1 2 3 4 5 6 7 8 9 10] = count => {
                compiled!(simd => self.across::<N>(slot))
            });
        }
        self.runs += 1;
    }

    /// Sums `N` slots under each of the sweep's parts, in each column that is dealt.
    #[inline(always)]
    fn down<const N: usize, const MIDDLE: bool>(
        &mut self,
        pass: Pass,
        places: Places<S>,
        first: usize,
    ) {
        let (simd, n, slots) = (self.simd, lanes::<S>(), &self.plan.slots);
        let (width, columns, done) = (self.plan.used.width, &mut *self.columns, self.waiting.len());
        let bins: [f32; N] = *slots[pass.slot..].first_chunk().expect("a pass has these slots");
        let (column_len, part_len) = (slots.len() * n, width * slots.len() * n);
        let [early_rows, late_rows] = pass.sweep.rows.each_ref().map(|rows| &rows[..]);
        let parts = pass.sweep.parts.map(|part| {
            let Part { above, into } = part?;
            let into = match into {
                Store::Waiting(part) => places.here + part * part_len,
                Store::Profile(profile) => done + profile * part_len,
            };
            Some((above.map(|part| part * part_len), into))
        });
        for (column, ballots) in (first..width).zip(self.ballots.columns(pass.parity)) {
            let zeros = [splat(simd, 0.0); N];
            let [top, early, bottom] =
                add_rows::<S, N, MIDDLE>(simd, ballots, early_rows, bins, [zeros; 3]);
            let [top, late, bottom] =
                add_rows::<S, N, MIDDLE>(simd, ballots, late_rows, bins, [top, zeros, bottom]);
            let at = column * column_len + pass.slot * n;
            unrolled!(index in [0 1 2 3] {
                if let Some((above, into)) = parts[index] {
                    let mut sums = [top, early, late, bottom][index];
                    // SAFETY: `new` made room for every slot and column of each part and profile.
                    unsafe {
                        for (slot, sum) in sums.iter_mut().enumerate() {
                            if let Some(above) = above {
                                *sum += places.above.load(simd, columns, above + at + slot * n);
                            }
                        }
                        for (slot, sum) in sums.into_iter().enumerate() {
                            store_unchecked(sum, columns, into + at + slot * n);
                        }
                    }
                }
            });
        }
    }

    /// Sums `N` slots of each cell. Between one tile and the next, the sums move over by a lane.
    #[inline(always)]
    fn across<const N: usize>(&mut self, slot: usize) {
        let (simd, n, column_len) = (self.simd, lanes::<S>(), self.plan.slots.len() * lanes::<S>());
        let columns = &self.columns[self.waiting.len() + slot * n..];
        let blocks = &mut self.blocks[self.finished.slab(self.runs) + slot * n..];
        let (carried, mut carried_at) = (&mut *self.carried, slot * n);
        for (cell, tiles) in self.plan.cells.iter().enumerate() {
            let mut sums = [splat(simd, 0.0); N];
            for (tile, taps) in tiles.iter().enumerate() {
                if tile > 0 {
                    let before: [_; N] = load_all(simd, carried, carried_at);
                    store_all(sums, carried, carried_at);
                    carried_at += column_len;
                    for (sum, before) in sums.iter_mut().zip(before) {
                        *sum = follow(before, *sum);
                    }
                }
                for &Tap { column, weight } in taps {
                    let column: [_; N] = load_all(simd, columns, column * column_len);
                    for (sum, column) in sums.iter_mut().zip(column) {
                        *sum = column.mul_add(weight, *sum);
                    }
                }
            }
            store_all(sums, blocks, cell * column_len);
        }
    }

    /// Writes a vector of blocks, the first of which ends on `tile`, one feature every `pitch`.
    #[inline(always)]
    pub fn write_blocks(&self, tile: usize, out: &mut [f32], pitch: usize) {
        let (simd, n, blocks) = (self.simd, lanes::<S>(), &*self.blocks);
        let tiles = self.finished.straddle(simd, tile, 0);
        assert!((self.plan.features.len() - 1) * pitch + n <= out.len());
        for (feature, &(slot, wrapped)) in self.plan.features.iter().enumerate() {
            // SAFETY: a slab holds every cell's slots, and the assertion covers the last feature.
            unsafe {
                let mut sum = tiles.load(simd, blocks, slot * n);
                if let Some(slot) = wrapped {
                    sum += tiles.load(simd, blocks, slot * n);
                }
                store_unchecked(sum, out, feature * pitch);
            }
        }
    }
}

/// Adds a column's ballots for `bins` to the first and last part, and to any `MIDDLE` one.
#[inline(always)]
fn add_rows<S: Simd, const N: usize, const MIDDLE: bool>(
    simd: S,
    ballots: Column,
    rows: &[(usize, [f32; 3])],
    bins: [f32; N],
    mut parts: [[Floats<S>; N]; 3],
) -> [[Floats<S>; N]; 3] {
    for &(row, weights) in rows {
        // SAFETY: sweeps name only the rows that the plan uses, and the ballots are made for those.
        let [bin, share] = unsafe { ballots.row(simd, row) };
        for slot in 0..N {
            let is_named = bin.simd_eq(bins[slot]);
            for part in (0..3).filter(|&part| MIDDLE || part != 1) {
                parts[part][slot] =
                    mul_add_where::<S>(is_named, share, weights[part], parts[part][slot]);
            }
        }
    }
    parts
}

/// Cuts slots into even groups of at most `most`, each given by its start and length.
fn groups(slots: Range<usize>, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let (len, end) = (slots.len().div_ceil(slots.len().div_ceil(most)), slots.end);
    slots.step_by(len).map(move |start| (start, len.min(end - start)))
}
