//! One band of votes, pooled a run of blocks at a time.

use fearless_simd::f32x8;

use super::plan::{PROFILES, Plan, Sweep};
use super::sums::{BLOCKS, Sums};
use crate::buffer::Buffer;
use crate::descriptor::Region;
use crate::descriptor::field::{Field, VoteRows};
use crate::descriptor::vote::Votes;
use crate::geometry::Size;
use crate::simd::shuffle::transpose;
use crate::simd::*;
use crate::{unrolled, vectorised};

pub struct Band<'a> {
    plan: &'a Plan,
    region: Region,
    bins: usize,
    interpolates: bool,
    /// Pixels across, in whole eights.
    width: usize,
    /// Where each pixel's column starts in the sums.
    columns: Buffer<i32>,
    /// The rows of votes, with each bin turned into its place in the sums.
    places: Buffer<i32>,
    lower: Buffer<f32>,
    upper: Buffer<f32>,
    sums: Sums,
    /// Where each pass's profiles add their first bin.
    targets: Vec<[Option<usize>; PROFILES]>,
}

impl<'a> Band<'a> {
    pub fn new(
        plan: &'a Plan,
        field: &dyn Field,
        Size { width, height }: Size,
        region: Region,
    ) -> Self {
        let (bins, interpolates) = (field.bins(), field.interpolates());
        let sums = Sums::new(plan, bins);
        let mut columns = Buffer::zeroed(padded(width));
        columns.iter_mut().zip(sums.column_starts()).for_each(|(column, start)| *column = start);
        let votes = (plan.steps * plan.stride.height).min(height) * pitch(width);
        Self {
            plan,
            region,
            bins,
            interpolates,
            width: width.next_multiple_of(8),
            columns,
            places: Buffer::zeroed(votes),
            lower: Buffer::zeroed(votes),
            // Where it is never read, one row serves every row as scratch.
            upper: Buffer::zeroed(if interpolates { votes } else { pitch(width) }),
            sums,
            targets: Vec::new(),
        }
    }

    /// Has `field` cast the votes of image row `y` into the band's `row`.
    pub fn vote(&mut self, row: usize, field: &mut dyn VoteRows, y: isize) {
        let span = row * pitch(self.width)..row * pitch(self.width) + padded(self.width);
        let bin = &mut self.places[span.clone()];
        let upper = &mut self.upper[if self.interpolates { span.clone() } else { 0..span.len() }];
        field.vote(y, Votes { bin, lower: &mut self.lower[span], upper });
        let (columns, last) = (&*self.columns, self.bins as u32 - 1);
        vectorised!(_simd => for (bin, column) in bin.iter_mut().zip(columns) {
            // As unsigned, bin −1 is the largest number, so the minimum wraps it to the last.
            *bin = column + (*bin as u32).min(last) as i32 * PROFILES as i32;
        });
    }

    /// Adds the votes of the first `rows` rows to the rows of blocks in `out`. `row_start` tells
    /// where a row of blocks, counted from the band's top, starts in `out`, if it is wanted.
    pub fn pool(
        &mut self,
        rows: usize,
        row_start: impl Fn(isize) -> Option<usize>,
        out: &mut [f32],
    ) {
        let cell_len = self.bins * self.region.pitch();
        for sweep in &self.plan.sweeps {
            self.targets.clear();
            self.targets.extend(sweep.passes.iter().map(|pass| {
                pass.targets.map(|target| Some(row_start(target?.row)? + target?.cell * cell_len))
            }));
            let counted = sweep.rows.partition_point(|(row, _)| *row < rows);
            for block in (0..self.region.grid.width).step_by(BLOCKS) {
                vectorised!(simd => self.sum_down(simd, &sweep.rows[..counted], block));
                vectorised!(simd => self.sum_across(simd, sweep, &mut out[block..]));
            }
            self.sums.end_row();
        }
    }

    /// Sums the columns that the run from `block` does not have from the run before.
    #[inline(always)]
    fn sum_down<S: Simd>(&mut self, simd: S, rows: &[(usize, [f32; PROFILES])], block: usize) {
        let edge =
            |block: usize| (block * self.plan.stride.width + self.plan.shared).min(self.width);
        let (start, end) = (if block == 0 { 0 } else { edge(block) }, edge(block + BLOCKS));
        let (places, lower, upper) = (&*self.places, &*self.lower, &*self.upper);
        for &(row, weights) in rows {
            let span = row * pitch(self.width) + start..row * pitch(self.width) + end;
            // SAFETY: `vote` makes each place a column's start plus at most its last bin's offset.
            unsafe {
                let (places, lower) = (&places[span.clone()], &lower[span.clone()]);
                if self.interpolates {
                    self.sums.add_shared(simd, places, lower, &upper[span], weights)
                } else {
                    self.sums.add_whole(simd, places, lower, weights)
                }
            }
        }
    }

    #[inline(always)]
    fn sum_across<S: Simd>(&mut self, simd: S, sweep: &Sweep, out: &mut [f32]) {
        let pitch = self.region.pitch();
        let furthest = self.targets.iter().flatten().flatten().max().map_or(0, |start| *start);
        assert!(furthest + (self.bins - 1) * pitch + BLOCKS <= out.len());
        for pair in 0..(self.bins + usize::from(self.interpolates)).div_ceil(2) {
            // The bin past the last is the first again, and one past that holds only zeros.
            let [even, odd] =
                [2 * pair, 2 * pair + 1].map(|bin| if bin < self.bins { bin * pitch } else { 0 });
            for (index, (pass, targets)) in sweep.passes.iter().zip(&self.targets).enumerate() {
                let is_last = index + 1 == sweep.passes.len();
                let pooled = transpose(self.sums.across(simd, pair, &pass.columns, is_last));
                unrolled!(profile in [0 1 2 3] {
                    if let Some(start) = targets[profile] {
                        for (at, pooled) in [(even, pooled[profile]), (odd, pooled[PROFILES + profile])] {
                            // SAFETY: the furthest target's last bin was checked above.
                            unsafe {
                                let sum: f32x8<S> = load_unchecked(simd, out, start + at);
                                store_unchecked(sum + pooled, out, start + at);
                            }
                        }
                    }
                });
            }
        }
    }
}
