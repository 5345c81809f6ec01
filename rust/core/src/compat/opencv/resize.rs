//! A level as OpenCV makes it: bit-exact bilinear resizing to 8-bit pixels, and gamma after that.

use std::ops::Range;

use crate::geometry::Size;
use crate::image::{Border, Gamma, Octave, Resampler, Rows, Source, Tap, Tone};
use crate::simd::*;
use crate::vectorised;

/// An octave of plain 8-bit pixels, stretched to `size` and reflected at the edges.
pub struct Resized<'a> {
    pub octave: &'a Octave,
    pub size: Size,
}

impl Source for Resized<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let (from, len) = (self.octave.size, columns.len());
        let across = columns.map(taps(from.width, self.size.width));
        let rows = Resampler::new(self.octave, across, taps(from.height, self.size.height));
        Box::new(RoundedRows { rows, len, root: tone.gamma == Gamma::Sqrt })
    }
}

/// Where each pixel of a line of `to` lies in a line of `from`, to the nearest 256th.
fn taps(from: usize, to: usize) -> impl Fn(isize) -> Tap {
    // Two divisions, as in OpenCV: their rounding decides the fractions that end in a half.
    let step = 1.0 / (to as f64 / from as f64);
    move |pixel| {
        let position = step * (Border::Reflect.index(pixel, to) as f64 + 0.5) - 0.5;
        // Sums this large hold no bits below a 256th, so adding rounds, with ties to even.
        const COARSE: f64 = (3u64 << 43) as f64;
        Tap::at((position + COARSE) - COARSE, from)
    }
}

struct RoundedRows<R> {
    rows: R,
    len: usize,
    root: bool,
}

impl<R: Rows> Rows for RoundedRows<R> {
    fn channels(&self) -> usize {
        self.rows.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.rows.read(y, out);
        vectorised!(simd => for plane in out.chunks_mut(pitch(self.len)).take(self.channels()) {
            round(simd, plane, self.len, self.root);
        });
    }
}

#[inline(always)]
fn round<S: Simd>(simd: S, plane: &mut [f32], len: usize, root: bool) {
    for pixels in plane[..len.next_multiple_of(lanes::<S>())].chunks_exact_mut(lanes::<S>()) {
        let whole: Floats<S> = (load(simd, pixels, 0) + 0.5).to_int::<Ints<S>>().to_float();
        store(if root { whole.sqrt() } else { whole }, pixels, 0);
    }
}
