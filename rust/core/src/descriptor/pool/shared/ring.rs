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
    /// The vector at the place `at` in the slabs of the ring's `values`.
    ///
    /// # Safety
    /// `values` must hold the ring, and `at` must be the place of one of a slab's vectors.
    #[inline(always)]
    pub unsafe fn load(self, simd: S, values: &[f32], at: usize) -> Floats<S> {
        let [first, second] = self.slabs;
        // SAFETY: the caller's promise.
        unsafe {
            self.slide.apply(
                load_unchecked(simd, values, first + at),
                load_unchecked(simd, values, second + at),
            )
        }
    }
}
