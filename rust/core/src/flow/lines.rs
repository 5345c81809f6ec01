//! A *line* is one channel of one row, between margins that let vectors read past its ends.

use crate::simd::*;

/// Floats before each row's first pixel, and at least as many after its last.
pub const MARGIN: usize = MAX_LANES;

#[inline(always)]
pub const fn line_len(width: usize) -> usize {
    padded(width) + 2 * MARGIN
}

/// The first `N` of some lines.
#[inline(always)]
pub fn split_lines<const N: usize>(mut all: &mut [f32], width: usize) -> [&mut [f32]; N] {
    let mut lines = [(); N].map(|()| <&mut [f32]>::default());
    for line in &mut lines {
        (*line, all) = all.split_at_mut(line_len(width));
    }
    lines
}

#[inline(always)]
pub fn extend_edges(line: &mut [f32], width: usize) {
    set_margins(line, width, line[MARGIN], line[MARGIN + width - 1]);
}

#[inline(always)]
pub fn set_margins(line: &mut [f32], width: usize, left: f32, right: f32) {
    line[..MARGIN].fill(left);
    line[MARGIN + width..][..MARGIN].fill(right);
    line[MARGIN + padded(width)..][..MARGIN].fill(right);
}

/// The first column of each vector of a row.
#[inline(always)]
pub fn columns<S: Simd>(width: usize) -> impl Iterator<Item = usize> {
    (0..width.div_ceil(lanes::<S>())).map(|vector| vector * lanes::<S>())
}

/// The pixels of a line from column `x + dx`. All offsets from one `x` share a bounds check.
#[inline(always)]
pub fn near<S: Simd>(simd: S, line: &[f32], x: usize, dx: isize) -> Floats<S> {
    load(simd, &line[x..x + 2 * MARGIN + lanes::<S>()], MARGIN.wrapping_add_signed(dx))
}

#[inline(always)]
pub fn get<S: Simd>(simd: S, line: &[f32], x: usize) -> Floats<S> {
    near(simd, line, x, 0)
}

#[inline(always)]
pub fn put<S: Simd>(pixels: Floats<S>, line: &mut [f32], x: usize) {
    store(pixels, &mut line[x..x + 2 * MARGIN + lanes::<S>()], MARGIN);
}
