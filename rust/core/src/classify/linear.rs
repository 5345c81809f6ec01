//! A linear classifier, applied to every window at once as a correlation.

use super::paired::FEATURE_ONE;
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
    slabs: Vec<Slab>,
    bias: f32,
}

/// A few rows of weights, as [plane][column][row].
struct Slab {
    floats: Vec<f32>,
    /// For [`Paired`](super::Paired) features: the bits of two 16-bit weights in each value.
    pairs: Vec<f32>,
    /// For each plane of pairs, the score of one unit of its integer sum.
    units: Vec<f32>,
}

/// The planar rows of blocks under some windows.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    /// Enough for [`ROWS_AT_ONCE`] rows of windows.
    pub rows: &'a [&'a [f32]],
    pub pitch: usize,
    pub paired: bool,
    /// How many windows are wanted, across and down.
    pub windows: Size,
}

impl Slab {
    /// `weights` are whole rows of `columns` blocks.
    fn new(weights: &[f32], columns: usize, features: usize) -> Self {
        let starts = (0..features).flat_map(|f| (0..columns).map(move |x| x * features + f));
        let down = |start: usize| weights[start..].iter().step_by(columns * features);
        let floats: Vec<f32> = starts.flat_map(down).copied().collect();
        let (plane_len, mut pairs, mut units) = (weights.len() / features, Vec::new(), Vec::new());
        for planes in floats.chunks(2 * plane_len) {
            // The finest step with which weights fit 16 bits, and their sum of products 32.
            let largest = planes.iter().fold(1e-20, |most, weight| weight.abs().max(most));
            let total: f32 = planes.iter().map(|weight| weight.abs()).sum();
            let room = i32::MAX as f32 / FEATURE_ONE - planes.len() as f32;
            let step = (largest / i16::MAX as f32).max(total / room);
            let whole =
                |at: usize| planes.get(at).map_or(0, |weight| (weight / step).round() as i16);
            pairs.extend(
                (0..plane_len)
                    .map(|at| bytemuck::cast::<_, f32>([whole(at), whole(plane_len + at)])),
            );
            units.push(step / FEATURE_ONE);
        }
        Self { floats, pairs, units }
    }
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
        let slabs = weights.chunks(SLAB * grid.width * features);
        let slabs = slabs.map(|weights| Slab::new(weights, grid.width, features)).collect();
        Ok(Self { window, grid, slabs, bias })
    }

    /// Reports the strip's windows that score at least `floor`, by column, row and score.
    pub fn score(&self, strip: Strip, floor: f32, report: &mut dyn FnMut(usize, usize, f32)) {
        const HALF: usize = ROWS_AT_ONCE / 2;
        assert!(padded(strip.windows.width) + self.grid.width - 1 <= strip.pitch);
        match (strip.paired, strip.windows.height <= HALF) {
            (true, true) => {
                vectorised!(simd => self.correlate::<_, true, HALF>(simd, strip, floor, report))
            }
            (true, false) => {
                vectorised!(simd => self.correlate::<_, true, ROWS_AT_ONCE>(simd, strip, floor, report))
            }
            (false, _) => {
                vectorised!(simd => self.correlate::<_, false, ROWS_AT_ONCE>(simd, strip, floor, report))
            }
        }
    }

    #[inline(always)]
    fn correlate<S: Simd, const PAIRED: bool, const ROWS: usize>(
        &self,
        simd: S,
        strip: Strip,
        floor: f32,
        report: &mut dyn FnMut(usize, usize, f32),
    ) {
        for x in (0..strip.windows.width).step_by(lanes::<S>()) {
            let mut scores = [splat(simd, self.bias); ROWS];
            for (index, slab) in self.slabs.iter().enumerate() {
                let strip = Strip { rows: &strip.rows[index * SLAB..], ..strip };
                match self.grid.height - index * SLAB {
                    1 => self.add_slab::<S, PAIRED, ROWS, 1>(simd, slab, strip, x, &mut scores),
                    2 => self.add_slab::<S, PAIRED, ROWS, 2>(simd, slab, strip, x, &mut scores),
                    3 => self.add_slab::<S, PAIRED, ROWS, 3>(simd, slab, strip, x, &mut scores),
                    4 => self.add_slab::<S, PAIRED, ROWS, 4>(simd, slab, strip, x, &mut scores),
                    _ => self.add_slab::<S, PAIRED, ROWS, SLAB>(simd, slab, strip, x, &mut scores),
                }
            }
            for (row, scores) in scores.into_iter().take(strip.windows.height).enumerate() {
                if scores.simd_ge(floor).any_true() {
                    let scores = (x..strip.windows.width).zip(scores.to_array());
                    scores
                        .filter(|(_, score)| *score >= floor)
                        .for_each(|(x, score)| report(x, row, score));
                }
            }
        }
    }

    #[inline(always)]
    fn add_slab<S: Simd, const PAIRED: bool, const ROWS: usize, const HEIGHT: usize>(
        &self,
        simd: S,
        slab: &Slab,
        strip: Strip,
        x: usize,
        scores: &mut [Floats<S>; ROWS],
    ) {
        let weights = if PAIRED { &slab.pairs } else { &slab.floats };
        let planes = weights.as_chunks::<HEIGHT>().0.chunks_exact(self.grid.width);
        let rows = &strip.rows[..HEIGHT + ROWS - 1];
        assert!(rows.iter().all(|row| row.len() == planes.len() * strip.pitch));
        for (plane, columns) in planes.enumerate() {
            let mut sums = if PAIRED { [splat(simd, 0.0); ROWS] } else { *scores };
            for (column, weights) in columns.iter().enumerate() {
                let at = plane * strip.pitch + x + column;
                unrolled!(row in [0 1 2 3 4 5 6 7 8 9 10 11] {
                    if let Some(values) = rows.get(row) {
                        // SAFETY: rows hold every plane, and `score` checked that a whole vector
                        // at the last window's last column stays within the pitch.
                        let values: Floats<S> = unsafe { load_unchecked(simd, values, at) };
                        unrolled!(offset in [0 1 2 3 4] {
                            let sum = sums.get_mut(row.wrapping_sub(offset));
                            if let (Some(&weight), Some(sum)) = (weights.get(offset), sum) {
                                *sum = multiply_add::<S, PAIRED>(values, splat(simd, weight), *sum);
                            }
                        });
                    }
                });
            }
            for (score, sum) in scores.iter_mut().zip(sums) {
                *score = if PAIRED {
                    sum.bitcast::<Ints<S>>()
                        .to_float::<Floats<S>>()
                        .mul_add(slab.units[plane], *score)
                } else {
                    sum
                };
            }
        }
    }
}

/// If `PAIRED`, each lane holds the bits of two 16-bit factors, or of their 32-bit sum.
#[inline(always)]
fn multiply_add<S: Simd, const PAIRED: bool>(
    a: Floats<S>,
    b: Floats<S>,
    sum: Floats<S>,
) -> Floats<S> {
    if PAIRED {
        let products = a.bitcast::<Shorts<S>>().pairwise_dot_product(b.bitcast::<Shorts<S>>());
        (sum.bitcast::<Ints<S>>() + products).bitcast()
    } else {
        a.mul_add(b, sum)
    }
}
