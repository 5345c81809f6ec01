//! The pooling kernels: votes into column sums, and column sums into blocks.

use fearless_simd::{f32x4, f32x8};

use super::plan::{PROFILES, Plan};
use crate::buffer::Buffer;
use crate::simd::shuffle::spread_within_halves;
use crate::simd::*;

/// Blocks pooled at once. Their column sums, 12 kB for R-HOG, stay in the first cache.
pub const BLOCKS: usize = 8;

/// The sums under one run of blocks, as [column][bin][profile]. A column has one bin more than
/// the histogram, to stand for the first when a vote wraps, and is padded to whole pairs of bins.
pub struct Sums {
    /// The run's columns, then room to keep those that it shares with the next run.
    values: Buffer<f32>,
    column_len: usize,
    stride: usize,
    shared: usize,
}

impl Sums {
    pub fn new(plan: &Plan, bins: usize) -> Self {
        assert!(plan.shared.is_multiple_of(8), "`across` moves columns in eights");
        let (column_len, stride) = ((bins / 2 + 1) * 2 * PROFILES, plan.stride.width);
        let values = Buffer::zeroed((BLOCKS * stride + 2 * plan.shared) * column_len);
        Self { values, column_len, stride, shared: plan.shared }
    }

    /// Where the sums start for each pixel of a row, from the left.
    pub fn column_starts(&self) -> impl Iterator<Item = i32> {
        let columns =
            (0..self.shared).chain((self.shared..self.shared + BLOCKS * self.stride).cycle());
        columns.map(|column| (column * self.column_len) as i32)
    }

    /// Adds a row of votes, times the row's weight in each profile.
    ///
    /// # Safety
    /// Each of `places` must be the start of a column's bin, other than its extra one.
    #[inline(always)]
    pub unsafe fn add_shared<S: Simd>(
        &mut self,
        simd: S,
        places: &[i32],
        lower: &[f32],
        upper: &[f32],
        weights: [f32; PROFILES],
    ) {
        let (sums, weights) = (&mut *self.values, twice(simd, weights));
        let shares = lower.as_chunks::<4>().0.iter().zip(upper.as_chunks::<4>().0);
        for (&places, (&lower, &upper)) in places.as_chunks::<4>().0.iter().zip(shares) {
            let shares = f32x4::load_array(simd, lower).combine(f32x4::load_array(simd, upper));
            for (pixel, at) in places.into_iter().enumerate() {
                let vote = spread_within_halves(shares, pixel);
                // SAFETY: by the caller's promise, this bin and the next lie within a column.
                unsafe {
                    let pair: f32x8<S> = load_unchecked(simd, sums, at as usize);
                    store_unchecked(vote.mul_add(weights, pair), sums, at as usize);
                }
            }
        }
    }

    /// [`Sums::add_shared`] for votes that go to one bin.
    ///
    /// # Safety
    /// Each of `places` must be the start of a column's bin.
    #[inline(always)]
    pub unsafe fn add_whole<S: Simd>(
        &mut self,
        simd: S,
        places: &[i32],
        votes: &[f32],
        weights: [f32; PROFILES],
    ) {
        let (sums, weights) = (&mut *self.values, f32x4::load_array(simd, weights));
        for (&places, votes) in places.as_chunks::<8>().0.iter().zip(votes.as_chunks::<8>().0) {
            for (at, &vote) in places.into_iter().zip(votes) {
                // SAFETY: the caller's promise.
                unsafe {
                    let sum: f32x4<S> = load_unchecked(simd, sums, at as usize);
                    store_unchecked(weights.mul_add(vote, sum), sums, at as usize);
                }
            }
        }
    }

    /// For each block, one pair of bins of every profile, summed over `columns`.
    ///
    /// The last pass over a pair also readies it for the next run. It ends on a whole stride of
    /// columns that no block needs again, so it clears them as it reads, when stores cost nothing.
    #[inline(always)]
    pub fn across<S: Simd>(
        &mut self,
        simd: S,
        pair: usize,
        columns: &[(usize, [f32; PROFILES])],
        is_last: bool,
    ) -> [f32x8<S>; BLOCKS] {
        let Self { column_len: len, stride, shared, .. } = *self;
        let (sums, run, zero) = (&mut *self.values, BLOCKS * stride, f32x8::splat(simd, 0.0));
        assert!(8 * pair < len);
        let at = |column: usize| column * len + 8 * pair;
        let (kept, cleared) = columns.split_at(columns.len() - if is_last { stride } else { 0 });
        let mut pooled = [zero; BLOCKS];
        // SAFETY: the pair lies within a column, and there are `run + 2 × shared` of those. No
        // block's column passes `stride + shared`, by the minimum below.
        unsafe {
            for &(column, weights) in kept {
                let (first, weights) = (at(column.min(stride + shared - 1)), twice(simd, weights));
                for (block, pooled) in pooled.iter_mut().enumerate() {
                    let sum: f32x8<S> = load_unchecked(simd, sums, first + block * stride * len);
                    *pooled = sum.mul_add(weights, *pooled);
                }
            }
            if is_last {
                move_columns(simd, sums, at(run), at(run + shared), shared, len);
                for (column, &(_, weights)) in (shared..).zip(cleared) {
                    let weights = twice(simd, weights);
                    for (block, pooled) in pooled.iter_mut().enumerate() {
                        let place = at(column) + block * stride * len;
                        *pooled = load_unchecked::<S, f32x8<S>>(simd, sums, place)
                            .mul_add(weights, *pooled);
                        store_unchecked(zero, sums, place);
                    }
                }
                move_columns(simd, sums, at(run + shared), at(0), shared, len);
            }
        }
        pooled
    }

    /// Forgets the columns kept for a next run.
    pub fn end_row(&mut self) {
        self.values[..self.shared * self.column_len].fill(0.0);
    }
}

#[inline(always)]
fn twice<S: Simd>(simd: S, weights: [f32; PROFILES]) -> f32x8<S> {
    f32x8::block_splat(f32x4::load_array(simd, weights))
}

/// Copies one pair of bins of `count` columns, a multiple of eight, that lie `len` apart.
///
/// # Safety
/// `sums` must hold them all.
#[inline(always)]
unsafe fn move_columns<S: Simd>(
    simd: S,
    sums: &mut [f32],
    from: usize,
    to: usize,
    count: usize,
    len: usize,
) {
    for eight in 0..count / 8 {
        for offset in (0..8).map(|column| (8 * eight + column) * len) {
            // SAFETY: the caller's promise.
            unsafe {
                store_unchecked(
                    load_unchecked::<S, f32x8<S>>(simd, sums, from + offset),
                    sums,
                    to + offset,
                )
            };
        }
    }
}
