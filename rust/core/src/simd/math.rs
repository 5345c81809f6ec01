//! Elementary functions on vectors, good to about one part in a million.

use std::f32::consts::{LN_2, LOG2_E, SQRT_2};

use super::*;

/// Adding this rounds a small float to a whole number, which is then its lowest bits. Adding twice
/// this rounds it to an even one.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// Evaluates a polynomial whose coefficients are given from the highest power down.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(simd: S, x: Floats<S>, terms: [f32; N]) -> Floats<S> {
    let mut sum = splat(simd, terms[0]);
    for &term in &terms[1..] {
        sum = sum.mul_add(x, term);
    }
    sum
}

/// eˣ, held between 2⁻¹⁰⁰ and 2¹⁰⁰ so that products with it stay clear of slow subnormals.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: Floats<S>) -> Floats<S> {
    let power = (x * LOG2_E).max(-100.0).min(100.0);
    let whole = (power + 127.5).to_int::<Ints<S>>();
    let rest = (power - (whole.to_float::<Floats<S>>() - 127.0)) * LN_2;
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    polynomial(simd, rest, taylor) * (whole << 23).bitcast::<Floats<S>>()
}

/// The natural logarithm of a positive number.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: Floats<S>) -> Floats<S> {
    let exponent = ((x * SQRT_2).bitcast::<Ints<S>>() >> 23) - 127;
    let mantissa = (x.bitcast::<Ints<S>>() - (exponent << 23)).bitcast::<Floats<S>>();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(simd, ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.to_float::<Floats<S>>().mul_add(LN_2, ratio * series)
}

/// The square roots of whole numbers below 256, to the last bit, in a row's `channel`.
///
/// The divider is slow. On AVX-512 all channels but the first leave it alone: there one Newton step
/// from the estimate, whose bits the instruction set fixes, rounds each of these roots correctly.
#[inline(always)]
pub fn byte_root<S: Simd>(_simd: S, x: Floats<S>, _channel: usize) -> Floats<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = _simd.level().as_avx512().filter(|_| _channel > 0) {
        use std::arch::x86_64::*;
        fearless_simd::kernel!(
            #[inline(always)]
            fn estimate(avx512: Avx512, x: __m512) -> [f32; 16] {
                bytemuck::cast(_mm512_rsqrt14_ps(x))
            }
        );
        let inverse = Floats::<S>::from_slice(_simd, &estimate(avx512, raw(x + 1e-30)));
        let root = x * inverse;
        return (-root).mul_add(root, x).mul_add(inverse * 0.5, root);
    }
    x.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectorised;

    #[test]
    fn roots_of_bytes_are_exact() {
        for x in (0..=255u8).map(f32::from) {
            assert_eq!(vectorised!(simd => byte_root(simd, splat(simd, x), 1)[0]), x.sqrt());
        }
    }

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for x in (-400..400).map(|n| n as f32 / 40.0) {
            let power = vectorised!(simd => exp(simd, splat(simd, x))[0]);
            let logarithm = vectorised!(simd => ln(simd, splat(simd, x.exp()))[0]);
            assert!((power / x.exp() - 1.0).abs() < 2e-6, "exp({x}) = {power}");
            assert!((logarithm - x).abs() < 2e-6, "ln(exp({x})) = {logarithm}");
        }
    }
}
