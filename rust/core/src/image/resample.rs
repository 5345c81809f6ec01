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
#[repr(C, align(64))]
struct Group {
    weights: [i16; 16],
    /// If compact, where each pair's bytes lie among the eight pixels loaded for its half of the
    /// group. Otherwise each pair's index.
    picks: [u32; 8],
}

pub struct Resampler<'a, Down> {
    octave: &'a Octave,
    groups: Vec<Group>,
    /// The first of those eight pixels for each half. Empty unless the groups are compact: unless
    /// every four outputs draw on eight neighbouring pixels, as they do down to half size.
    starts: Vec<[u32; 2]>,
    pitch: usize,
    down: Down,
}

impl<'a, Down: Fn(isize) -> Tap> Resampler<'a, Down> {
    /// `across` has a tap for each column of the output, and `down` gives each row's.
    pub fn new(octave: &'a Octave, across: impl ExactSizeIterator<Item = Tap>, down: Down) -> Self {
        let (pitch, last) = (pitch(across.len()), octave.size.width - 1);
        let mut groups = Vec::with_capacity(across.len().div_ceil(8));
        let (mut across, mut tap) = (across, Tap::default());
        while across.len() > 0 {
            let mut group = Group { weights: [0; 16], picks: [0; 8] };
            for (index, weights) in group.picks.iter_mut().zip(group.weights.as_chunks_mut().0) {
                tap = across.next().unwrap_or(tap);
                let share = (tap.fraction * ONE + 0.5) as i16;
                (*index, *weights) = (tap.index.min(last) as u32, [ONE as i16 - share, share]);
            }
            groups.push(group);
        }
        let starts = compact(&mut groups);
        Self { octave, groups, starts, pitch, down }
    }
}

/// Turns indices into byte shuffles and gives their starts, if every group allows it.
fn compact(groups: &mut [Group]) -> Vec<[u32; 2]> {
    let start = |half: &[u32]| half.iter().copied().fold(u32::MAX, u32::min);
    let near = |half: &[u32]| half.iter().copied().fold(0, u32::max) - start(half) < 7;
    if !groups.iter().all(|group| near(&group.picks[..4]) && near(&group.picks[4..])) {
        return Vec::new();
    }
    let shuffle = |Group { picks, .. }: &mut Group| {
        let starts = [start(&picks[..4]), start(&picks[4..])];
        for (lane, pick) in picks.iter_mut().enumerate() {
            *pick = (0x0302_0100 + 0x0202_0202 * (*pick - starts[lane / 4])).to_le();
        }
        starts
    };
    groups.iter_mut().map(shuffle).collect()
}

impl<Down: Fn(isize) -> Tap> Rows for Resampler<'_, Down> {
    fn channels(&self) -> usize {
        self.octave.channels
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let Self { octave, groups, starts, pitch, down } = self;
        Blend { octave, groups, starts, pitch: *pitch, tap: down(y) }.write(out);
    }
}

/// One row's work.
#[derive(Clone, Copy)]
struct Blend<'a> {
    octave: &'a Octave,
    groups: &'a [Group],
    starts: &'a [[u32; 2]],
    pitch: usize,
    tap: Tap,
}

impl Blend<'_> {
    fn write(self, out: &mut [f32]) {
        vectorised!(simd => match (self.octave.channels, self.starts.is_empty()) {
            (1, false) => self.blend::<_, 1, true>(simd, out),
            (1, true) => self.blend::<_, 1, false>(simd, out),
            (_, false) => self.blend::<_, 3, true>(simd, out),
            (_, true) => self.blend::<_, 3, false>(simd, out),
        })
    }

    #[inline(always)]
    fn blend<S: Simd, const CHANNELS: usize, const COMPACT: bool>(self, simd: S, out: &mut [f32]) {
        let Self { octave, groups, starts, pitch, tap } = self;
        let below = (tap.index + 1).min(octave.size.height - 1);
        let tops: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(tap.index, channel));
        let bottoms: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(below, channel));
        let unit = octave.unit / ONE;
        assert!((CHANNELS - 1) * pitch + 8 * groups.len() <= out.len());
        let starts = if COMPACT { &starts[..groups.len()] } else { starts };
        for (index, &group) in groups.iter().enumerate() {
            let (group, starts) = (&group, COMPACT.then(|| starts[index]));
            for channel in 0..CHANNELS {
                let top = blend_across(simd, tops[channel], group, starts);
                let bottom = blend_across(simd, bottoms[channel], group, starts);
                // As a step from the top row, so that flat areas stay exactly flat.
                let (top, step): (f32x8<S>, f32x8<S>) = (top.to_float(), (bottom - top).to_float());
                let blended = step.mul_add(tap.fraction * unit, top * unit);
                // SAFETY: the assertion above covers the last group of the last channel.
                unsafe { store_unchecked(blended, out, channel * pitch + 8 * index) };
            }
        }
    }
}

#[inline(always)]
fn blend_across<S: Simd>(
    simd: S,
    row: &[i16],
    group: &Group,
    starts: Option<[u32; 2]>,
) -> i32x8<S> {
    let pairs = if let Some([front, back]) = starts {
        // SAFETY: `new` keeps starts within the octave's width, and its rows have 16 spare pixels.
        let (front, back): (i16x8<S>, i16x8<S>) = unsafe {
            (load_unchecked(simd, row, front as usize), load_unchecked(simd, row, back as usize))
        };
        front
            .combine(back)
            .swizzle_dyn_within_blocks(u8x32::load_array(simd, bytemuck::cast(group.picks)))
    } else {
        let mut pairs = [0; 16];
        for (pair, &index) in pairs.chunks_exact_mut(2).zip(&group.picks) {
            pair.copy_from_slice(&row[index as usize..][..2]);
        }
        i16x16::load_array(simd, pairs)
    };
    pairs.pairwise_dot_product(group.weights)
}
