//! Run-time choice of instruction set, and the vector types that kernels are written in.
//!
//! A kernel is one `#[inline(always)]` function, generic over `S: Simd`, entered through
//! [`vectorised!`](crate::vectorised). Whatever it calls must be inlined too, or that part is
//! compiled for the baseline.

mod level;
pub mod math;
pub mod shuffle;

use std::ops::Range;

pub use fearless_simd::prelude::*;
pub use level::{available_levels, level, level_name, set_level, shuffles_bytes};

use crate::geometry::Size;

/// The most lanes of any instruction set. Rows padded to a multiple of it need no scalar tail.
pub const MAX_LANES: usize = 16;

#[cfg(not(feature = "wide-lanes"))]
mod native {
    pub type Floats<S> = <S as super::Simd>::f32s;
    pub type Ints<S> = <S as super::Simd>::i32s;
    pub type Shorts<S> = <S as super::Simd>::i16s;
    pub type Octets<S> = <S as super::Simd>::u8s;
}

#[cfg(feature = "wide-lanes")]
mod native {
    pub type Floats<S> = fearless_simd::f32x16<S>;
    pub type Ints<S> = fearless_simd::i32x16<S>;
    pub type Shorts<S> = fearless_simd::i16x32<S>;
    pub type Octets<S> = fearless_simd::u8x64<S>;
}

pub use native::{Floats, Ints, Octets, Shorts};

/// Runs an expression compiled for the current instruction set: `vectorised!(simd => kernel(simd))`.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $kernel)
    };
    ($level:expr, $simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($level, $simd => $kernel)
    };
}

/// Runs an expression as a function of its own, compiled for the instruction set of a token.
#[macro_export]
macro_rules! compiled {
    ($simd:expr => $kernel:expr) => {
        $crate::simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $kernel,
        )
    };
}

/// Repeats a block with `$index` as each constant, for loops that the compiler would leave rolled.
#[macro_export]
macro_rules! unrolled {
    ($index:ident in [$($value:literal)+] $body:block) => {
        $({ let $index: usize = $value; $body })+
    };
}

/// Runs a block with a constant that equals `$value`, which must be one of those listed.
#[macro_export]
macro_rules! with_constant {
    ($constant:ident in [$($each:literal)+] = $value:expr => $body:expr) => {
        match $value {
            $($each => { const $constant: usize = $each; $body })+
            other => unreachable!("{other} is not listed"),
        }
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

/// How many vectors the processor's registers hold.
#[inline(always)]
pub fn registers<S: Simd>(_: S) -> usize {
    if cfg!(target_arch = "aarch64") || S::f32s::LEN == 16 { 32 } else { 16 }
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

/// `sum + a × b` in the lanes of `mask`, and `sum` in the others.
#[inline(always)]
pub fn mul_add_where<S: Simd>(
    mask: <Floats<S> as SimdBase<S>>::Mask,
    a: Floats<S>,
    b: f32,
    sum: Floats<S>,
) -> Floats<S> {
    // Only AVX-512 can mask the multiply-add itself.
    match S::f32s::LEN {
        16 => mask.select(a.mul_add(b, sum), sum),
        _ => (a.bitcast::<Ints<S>>() & mask.to_vector()).bitcast::<Floats<S>>().mul_add(b, sum),
    }
}

/// Vectors that follow each other.
#[inline(always)]
pub fn load_all<S: Simd, const N: usize>(simd: S, values: &[f32], at: usize) -> [Floats<S>; N] {
    let (values, mut vectors) = (&values[at..at + N * lanes::<S>()], [splat(simd, 0.0); N]);
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = load(simd, values, index * lanes::<S>());
    }
    vectors
}

#[inline(always)]
pub fn store_all<S: Simd, V: SimdBase<S>, const N: usize>(
    vectors: [V; N],
    values: &mut [V::Element],
    at: usize,
) {
    let values = &mut values[at..at + N * V::LEN];
    for (index, &vector) in vectors.iter().enumerate() {
        store(vector, values, index * V::LEN);
    }
}

/// Copies `size.height` lines of `size.width` values, in whole vectors. Each side has its own pitch.
#[inline(always)]
pub fn copy_lines<S: Simd>(
    simd: S,
    size: Size,
    (from, pitch): (&[f32], usize),
    (to, to_pitch): (&mut [f32], usize),
) {
    let reach = |pitch: usize| {
        size.height.saturating_sub(1) * pitch + size.width.next_multiple_of(lanes::<S>())
    };
    assert!(reach(pitch) <= from.len() && reach(to_pitch) <= to.len());
    for x in (0..size.width).step_by(lanes::<S>()) {
        for line in 0..size.height {
            // SAFETY: the assertion covers the last vector of the last line on both sides.
            unsafe {
                let vector: Floats<S> = load_unchecked(simd, from, line * pitch + x);
                store_unchecked(vector, to, line * to_pitch + x);
            }
        }
    }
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

/// A vector as the instruction set's own type, which must be of its size.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn raw<S: Simd, V: SimdBase<S, Element: bytemuck::Pod>, T: bytemuck::Pod>(vector: V) -> T {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(vector.as_slice()))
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

/// Asks for the cache line of a value that will soon be read. `at` may lie anywhere.
#[inline(always)]
pub fn prefetch<T>(values: &[T], at: isize) {
    let _address = values.as_ptr().wrapping_offset(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which reads nothing and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// [`prefetch`] for each cache line of a range.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T], range: Range<usize>) {
    let mut at = range.start;
    while at < range.end {
        prefetch(values, at as isize);
        at += 64 / size_of::<T>();
    }
}
