//! The values of the last band's worth of runs.

use crate::simd::shuffle::Slide;
use crate::simd::*;

/// Where the slabs of values lie that the latest runs wrote, one slab each.
#[derive(Clone, Copy)]
pub struct Ring {
    slabs: usize,
    slab_len: usize,
}

/// A vector of tiles, which may straddle two runs.
#[derive(Clone, Copy)]
pub struct Straddle<S: Simd> {
    slabs: [usize; 2],
    slide: Slide<S>,
}

impl Ring {
    /// It holds `vectors` for the latest run, and for the `tiles` before it.
    pub fn new<S: Simd>(vectors: usize, tiles: usize) -> Self {
        Self { slabs: tiles.div_ceil(lanes::<S>()) + 1, slab_len: vectors * lanes::<S>() }
    }

    pub fn len(self) -> usize {
        self.slabs * self.slab_len
    }

    pub fn slab(self, run: usize) -> usize {
        run % self.slabs * self.slab_len
    }

    /// The tiles from `back` before `tile`. Those before the first hold zeros.
    #[inline(always)]
    pub fn straddle<S: Simd>(self, simd: S, tile: usize, back: usize) -> Straddle<S> {
        let tile = tile + self.slabs * lanes::<S>() - back;
        let run = tile / lanes::<S>();
        Straddle {
            slabs: [self.slab(run), self.slab(run + 1)],
            slide: Slide::by(simd, tile % lanes::<S>()),
        }
    }
}

impl<S: Simd> Straddle<S> {
    /// `N` vectors, from the place `at` in each slab of the ring's `values`.
    #[inline(always)]
    pub fn load<const N: usize>(self, simd: S, values: &[f32], at: usize) -> [Floats<S>; N] {
        let mut vectors: [_; N] = load_all(simd, values, self.slabs[0] + at);
        let later: [_; N] = load_all(simd, values, self.slabs[1] + at);
        for (vector, later) in vectors.iter_mut().zip(later) {
            *vector = self.slide.apply(*vector, later);
        }
        vectors
    }
}
