//! Each pixel's gradient as a block of its own, with dx and dy for features.

use serde::Deserialize;

use super::field::{Stencil, StencilRows};
use super::{Descriptor, FeatureRows, Layout, Region};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;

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
        let columns = region.x..region.x + region.grid.width as isize;
        let rows = StencilRows::new(source, self.tone, &[], columns);
        Box::new(DerivativeRows { rows, gain: self.tone.white().recip(), region })
    }
}

struct DerivativeRows<'a> {
    rows: StencilRows<'a>,
    gain: f32,
    /// Its top moves down with each row.
    region: Region,
}

impl FeatureRows for DerivativeRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        let vectors = self.rows.row::<Centred>(self.region.y);
        for (out, values) in out.chunks_exact_mut(self.region.pitch()).zip([&vectors.x, &vectors.y])
        {
            out.iter_mut().zip(values.iter()).for_each(|(out, value)| *out = value * self.gain);
        }
        self.region.y += 1;
    }
}

struct Centred;

impl Stencil for Centred {
    #[inline(always)]
    fn respond<S: Simd>(_: S, at: impl Fn(isize, isize) -> Floats<S>) -> [Floats<S>; 3] {
        let (dx, dy) = (at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1));
        [dx, dy, dx.mul_add(dx, dy * dy)]
    }
}
