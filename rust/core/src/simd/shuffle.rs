//! Rearrangements of eight lanes, which every instruction set can do with a few fixed shuffles.

use fearless_simd::f32x8;

use super::*;

/// Picks lanes of `a` (0 to 7) and `b` (8 to 15). With constant picks it compiles to one shuffle.
#[inline(always)]
pub fn pick<S: Simd>(a: f32x8<S>, b: f32x8<S>, picks: [usize; 8]) -> f32x8<S> {
    f32x8::from_fn(
        a.simd,
        #[inline(always)]
        |lane| if picks[lane] < 8 { a[picks[lane]] } else { b[picks[lane] - 8] },
    )
}

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d, e, f, g, h]: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    const FRONT: [usize; 8] = [0, 1, 2, 3, 8, 9, 10, 11];
    const BACK: [usize; 8] = [4, 5, 6, 7, 12, 13, 14, 15];
    let [a, b, c, d] = transpose_halves(a, b, c, d);
    let [e, f, g, h] = transpose_halves(e, f, g, h);
    [
        pick(a, e, FRONT),
        pick(b, f, FRONT),
        pick(c, g, FRONT),
        pick(d, h, FRONT),
        pick(a, e, BACK),
        pick(b, f, BACK),
        pick(c, g, BACK),
        pick(d, h, BACK),
    ]
}

/// Transposes the two 4×4 squares that lie side by side in four vectors.
#[inline(always)]
fn transpose_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>, c: f32x8<S>, d: f32x8<S>) -> [f32x8<S>; 4] {
    const LOW: [usize; 8] = [0, 8, 1, 9, 4, 12, 5, 13];
    const HIGH: [usize; 8] = [2, 10, 3, 11, 6, 14, 7, 15];
    let (ac0, ac1, bd0, bd1) =
        (pick(a, c, LOW), pick(a, c, HIGH), pick(b, d, LOW), pick(b, d, HIGH));
    [pick(ac0, bd0, LOW), pick(ac0, bd0, HIGH), pick(ac1, bd1, LOW), pick(ac1, bd1, HIGH)]
}
