//! Block normalisation (thesis 4.3.4).

use fearless_simd::{f32x8, f32x16};
use serde::Deserialize;

use super::{Descriptor, FeatureRows, Layout, Region};
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::vectorised;

/// One step of a normalisation. L2-Hys is an L2 step with a clip, then one without.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Norm {
    /// v / (‖v‖₁ + `epsilon`), then the square root of its magnitude if `root`.
    L1 { epsilon: f32, root: bool },
    /// v / (√(‖v‖₂² + `epsilon`²) + `offset`), limited to at most `clip`.
    L2 { epsilon: f32, offset: f32, clip: Option<f32> },
}

pub struct Normalised {
    pub inner: Box<dyn Descriptor>,
    pub steps: Vec<Norm>,
}

impl Descriptor for Normalised {
    fn layout(&self) -> Layout {
        self.inner.layout()
    }

    fn tones(&self) -> Vec<Tone> {
        self.inner.tones()
    }

    fn is_normalised(&self) -> bool {
        !self.steps.is_empty()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        Box::new(NormalisedRows {
            inner: self.inner.open(source, region),
            steps: &self.steps,
            region,
        })
    }
}

struct NormalisedRows<'a> {
    inner: Box<dyn FeatureRows + 'a>,
    steps: &'a [Norm],
    region: Region,
}

impl FeatureRows for NormalisedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        self.inner.next(out);
        let (blocks, pitch) = (self.region.grid.width, self.region.pitch());
        for step in self.steps {
            // Sixteen lanes keep more sums in flight, unless half of them would be empty.
            vectorised!(simd => match blocks {
                ..=8 => step.apply::<_, f32x8<_>>(simd, out, blocks, pitch),
                _ => step.apply::<_, f32x16<_>>(simd, out, blocks, pitch),
            });
        }
    }
}

impl Norm {
    #[inline(always)]
    fn apply<S: Simd, V: SimdFloat<S, Element = f32>>(
        self,
        simd: S,
        row: &mut [f32],
        blocks: usize,
        pitch: usize,
    ) {
        let load = |plane: &[f32], x: usize| V::from_slice(simd, &plane[x..x + V::LEN]);
        for x in (0..blocks).step_by(V::LEN) {
            // Two sums, swapped at every feature, halve the chain of dependent additions.
            let mut sums = [V::splat(simd, 0.0); 2];
            for plane in row.chunks_exact(pitch) {
                let value = load(plane, x);
                sums = match self {
                    Self::L1 { .. } => [sums[1], sums[0] + value.abs()],
                    Self::L2 { .. } => [sums[1], value.mul_add(value, sums[0])],
                };
            }
            let scale = self.scale(sums[0] + sums[1]);
            for plane in row.chunks_exact_mut(pitch) {
                store(self.shape(load(plane, x) * scale), plane, x);
            }
        }
    }

    /// The factor for values whose magnitudes (L1) or squares (L2) sum to `energy`.
    #[inline(always)]
    pub(super) fn scale<S: Simd, V: SimdFloat<S, Element = f32>>(self, energy: V) -> V {
        let norm = match self {
            Self::L1 { epsilon, .. } => energy + epsilon,
            Self::L2 { epsilon, offset, .. } => (energy + epsilon * epsilon).sqrt() + offset,
        };
        norm.max(1e-30).recip()
    }

    /// The root or the clip of a scaled value.
    #[inline(always)]
    pub(super) fn shape<S: Simd, V: SimdFloat<S, Element = f32>>(self, value: V) -> V {
        match self {
            Self::L1 { root: true, .. } => value.abs().sqrt().copysign(value),
            Self::L2 { clip: Some(clip), .. } => value.min(clip),
            _ => value,
        }
    }
}
