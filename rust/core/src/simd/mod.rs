//! Run-time choice of instruction set, and the vector types that kernels are written in.
//!
//! A kernel is one `#[inline(always)]` function, generic over `S: Simd`, entered through
//! [`vectorised!`](crate::vectorised). Whatever it calls must be inlined too, or that part is
//! compiled for the baseline.

mod level;
pub mod math;
pub mod shuffle;

pub use fearless_simd::prelude::*;
pub use level::{available_levels, level, level_name, set_level};

/// The most lanes of any instruction set. Rows padded to a multiple of it need no scalar tail.
pub const MAX_LANES: usize = 16;

#[cfg(not(feature = "wide-lanes"))]
mod native {
    pub type Floats<S> = <S as super::Simd>::f32s;
    pub type Ints<S> = <S as super::Simd>::i32s;
    pub type Shorts<S> = <S as super::Simd>::i16s;
}

#[cfg(feature = "wide-lanes")]
mod native {
    pub type Floats<S> = fearless_simd::f32x16<S>;
    pub type Ints<S> = fearless_simd::i32x16<S>;
    pub type Shorts<S> = fearless_simd::i16x32<S>;
}

pub use native::{Floats, Ints, Shorts};

/// Runs an expression compiled for the current instruction set: `vectorised!(simd => kernel(simd))`.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $kernel)
    };
}

/// Repeats a block with `$index` as each constant, for loops that the compiler would leave rolled.
#[macro_export]
macro_rules! unrolled {
    ($index:ident in [$($value:literal)+] $body:block) => {
        $({ let $index: usize = $value; $body })+
    };
}

/// `len` rounded up to whole vectors of any width.
pub const fn padded(len: usize) -> usize {
    len.next_multiple_of(MAX_LANES)
}

/// The distance between the planes of a row of `len` values: whole vectors, and a spare one for
/// loads that start part-way. An odd count of cache lines spreads the planes over the cache.
pub const fn pitch(len: usize) -> usize {
    ((len.div_ceil(MAX_LANES) + 1) | 1) * MAX_LANES
}

#[inline(always)]
pub const fn lanes<S: Simd>() -> usize {
    Floats::<S>::LEN
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::<S>::splat(simd, value)
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Floats<S> {
    Floats::<S>::from_slice(simd, &values[at..at + lanes::<S>()])
}

#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

/// A load for the few inner loops where bounds checks would outnumber the arithmetic.
///
/// # Safety
/// `at + V::LEN` must not exceed `values.len()`.
#[inline(always)]
pub unsafe fn load_unchecked<S: Simd, V: SimdBase<S>>(
    simd: S,
    values: &[V::Element],
    at: usize,
) -> V {
    // SAFETY: the caller's promise.
    V::from_slice(simd, unsafe { values.get_unchecked(at..at + V::LEN) })
}

/// The store to go with [`load_unchecked`].
///
/// # Safety
/// `at + V::LEN` must not exceed `values.len()`.
#[inline(always)]
pub unsafe fn store_unchecked<S: Simd, V: SimdBase<S>>(
    vector: V,
    values: &mut [V::Element],
    at: usize,
) {
    // SAFETY: the caller's promise.
    vector.store_slice(unsafe { values.get_unchecked_mut(at..at + V::LEN) });
}

/// The lanes that are set in a mask's bits, lowest first.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Calls `start`, then `finish`, at each vector of `len` values, with `start` one vector ahead.
///
/// The processor can look only so far along a long chain of dependent steps. Cut in two and
/// staggered, both halves always have work ready.
#[inline(always)]
pub fn staggered<S: Simd, State: ?Sized, T>(
    len: usize,
    state: &mut State,
    start: impl Fn(&State, usize) -> T,
    finish: impl Fn(&mut State, usize, T),
) {
    let Some(last) = (len / lanes::<S>()).checked_sub(1) else { return };
    let mut pending = start(state, 0);
    for at in (0..last).map(|index| index * lanes::<S>()) {
        let next = start(state, at + lanes::<S>());
        finish(state, at, std::mem::replace(&mut pending, next));
    }
    finish(state, last * lanes::<S>(), pending);
}
