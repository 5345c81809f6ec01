//! The pooling kernels: down a band of votes into column sums, then across into blocks.

use fearless_simd::{f32x4, f32x8, u32x8};

use super::plan::{PROFILES, Pass, Plan, Sweep};
use crate::buffer::Buffer;
use crate::descriptor::Region;
use crate::descriptor::vote::Votes;
use crate::simd::shuffle::{spread_within_halves, transpose};
use crate::simd::*;
use crate::{unrolled, vectorised};

/// Blocks pooled at once. Their column sums, 10 kB for R-HOG, stay in the first cache.
const BLOCKS: usize = 8;

/// Where a row of blocks, counted from the band's top, starts in the output, if it is wanted.
type RowStart<'a> = &'a dyn Fn(isize) -> Option<usize>;

pub struct Band<'a> {
    plan: &'a Plan,
    shape: Shape,
    bin: Buffer<i32>,
    lower: Buffer<f32>,
    upper: Buffer<f32>,
    /// As [column][bin][profile], with one bin more to stand for the first when a vote wraps.
    sums: Buffer<f32>,
    /// For each row of one run of blocks, where in the sums each pixel's vote goes.
    places: Buffer<u32>,
    /// Where each pass's profiles add their first bin.
    targets: Vec<[Option<usize>; PROFILES]>,
}

#[derive(Clone, Copy)]
struct Shape {
    bins: usize,
    /// Pixels across, and the distance between rows of votes.
    width: usize,
    vote_pitch: usize,
    /// Blocks across, and the distance between features in the output.
    blocks: usize,
    pitch: usize,
    stride: usize,
    /// Floats in one column's sums.
    column_len: usize,
    /// Columns that one run of blocks shares with the next.
    shared: usize,
}

impl<'a> Band<'a> {
    pub fn new(plan: &'a Plan, bins: usize, width: usize, region: Region) -> Self {
        let stride = plan.stride.width;
        let shape = Shape {
            bins,
            width: width.next_multiple_of(8),
            vote_pitch: pitch(width),
            blocks: region.grid.width,
            pitch: region.pitch(),
            stride,
            column_len: (bins + 1).next_multiple_of(2) * PROFILES,
            shared: plan.span.width.saturating_sub(stride).next_multiple_of(8),
        };
        let votes = plan.steps * plan.stride.height * shape.vote_pitch;
        Self {
            plan,
            shape,
            bin: Buffer::zeroed(votes),
            lower: Buffer::zeroed(votes),
            upper: Buffer::zeroed(votes),
            sums: Buffer::zeroed((shape.shared + BLOCKS * stride) * shape.column_len),
            places: Buffer::zeroed(
                plan.steps * plan.stride.height * (shape.shared + BLOCKS * stride),
            ),
            targets: Vec::new(),
        }
    }

    pub fn row(&mut self, row: usize) -> Votes<'_> {
        let start = row * self.shape.vote_pitch;
        let span = start..start + padded(self.shape.width);
        Votes {
            bin: &mut self.bin[span.clone()],
            lower: &mut self.lower[span.clone()],
            upper: &mut self.upper[span],
        }
    }

    /// Adds the votes of the first `rows` rows to the rows of blocks in `out`.
    pub fn pool(&mut self, rows: usize, row_start: RowStart, out: &mut [f32]) {
        let Shape { bins, pitch, .. } = self.shape;
        for sweep in &self.plan.sweeps {
            self.targets.clear();
            self.targets.extend(sweep.passes.iter().map(|pass| {
                pass.targets
                    .map(|target| Some(row_start(target?.row)? + target?.cell * bins * pitch))
            }));
            vectorised!(simd => self.sweep(simd, sweep, rows, out));
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sweep: &Sweep, rows: usize, out: &mut [f32]) {
        let shape = self.shape;
        let (bin, lower, upper) = (&*self.bin, &*self.lower, &*self.upper);
        let (sums, places) = (&mut *self.sums, &mut *self.places);
        let counted = &sweep.rows[..sweep.rows.partition_point(|(row, _)| *row < rows)];
        for block in (0..shape.blocks).step_by(BLOCKS) {
            let left = block * shape.stride;
            let summed = if block == 0 { 0 } else { shape.shared };
            let end = (left + shape.shared + BLOCKS * shape.stride).min(shape.width);
            let width = end.saturating_sub(left + summed);
            let span =
                |row: usize| row * shape.vote_pitch + end - width..row * shape.vote_pitch + end;
            // All places first: read straight after they are written, they would stall each vote.
            for (index, &(row, _)) in counted.iter().enumerate() {
                find_places(simd, shape, &bin[span(row)], summed, &mut places[index * width..]);
            }
            for (index, &(row, weights)) in counted.iter().enumerate() {
                let (lower, upper) = (&lower[span(row)], &upper[span(row)]);
                // SAFETY: `find_places` has just put each of these within a column of the run.
                unsafe {
                    sum_down(simd, &places[index * width..][..width], lower, upper, weights, sums)
                };
            }
            for pair in 0..shape.column_len / 8 {
                for (pass, targets) in sweep.passes.iter().zip(&self.targets) {
                    let pooled = sum_across(simd, shape, pass, &sums[8 * pair..]);
                    add_to_blocks(
                        simd,
                        shape,
                        transpose(pooled),
                        2 * pair,
                        targets,
                        &mut out[block..],
                    );
                }
                hand_on(simd, shape, &mut sums[8 * pair..]);
            }
        }
        sums[..shape.shared * shape.column_len].fill(0.0);
    }
}

