//! Run-time choice of instruction set, and the vector types that kernels are written in.
//!
//! A kernel is one `#[inline(always)]` function, generic over `S: Simd`, entered through
//! [`vectorised!`](crate::vectorised). Whatever it calls must be inlined too, or that part is
//! compiled for the baseline.

mod level;
mod macros;
pub mod math;
mod memory;
pub mod shuffle;

pub use fearless_simd::prelude::*;
pub use level::{available_levels, level, level_name, set_level, shuffles_bytes};
pub use memory::*;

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
