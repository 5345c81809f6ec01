//! Each pixel's gradient as a block of its own, with dx and dy for features.

use serde::Deserialize;

use super::field::Stencil;
use super::{Descriptor, FeatureRows, Layout, Region};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::vectorised;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derivatives {
    pub tone: Tone,
}

impl Descriptor for Derivatives {
    fn layout(&self) -> Layout {
        Layout { block: Size::new(1, 1), stride: Size::new(1, 1), features: 2 }
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let columns = region.x - 1..region.x + region.grid.width as isize + 1;
        let rows = Stencil::new(source.open(self.tone, columns), region.grid.width);
        Box::new(DerivativeRows { rows, gain: self.tone.white().recip(), region })
    }
}

struct DerivativeRows<'a> {
    rows: Stencil<'a>,
    gain: f32,
    /// Its top moves down with each row.
    region: Region,
}

impl FeatureRows for DerivativeRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        vectorised!(simd => self.differentiate(simd, out));
        self.region.y += 1;
    }
}

impl DerivativeRows<'_> {
    #[inline(always)]
    fn differentiate<S: Simd>(&mut self, simd: S, out: &mut [f32]) {
        let row = self.rows.row(self.region.y);
        for x in (0..self.region.grid.width).step_by(lanes::<S>()) {
            let [dx, dy, _] = row.strongest(
                simd,
                x,
                #[inline(always)]
                |[above, level, below]| {
                    let (dx, dy) = (level[2] - level[0], below[1] - above[1]);
                    [dx, dy, dx.mul_add(dx, dy * dy)]
                },
            );
            store(dx * self.gain, out, x);
            store(dy * self.gain, out, self.region.pitch() + x);
        }
    }
}
