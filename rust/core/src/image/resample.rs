//! Bilinear resampling of an octave, one row at a time.

use fearless_simd::{f32x8, i16x8, i16x16, i32x8, u8x32};

use super::{Octave, Rows};
use crate::simd::*;
use crate::vectorised;

/// A weight of one, in fixed point.
const ONE: f32 = 16384.0;

/// A place between pixel `index` and the next, which has the share `fraction`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tap {
    pub index: usize,
    pub fraction: f32,
}

impl Tap {
    /// The tap at `position`, counted between the centres of a line of `len` pixels.
    #[inline]
    pub fn at(position: f64, len: usize) -> Self {
        let position = position.max(0.0).min((len - 1) as f64);
        let index = position as i32;
        Self { index: index as usize, fraction: (position - index as f64) as f32 }
    }
}

/// How eight output pixels are drawn from a row: a pair of pixels and of weights for each.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Group {
    weights: [i16; 16],
    /// Where each pair's bytes lie among the eight pixels loaded for its half of the group.
    bytes: [u8; 32],
    /// The first of those eight pixels.
    starts: [u32; 2],
    indices: [u32; 8],
}

pub struct Resampler<'a, Down> {
    octave: &'a Octave,
    groups: Vec<Group>,
    /// Whether every four outputs draw on eight neighbouring pixels, as they do up to half size.
    compact: bool,
    pitch: usize,
    down: Down,
}

impl<'a, Down: Fn(isize) -> Tap> Resampler<'a, Down> {
    /// `across` has a tap for each column of the output, and `down` gives each row's.
    pub fn new(octave: &'a Octave, across: impl ExactSizeIterator<Item = Tap>, down: Down) -> Self {
        let (pitch, last) = (pitch(across.len()), octave.size.width - 1);
        let mut groups = Vec::with_capacity(across.len().div_ceil(8));
        let (mut across, mut tap, mut compact) = (across, Tap::default(), true);
        while across.len() > 0 {
            let mut group =
                Group { weights: [0; 16], bytes: [0; 32], starts: [0; 2], indices: [0; 8] };
            for (index, weights) in group.indices.iter_mut().zip(group.weights.as_chunks_mut().0) {
                tap = across.next().unwrap_or(tap);
                let share = (tap.fraction * ONE + 0.5) as i16;
                (*index, *weights) = (tap.index.min(last) as u32, [ONE as i16 - share, share]);
            }
            for (half, indices) in group.indices.as_chunks::<4>().0.iter().enumerate() {
                let start = indices.iter().copied().fold(u32::MAX, u32::min);
                group.starts[half] = start;
                for (index, bytes) in indices.iter().zip(group.bytes[16 * half..].as_chunks_mut().0)
                {
                    compact &= index - start < 7;
                    *bytes = (0x0302_0100 + 0x0202_0202 * (index - start).min(6)).to_le_bytes();
                }
            }
            groups.push(group);
        }
        Self { octave, groups, compact, pitch, down }
    }
}

impl<Down: Fn(isize) -> Tap> Rows for Resampler<'_, Down> {
    fn channels(&self) -> usize {
        self.octave.channels
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        resample_row(self.octave, &self.groups, self.compact, (self.down)(y), out, self.pitch);
    }
}

fn resample_row(
    octave: &Octave,
    groups: &[Group],
    compact: bool,
    tap: Tap,
    out: &mut [f32],
    pitch: usize,
) {
    let below = (tap.index + 1).min(octave.size.height - 1);
    let shares = [1.0, tap.fraction].map(|share| share * (octave.unit / ONE));
    vectorised!(simd => for channel in 0..octave.channels {
        let rows = [octave.row(tap.index, channel), octave.row(below, channel)];
        let out = &mut out[channel * pitch..][..8 * groups.len()];
        if compact {
            blend::<_, true>(simd, rows, shares, groups, out)
        } else {
            blend::<_, false>(simd, rows, shares, groups, out)
        }
    });
}

#[inline(always)]
fn blend<S: Simd, const COMPACT: bool>(
    simd: S,
    [top, bottom]: [&[i16]; 2],
    [unit, share]: [f32; 2],
    groups: &[Group],
    out: &mut [f32],
) {
    for (group, out) in groups.iter().zip(out.chunks_exact_mut(8)) {
        let top = blend_across::<S, COMPACT>(simd, top, group);
        let bottom = blend_across::<S, COMPACT>(simd, bottom, group);
        // As a step from the top row, so that flat areas stay exactly flat.
        let (top, step): (f32x8<S>, f32x8<S>) = (top.to_float(), (bottom - top).to_float());
        step.mul_add(share, top * unit).store_slice(out);
    }
}

#[inline(always)]
fn blend_across<S: Simd, const COMPACT: bool>(simd: S, row: &[i16], group: &Group) -> i32x8<S> {
    let pairs = if COMPACT {
        // SAFETY: `new` keeps starts within the octave's width, and its rows have 16 spare pixels.
        let (front, back): (i16x8<S>, i16x8<S>) = unsafe {
            let [front, back] = group.starts;
            (load_unchecked(simd, row, front as usize), load_unchecked(simd, row, back as usize))
        };
        front.combine(back).swizzle_dyn_within_blocks(u8x32::load_array(simd, group.bytes))
    } else {
        let mut pairs = [0; 16];
        for (pair, &index) in pairs.chunks_exact_mut(2).zip(&group.indices) {
            pair.copy_from_slice(&row[index as usize..][..2]);
        }
        i16x16::load_array(simd, pairs)
    };
    pairs.pairwise_dot_product(group.weights)
}
