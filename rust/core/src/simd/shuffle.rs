//! Rearrangements of lanes.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;
use fearless_simd::f32x4;

use super::*;

/// The last lane of `before`, then all but the last of `vector`.
#[inline(always)]
pub fn follow<S: Simd, V: SimdBase<S>>(before: V, vector: V) -> V {
    match V::LEN {
        4 => before.slide::<3>(vector),
        8 => before.slide::<7>(vector),
        _ => before.slide::<15>(vector),
    }
}

/// All but the first lane of `vector`, then the first of `after`.
#[inline(always)]
pub fn precede<S: Simd, V: SimdBase<S>>(vector: V, after: V) -> V {
    vector.slide::<1>(after)
}

/// Takes a vector from two that follow each other, at a distance known only at run time.
#[derive(Clone, Copy)]
pub struct Slide<S: Simd> {
    distance: usize,
    /// Each lane's place in the two vectors, by lane and by byte.
    lanes: Ints<S>,
    bytes: Ints<S>,
}

impl<S: Simd> Slide<S> {
    #[inline(always)]
    pub fn by(simd: S, distance: usize) -> Self {
        let lanes = Ints::<S>::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as i32,
        ) + distance as i32;
        Self { distance, lanes, bytes: lanes * 0x0404_0404 + 0x0302_0100 }
    }

    #[inline(always)]
    pub fn apply(self, first: Floats<S>, second: Floats<S>) -> Floats<S> {
        #[cfg(target_arch = "x86_64")]
        if let (8, Some(avx2)) = (lanes::<S>(), first.token().level().as_avx2()) {
            fearless_simd::kernel!(
                #[inline(always)]
                fn slide(avx2: Avx2, first: __m256, second: __m256, lanes: __m256i) -> [f32; 8] {
                    // No lane is wanted from both vectors, so they can be merged first.
                    let own = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
                    let early = _mm256_cmpgt_epi32(
                        _mm256_broadcastd_epi32(_mm256_castsi256_si128(lanes)),
                        own,
                    );
                    cast(_mm256_permutevar8x32_ps(
                        _mm256_blendv_ps(first, second, _mm256_castsi256_ps(early)),
                        lanes,
                    ))
                }
            );
            let slid = slide(avx2, raw(first), raw(second), raw(self.lanes));
            return Floats::<S>::from_slice(first.token(), &slid);
        }
        match (lanes::<S>(), self.distance) {
            (4, 0) => first,
            (4, 1) => first.slide::<1>(second),
            (4, 2) => first.slide::<2>(second),
            (4, _) => first.slide::<3>(second),
            _ => first.concat_swizzle_dyn(second, self.bytes.to_bytes()),
        }
    }
}

/// A vector made of the 128-bit blocks that `block` gives by their numbers.
#[inline(always)]
pub fn from_blocks<S: Simd, V: SimdBase<S>>(simd: S, block: impl Fn(usize) -> V::Block) -> V {
    let mut vector = V::block_splat(block(0));
    crate::unrolled!(index in [1 2 3] {
        if index * V::Block::LEN < V::LEN {
            let lanes = ((1 << V::Block::LEN) - 1) << (index * V::Block::LEN);
            let mask = V::Mask::from_bitmask(simd, lanes);
            vector = mask.select(V::block_splat(block(index)), vector);
        }
    });
    vector
}

/// The first four columns of a table with a row for each lane. Rows are `pitch` apart.
#[inline(always)]
pub fn load_columns<S: Simd>(simd: S, table: &[f32], pitch: usize) -> [Floats<S>; 4] {
    assert!((lanes::<S>() - 1) * pitch + 4 <= table.len());
    let mut rows = [splat(simd, 0.0); 4];
    for (row, vector) in rows.iter_mut().enumerate() {
        // SAFETY: the assertion covers the last row.
        *vector = from_blocks(
            simd,
            #[inline(always)]
            |block| unsafe { load_unchecked(simd, table, (4 * block + row) * pitch) },
        );
    }
    transpose_blocks(rows)
}

/// The reverse of [`load_columns`], for the first `rows` lanes.
#[inline(always)]
pub fn store_columns<S: Simd, T: From<f32>>(
    columns: [Floats<S>; 4],
    rows: usize,
    table: &mut [T],
    pitch: usize,
) {
    assert!(rows > 0 && (rows - 1) * pitch + 4 <= table.len());
    let vectors = transpose_blocks(columns);
    crate::unrolled!(row in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
        if row < lanes::<S>().min(rows) {
            let four = &vectors[row % 4].as_slice()[row / 4 * 4..][..4];
            // SAFETY: the assertion covers the last row.
            let out = unsafe { table.get_unchecked_mut(row * pitch..row * pitch + 4) };
            out.iter_mut().zip(four).for_each(|(out, &value)| *out = value.into());
        }
    });
}

/// Transposes each of the 4×4 squares that lie side by side in four vectors.
#[inline(always)]
fn transpose_blocks<S: Simd, V: SimdBase<S, Element = f32>>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let ((ac0, ac1), (bd0, bd1)) = (zip_within_blocks(a, c), zip_within_blocks(b, d));
    let ((a, b), (c, d)) = (zip_within_blocks(ac0, bd0), zip_within_blocks(ac1, bd1));
    [a, b, c, d]
}

/// Interleaves the low halves, and the high halves, of each block of four lanes.
#[inline(always)]
fn zip_within_blocks<S: Simd, V: SimdBase<S, Element = f32>>(a: V, b: V) -> (V, V) {
    let simd = a.token();
    #[cfg(target_arch = "x86_64")]
    {
        fearless_simd::kernel!(
            #[inline(always)]
            fn sixteen(avx512: Avx512, a: __m512, b: __m512) -> [[f32; 16]; 2] {
                cast([_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)])
            }
        );
        fearless_simd::kernel!(
            #[inline(always)]
            fn eight(avx2: Avx2, a: __m256, b: __m256) -> [[f32; 8]; 2] {
                cast([_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)])
            }
        );
        if let (16, Some(avx512)) = (V::LEN, simd.level().as_avx512()) {
            let [low, high] = sixteen(avx512, raw(a), raw(b));
            return (V::from_slice(simd, &low), V::from_slice(simd, &high));
        }
        if let (8, Some(avx2)) = (V::LEN, simd.level().as_avx2()) {
            let [low, high] = eight(avx2, raw(a), raw(b));
            return (V::from_slice(simd, &low), V::from_slice(simd, &high));
        }
    }
    let (mut low, mut high) = (a, b);
    for at in (0..V::LEN).step_by(4) {
        let a = f32x4::from_slice(simd, &a.as_slice()[at..at + 4]);
        let zipped = a.interleave(f32x4::from_slice(simd, &b.as_slice()[at..at + 4]));
        store(zipped.0, low.as_mut_slice(), at);
        store(zipped.1, high.as_mut_slice(), at);
    }
    (low, high)
}
