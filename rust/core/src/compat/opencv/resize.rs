//! A level as OpenCV makes it: bit-exact bilinear resizing to 8-bit pixels, and gamma after that.

use std::ops::Range;

use crate::geometry::Size;
use crate::image::{Border, Finish, Gamma, Octave, Resampler, Rows, Source, Tap, Tone};
use crate::simd::math::byte_root;
use crate::simd::*;

/// An octave of plain 8-bit pixels, stretched to `size` and reflected at the edges.
pub struct Resized<'a> {
    pub octave: &'a Octave,
    pub size: Size,
}

impl Source for Resized<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let from = self.octave.size;
        let across = columns.map(taps(from.width, self.size.width));
        let rows = Resampler::new(self.octave, across, taps(from.height, self.size.height));
        Box::new(RoundedRows { rows, root: tone.gamma == Gamma::Sqrt })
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

struct RoundedRows<'a, Down> {
    rows: Resampler<'a, Down>,
    root: bool,
}

impl<Down: Fn(isize) -> Tap> Rows for RoundedRows<'_, Down> {
    fn channels(&self) -> usize {
        self.rows.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        if self.root {
            self.rows.read_with(y, out, Rounded::<true>)
        } else {
            self.rows.read_with(y, out, Rounded::<false>)
        }
    }
}

#[derive(Clone, Copy)]
struct Rounded<const ROOT: bool>;

impl<const ROOT: bool> Finish for Rounded<ROOT> {
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, pixels: Floats<S>, channel: usize) -> Floats<S> {
        let whole: Floats<S> = (pixels + 0.5).to_int::<Ints<S>>().to_float();
        if ROOT { byte_root(simd, whole, channel) } else { whole }
    }
}
