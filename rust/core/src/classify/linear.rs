//! A linear classifier, applied to every window at once as a correlation.

use crate::descriptor::Layout;
use crate::geometry::Size;
use crate::simd::*;
use crate::{Result, ensure, unrolled, vectorised};

/// Rows of windows scored together, so that each loaded vector feeds several multiply-adds.
pub const ROWS_AT_ONCE: usize = 8;
/// Rows of weights held at once. With the sums and one input they fill AVX2's registers.
const SLAB: usize = 5;
const _: () = assert!(ROWS_AT_ONCE == 8 && SLAB == 5, "`add_slab` is unrolled for these");

pub struct Template {
    pub window: Size,
    /// The window in blocks.
    pub grid: Size,
    features: usize,
    /// For each slab of rows, its weights as [feature][column][row].
    slabs: Vec<Vec<f32>>,
    bias: f32,
}

impl Template {
    /// `weights` are ordered as a window's descriptor is: [row][column][feature].
    pub fn new(layout: Layout, window: Size, weights: &[f32], bias: f32) -> Result<Self> {
        let (grid, features) = (layout.grid(window), layout.features);
        ensure!(
            grid.width > 0 && grid.height > 0,
            "a {window} window holds no {} block",
            layout.block
        );
        let expected = grid.width.saturating_mul(grid.height).saturating_mul(features);
        ensure!(
            weights.len() == expected,
            "a {window} window needs {expected} weights, not {}",
            weights.len()
        );
        let slab = |weights: &[f32]| {
            let columns =
                (0..features).flat_map(|f| (0..grid.width).map(move |x| x * features + f));
            columns
                .flat_map(|at| weights[at..].iter().step_by(grid.width * features))
                .copied()
                .collect()
        };
        let slabs = weights.chunks(SLAB * grid.width * features).map(slab).collect();
        Ok(Self { window, grid, features, slabs, bias })
    }

    /// Scores [`ROWS_AT_ONCE`] rows of `columns` windows, and reports those of at least `floor` by
    /// column, row and score. `rows` are the planar rows of blocks that those windows cover.
    pub fn score(
        &self,
        rows: &[&[f32]],
        pitch: usize,
        columns: usize,
        floor: f32,
        report: &mut dyn FnMut(usize, usize, f32),
    ) {
        assert_eq!(rows.len(), self.grid.height + ROWS_AT_ONCE - 1);
        assert!(rows.iter().all(|row| row.len() == self.features * pitch));
        assert!(padded(columns) + self.grid.width - 1 <= pitch);
        vectorised!(simd => self.score_vectors(simd, rows, pitch, columns, floor, report))
    }

    #[inline(always)]
    fn score_vectors<S: Simd>(
        &self,
        simd: S,
        rows: &[&[f32]],
        pitch: usize,
        columns: usize,
        floor: f32,
        report: &mut dyn FnMut(usize, usize, f32),
    ) {
        for x in (0..columns).step_by(lanes::<S>()) {
            let mut sums = [splat(simd, self.bias); ROWS_AT_ONCE];
            for (index, slab) in self.slabs.iter().enumerate() {
                let rows = &rows[index * SLAB..];
                sums = match self.grid.height - index * SLAB {
                    1 => self.add_slab::<S, 1>(simd, slab, rows, pitch, x, sums),
                    2 => self.add_slab::<S, 2>(simd, slab, rows, pitch, x, sums),
                    3 => self.add_slab::<S, 3>(simd, slab, rows, pitch, x, sums),
                    4 => self.add_slab::<S, 4>(simd, slab, rows, pitch, x, sums),
                    _ => self.add_slab::<S, SLAB>(simd, slab, rows, pitch, x, sums),
                };
            }
            for (row, scores) in sums.into_iter().enumerate() {
                if scores.simd_ge(floor).any_true() {
                    let scores = (x..columns).zip(scores.to_array());
                    scores
                        .filter(|(_, score)| *score >= floor)
                        .for_each(|(x, score)| report(x, row, score));
                }
            }
        }
    }

    #[inline(always)]
    fn add_slab<S: Simd, const HEIGHT: usize>(
        &self,
        simd: S,
        slab: &[f32],
        rows: &[&[f32]],
        pitch: usize,
        x: usize,
        mut sums: [Floats<S>; ROWS_AT_ONCE],
    ) -> [Floats<S>; ROWS_AT_ONCE] {
        let rows = &rows[..HEIGHT + ROWS_AT_ONCE - 1];
        for (feature, columns) in
            slab.as_chunks::<HEIGHT>().0.chunks_exact(self.grid.width).enumerate()
        {
            for (column, weights) in columns.iter().enumerate() {
                let at = feature * pitch + x + column;
                unrolled!(row in [0 1 2 3 4 5 6 7 8 9 10 11] {
                    if let Some(values) = rows.get(row) {
                        // SAFETY: `score` checked that rows hold every feature, and that a whole
                        // vector at the last window's last column stays within the pitch.
                        let values: Floats<S> = unsafe { load_unchecked(simd, values, at) };
                        unrolled!(offset in [0 1 2 3 4] {
                            if let (Some(&weight), Some(sum)) = (weights.get(offset), sums.get_mut(row.wrapping_sub(offset))) {
                                *sum = values.mul_add(weight, *sum);
                            }
                        });
                    }
                });
            }
        }
        sums
    }
}
