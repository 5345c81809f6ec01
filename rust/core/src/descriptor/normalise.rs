//! Block normalisation (thesis 4.3.4).

use serde::Deserialize;

use super::{Descriptor, FeatureRows, Layout, Region};
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{unrolled, vectorised};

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
        vectorised!(simd => for step in self.steps {
            step.apply(simd, out, blocks, pitch);
        });
    }
}

impl Norm {
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, row: &mut [f32], blocks: usize, pitch: usize) {
        // Each arm is compiled with its kind of step as a constant.
        match self {
            step @ Self::L1 { .. } => step.apply_as_is(simd, row, blocks, pitch),
            step @ Self::L2 { clip: None, .. } => step.apply_as_is(simd, row, blocks, pitch),
            step @ Self::L2 { clip: Some(_), .. } => step.apply_as_is(simd, row, blocks, pitch),
        }
    }

    #[inline(always)]
    fn apply_as_is<S: Simd>(self, simd: S, row: &mut [f32], blocks: usize, pitch: usize) {
        let features = row.len() / pitch;
        assert!(padded(blocks) <= pitch);
        for x in (0..blocks).step_by(lanes::<S>()) {
            // Four sums shorten the chain of dependent additions.
            let mut sums = [splat(simd, 0.0); 4];
            in_fours(
                features,
                #[inline(always)]
                |feature, place| {
                    // SAFETY: by the assertion, each feature's plane holds a vector at `x`.
                    let value: Floats<S> =
                        unsafe { load_unchecked(simd, row, feature * pitch + x) };
                    sums[place] = match self {
                        Self::L1 { .. } => sums[place] + value.abs(),
                        Self::L2 { .. } => value.mul_add(value, sums[place]),
                    };
                },
            );
            let scale = self.scale((sums[0] + sums[1]) + (sums[2] + sums[3]));
            // SAFETY: as above.
            in_fours(
                features,
                #[inline(always)]
                |feature, _| unsafe {
                    let value: Floats<S> = load_unchecked(simd, row, feature * pitch + x);
                    store_unchecked(self.shape(value * scale), row, feature * pitch + x);
                },
            );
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

/// Visits each number below `count`, with its place in a group of four that is unrolled.
#[inline(always)]
fn in_fours(count: usize, mut visit: impl FnMut(usize, usize)) {
    for group in 0..count / 4 {
        unrolled!(place in [0 1 2 3] { visit(4 * group + place, place) });
    }
    for index in count / 4 * 4..count {
        visit(index, 0);
    }
}
