//! Fields so smooth that one sample serves each square of 2×2 pixels.

use std::ops::Range;

use fearless_simd::f32x16;

use crate::buffer::Buffer;
use crate::descriptor::combine::take_every;
use crate::descriptor::vote::Votes;
use crate::image::{RecentRows, Rows, Source, Tone};
use crate::simd::*;
use crate::vectorised;

/// An image filtered by a kernel of even length, at the centre of each square.
pub struct Reduced<'a> {
    pixels: RecentRows<'a>,
    kernel: &'a [f32],
    /// The top of the squares of row 0.
    top: isize,
    width: usize,
    blended: Buffer<f32>,
    /// The even and the odd columns of `blended`.
    phases: [Buffer<f32>; 2],
}

impl<'a> Reduced<'a> {
    /// `columns` are the pixels that the squares cover.
    pub fn new(
        source: &'a dyn Source,
        tone: Tone,
        kernel: &'a [f32],
        columns: Range<isize>,
        top: isize,
    ) -> Self {
        let (reach, width) = (kernel.len() / 2, columns.len().div_ceil(2));
        let (left, len) = (columns.start + 1 - reach as isize, 2 * (width + reach - 1));
        let pixels = RecentRows::new(source.open(tone, left..left + len as isize), len, reach);
        let phases = [(); 2].map(|()| Buffer::zeroed(padded(width) + reach));
        Self { pixels, kernel, top, width, blended: Buffer::zeroed(padded(len)), phases }
    }

    #[inline(always)]
    fn filter<S: Simd>(&mut self, simd: S, y: isize, channel: usize, out: &mut [f32]) {
        let taps = self.kernel.len();
        let first = y + 1 - taps as isize / 2;
        let rows: Vec<_> = (first..).take(taps).map(|y| self.pixels.row(y, channel)).collect();
        blend(simd, &rows, self.kernel, &mut self.blended);
        for (start, phase) in self.phases.iter_mut().enumerate() {
            let len = self.width + taps / 2 - 1;
            take_every(2, &self.blended[start..], &mut phase[..len]);
        }
        let shifts: Vec<_> = (0..taps).map(|tap| &self.phases[tap % 2][tap / 2..]).collect();
        blend(simd, &shifts, self.kernel, &mut out[..padded(self.width)]);
    }
}

impl Rows for Reduced<'_> {
    fn channels(&self) -> usize {
        self.pixels.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let y = self.top + 2 * y;
        self.pixels.centre_on(y);
        for (channel, out) in out.chunks_mut(pitch(self.width)).take(self.channels()).enumerate() {
            vectorised!(simd => self.filter(simd, y, channel, out));
        }
    }
}

#[inline(always)]
fn blend<S: Simd>(simd: S, rows: &[&[f32]], weights: &[f32], out: &mut [f32]) {
    for (index, out) in out.chunks_exact_mut(16).enumerate() {
        // Even and odd taps have a sum each, which halves the chain of dependent additions.
        let mut sums = [f32x16::splat(simd, 0.0); 2];
        for (rows, weights) in rows.as_chunks::<2>().0.iter().zip(weights.as_chunks::<2>().0) {
            for ((sum, row), &weight) in sums.iter_mut().zip(rows).zip(weights) {
                *sum = f32x16::from_slice(simd, &row[16 * index..][..16]).mul_add(weight, *sum);
            }
        }
        store(sums[0] + sums[1], out, 0);
    }
}

/// The votes of a row of squares.
pub struct SquareVotes(Buffer<f32>, Buffer<f32>);

impl SquareVotes {
    pub fn new(pixels: usize) -> Self {
        let len = padded(pixels.div_ceil(2));
        Self(Buffer::zeroed(len), Buffer::zeroed(len))
    }

    pub fn votes(&mut self) -> Votes<'_> {
        Votes::one_row(&mut self.0, &mut self.1)
    }

    /// Gives each pixel of a row its square's vote.
    pub fn spread(&self, mut votes: Votes) {
        #[inline(always)]
        fn twice(values: &[f32], out: &mut [f32]) {
            out.as_chunks_mut()
                .0
                .iter_mut()
                .zip(values)
                .for_each(|(out, &value)| *out = [value; 2]);
        }
        let (position, strength) = votes.row(0);
        vectorised!(_simd => {
            twice(&self.0, position);
            twice(&self.1, strength);
        });
    }
}
