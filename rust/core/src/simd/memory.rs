//! Loads, stores and prefetches.

use std::ops::Range;

use super::*;
use crate::buffer::CACHE_LINE;
use crate::geometry::Size;

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Floats<S> {
    Floats::<S>::from_slice(simd, &values[at..at + lanes::<S>()])
}

#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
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

/// Copies a rectangle in whole vectors. Each side has its own pitch.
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
        at += CACHE_LINE / size_of::<T>();
    }
}
