//! Separable smoothing of a stream of rows.

use std::ops::Range;

use super::{RecentRows, Rows, Source, Tone};
use crate::buffer::Buffer;
use crate::simd::*;
use crate::vectorised;

/// Opens `source` filtered along both axes by `kernel`, which is empty or of odd length.
pub fn open_smoothed<'a>(
    source: &'a dyn Source,
    tone: Tone,
    columns: Range<isize>,
    kernel: &'a [f32],
) -> Box<dyn Rows + 'a> {
    if kernel.is_empty() {
        return source.open(tone, columns);
    }
    let reach = kernel.len() / 2;
    let wider = columns.start - reach as isize..columns.end + reach as isize;
    Box::new(Smoothed {
        blended: Buffer::zeroed(pitch(wider.len())),
        recent: RecentRows::new(source.open(tone, wider.clone()), wider.len(), reach),
        kernel,
        width: columns.len(),
    })
}

struct Smoothed<'a> {
    recent: RecentRows<'a>,
    kernel: &'a [f32],
    blended: Buffer<f32>,
    width: usize,
}

impl Rows for Smoothed<'_> {
    fn channels(&self) -> usize {
        self.recent.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let (taps, width) = (self.kernel.len(), self.width);
        self.recent.centre_on(y);
        for (channel, out) in out.chunks_mut(pitch(width)).take(self.channels()).enumerate() {
            let top = y - (taps / 2) as isize;
            let rows: Vec<_> = (top..).take(taps).map(|y| self.recent.row(y, channel)).collect();
            let blended = &mut self.blended[..padded(width + taps - 1)];
            vectorised!(simd => weighted_sum(simd, &rows, self.kernel, blended));
            let shifts: Vec<_> = (0..taps).map(|shift| &self.blended[shift..]).collect();
            vectorised!(simd => weighted_sum(simd, &shifts, self.kernel, &mut out[..padded(width)]));
        }
    }
}

#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, rows: &[&[f32]], weights: &[f32], out: &mut [f32]) {
    // Several vectors at once hide the latency of each sum.
    let (wide, rest) = out.split_at_mut(out.len() / (4 * MAX_LANES) * (4 * MAX_LANES));
    sum_vectors::<S, 4>(simd, rows, weights, 0, wide);
    sum_vectors::<S, 1>(simd, rows, weights, wide.len(), rest);
}

#[inline(always)]
fn sum_vectors<S: Simd, const N: usize>(
    simd: S,
    rows: &[&[f32]],
    weights: &[f32],
    start: usize,
    out: &mut [f32],
) {
    let (step, total) = (N * lanes::<S>(), weights.iter().sum::<f32>());
    for (index, out) in out.chunks_exact_mut(step).enumerate() {
        // Summed as differences from the middle row, whose rounding errors are far smaller.
        let middle = &rows[rows.len() / 2][start + index * step..][..step];
        let mut sums = [splat(simd, 0.0); N];
        for (row, &weight) in rows.iter().zip(weights) {
            let row = &row[start + index * step..][..step];
            for (n, sum) in sums.iter_mut().enumerate() {
                let at = n * lanes::<S>();
                *sum = (load(simd, row, at) - load(simd, middle, at)).mul_add(weight, *sum);
            }
        }
        for (n, sum) in sums.into_iter().enumerate() {
            store(load(simd, middle, n * lanes::<S>()).mul_add(total, sum), out, n * lanes::<S>());
        }
    }
}