/// Where the sums of each vote's two bins start, for a row whose first column is `first`.
#[inline(always)]
fn find_places<S: Simd>(simd: S, shape: Shape, bins: &[i32], first: usize, places: &mut [u32]) {
    let len = shape.column_len as u32;
    let mut columns = (u32x8::from_fn(simd, |lane| lane as u32) + first as u32) * len;
    for (bins, places) in bins.as_chunks::<8>().0.iter().zip(places.as_chunks_mut::<8>().0) {
        // As unsigned, bin −1 is the largest number, so the minimum wraps it to the last.
        let bins = u32x8::load_array(simd, bytemuck::cast(*bins)).min(shape.bins as u32 - 1);
        (columns + (bins << PROFILES.ilog2())).store_array(places);
        columns += 8 * len;
    }
}

/// Adds a row of votes, times the row's weight in each profile, to their columns' sums.
///
/// # Safety
/// `sums` must hold eight floats at each of `places`.
#[inline(always)]
unsafe fn sum_down<S: Simd>(
    simd: S,
    places: &[u32],
    lower: &[f32],
    upper: &[f32],
    weights: [f32; PROFILES],
    sums: &mut [f32],
) {
    let weights = f32x8::block_splat(f32x4::load_array(simd, weights));
    let shares = lower.as_chunks::<4>().0.iter().zip(upper.as_chunks::<4>().0);
    for (&places, (&lower, &upper)) in places.as_chunks::<4>().0.iter().zip(shares) {
        let shares = f32x4::load_array(simd, lower).combine(f32x4::load_array(simd, upper));
        for (pixel, at) in places.into_iter().enumerate() {
            let vote = spread_within_halves(shares, pixel);
            // SAFETY: the caller's promise.
            unsafe {
                let pair: f32x8<S> = load_unchecked(simd, sums, at as usize);
                store_unchecked(vote.mul_add(weights, pair), sums, at as usize);
            }
        }
    }
}

/// For each of eight blocks, two bins of every profile, summed over the block's columns.
#[inline(always)]
fn sum_across<S: Simd>(simd: S, shape: Shape, pass: &Pass, sums: &[f32]) -> [f32x8<S>; BLOCKS] {
    let block_len = shape.stride * shape.column_len;
    let mut pooled = [f32x8::splat(simd, 0.0); BLOCKS];
    let last = pass.columns.last().map_or(0, |(column, _)| *column);
    assert!(last * shape.column_len + (BLOCKS - 1) * block_len + 8 <= sums.len());
    let blocks: [&[f32]; BLOCKS] = std::array::from_fn(|block| &sums[block * block_len..]);
    for &(column, weights) in &pass.columns {
        let weights = f32x8::block_splat(f32x4::load_array(simd, weights));
        for (block, pooled) in blocks.iter().zip(&mut pooled) {
            // SAFETY: columns ascend, and the last one of the last block was checked above.
            let sum: f32x8<S> = unsafe { load_unchecked(simd, block, column * shape.column_len) };
            *pooled = sum.mul_add(weights, *pooled);
        }
    }
    pooled
}

#[inline(always)]
fn add_to_blocks<S: Simd>(
    simd: S,
    shape: Shape,
    pooled: [f32x8<S>; 2 * PROFILES],
    first_bin: usize,
    targets: &[Option<usize>; PROFILES],
    out: &mut [f32],
) {
    // The bin past the last is the first again, and one past that holds only zeros.
    let [even, odd] =
        [first_bin, first_bin + 1].map(|bin| if bin < shape.bins { bin * shape.pitch } else { 0 });
    unrolled!(profile in [0 1 2 3] {
        if let Some(start) = targets[profile] {
            for (at, pooled) in [(start + even, pooled[profile]), (start + odd, pooled[PROFILES + profile])] {
                let out = &mut out[at..at + BLOCKS];
                (f32x8::from_slice(simd, out) + pooled).store_slice(out);
            }
        }
    });
}

/// Moves two bins of the columns that the next run of blocks shares to the front, and clears
/// the rest. Done pair by pair, these stores drain while the next pair is summed.
#[inline(always)]
fn hand_on<S: Simd>(simd: S, shape: Shape, sums: &mut [f32]) {
    let (len, run) = (shape.column_len, BLOCKS * shape.stride);
    assert!((shape.shared + run - 1) * len + 8 <= sums.len());
    // SAFETY: there are `shared + run` columns, as just asserted, and both are multiples of eight.
    unsafe {
        for column in 0..shape.shared {
            let later: f32x8<S> = load_unchecked(simd, sums, (column + run) * len);
            store_unchecked(later, sums, column * len);
        }
        for first in (shape.shared..shape.shared + run).step_by(8) {
            for column in 0..8 {
                store_unchecked(f32x8::splat(simd, 0.0), sums, (first + column) * len);
            }
        }
    }
}
