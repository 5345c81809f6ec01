//! Features as pairs of 16-bit integers, which x86 multiplies and adds twice as many at a time.
//!
//! Rounding moves a person-sized template's scores by about 1e-4.

use crate::buffer::Buffer;
use crate::descriptor::{Descriptor, FeatureRows, Layout, Region};
use crate::image::{Source, Tone};
use crate::simd::math::ROUNDER;
use crate::simd::*;
use crate::vectorised;

/// The integer that stands for a feature of 1.
pub const FEATURE_ONE: f32 = 16384.0;

/// A descriptor each of whose 32-bit values holds two features of another.
pub struct Paired<'a>(&'a dyn Descriptor);

impl<'a> Paired<'a> {
    /// None where pairs would be too coarse, or no faster.
    pub fn of(descriptor: &'a dyn Descriptor) -> Option<Self> {
        (cfg!(target_arch = "x86_64") && descriptor.is_normalised()).then_some(Self(descriptor))
    }
}

impl Descriptor for Paired<'_> {
    fn layout(&self) -> Layout {
        let layout = self.0.layout();
        Layout { features: layout.features.div_ceil(2), ..layout }
    }

    fn tones(&self) -> Vec<Tone> {
        self.0.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        Box::new(PairedRows {
            inner: self.0.open(source, region),
            floats: Buffer::zeroed(2 * self.layout().features * region.pitch()),
            features: self.0.layout().features,
            region,
        })
    }
}

struct PairedRows<'a> {
    inner: Box<dyn FeatureRows + 'a>,
    /// With a plane of zeros after an odd number of features.
    floats: Buffer<f32>,
    features: usize,
    region: Region,
}

impl FeatureRows for PairedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        let (blocks, pitch) = (self.region.grid.width, self.region.pitch());
        self.inner.next(&mut self.floats[..self.features * pitch]);
        vectorised!(simd => for (planes, out) in self.floats.chunks_exact(2 * pitch).zip(out.chunks_exact_mut(pitch)) {
            pair_up(simd, &planes[..pitch], &planes[pitch..], &mut out[..padded(blocks)]);
        });
    }
}

#[inline(always)]
fn pair_up<S: Simd>(simd: S, first: &[f32], second: &[f32], out: &mut [f32]) {
    let n = lanes::<S>();
    for ((first, second), out) in
        first.chunks_exact(n).zip(second.chunks_exact(n)).zip(out.chunks_exact_mut(n))
    {
        let low: Ints<S> = load(simd, first, 0).mul_add(FEATURE_ONE, ROUNDER).bitcast();
        let high: Ints<S> = load(simd, second, 0).mul_add(FEATURE_ONE, ROUNDER).bitcast();
        store(((low & 0xffff) | (high << 16)).bitcast::<Floats<S>>(), out, 0);
    }
}
