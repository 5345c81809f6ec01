//! Rearrangements of eight lanes.

use fearless_simd::{f32x4, f32x8};

use super::*;

/// Each half of `vector`, filled with its own lane `lane`.
#[inline(always)]
pub fn spread_within_halves<S: Simd>(vector: f32x8<S>, lane: usize) -> f32x8<S> {
    f32x8::from_fn(
        vector.simd,
        #[inline(always)]
        |index| vector[index / 4 * 4 + lane],
    )
}

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d, e, f, g, h]: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    let [a, b, c, d] = transpose_halves(a, b, c, d);
    let [e, f, g, h] = transpose_halves(e, f, g, h);
    let ((a, e), (b, f)) = (zip_halves(a, e), zip_halves(b, f));
    let ((c, g), (d, h)) = (zip_halves(c, g), zip_halves(d, h));
    [a, b, c, d, e, f, g, h]
}

/// Transposes the two 4×4 squares that lie side by side in four vectors.
#[inline(always)]
fn transpose_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>, c: f32x8<S>, d: f32x8<S>) -> [f32x8<S>; 4] {
    let ((ac0, ac1), (bd0, bd1)) = (zip_within_halves(a, c), zip_within_halves(b, d));
    let ((a, b), (c, d)) = (zip_within_halves(ac0, bd0), zip_within_halves(ac1, bd1));
    [a, b, c, d]
}

#[inline(always)]
fn zip_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    let ((a0, a1), (b0, b1)) = (a.split(), b.split());
    (a0.combine(b0), a1.combine(b1))
}

#[inline(always)]
fn zip_within_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn unpack(avx2: Avx2, a: [f32; 8], b: [f32; 8]) -> [[f32; 8]; 2] {
                use std::arch::x86_64::{_mm256_unpackhi_ps, _mm256_unpacklo_ps};
                let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
                bytemuck::cast([_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)])
            }
        );
        let [low, high] = unpack(avx2, *a, *b);
        return (low.simd_into(a.simd), high.simd_into(a.simd));
    }
    let ((a0, a1), (b0, b1)) = (a.split(), b.split());
    let ((low0, high0), (low1, high1)) = (f32x4::interleave(a0, b0), f32x4::interleave(a1, b1));
    (low0.combine(low1), high0.combine(high1))
}
