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
    /// Where each pair's bytes lie among the eight pixels loaded for it, or, where each pair is
    /// loaded alone, its index.
    picks: [u32; 8],
}

pub struct Resampler<'a, Down> {
    octave: &'a Octave,
    groups: Vec<Group>,
    /// How many outputs one load of eight pixels serves: 4 down to half size, 2 down to a sixth.
    run: usize,
    /// The first pixel of each such load.
    starts: Vec<[u32; 4]>,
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
        let near = |run: &[u32]| run.iter().all(|index| index - least(run) < 7);
        let serves = |run: &usize| groups.iter().all(|group| group.picks.chunks(*run).all(near));
        let run = [4, 2].into_iter().find(serves).unwrap_or(1);
        let starts = groups.iter_mut().map(|group| group.share_loads(run)).collect();
        Self { octave, groups, run, starts, pitch, down }
    }

    /// [`Rows::read`], with a last step that then overlaps the rest of the work.
    pub fn read_with(&self, y: isize, out: &mut [f32], finish: impl Finish) {
        let Self { octave, ref groups, run, ref starts, pitch, ref down } = *self;
        Blend { octave, groups, starts, pitch, tap: down(y) }.write(run, out, finish);
    }
}

/// What happens to resampled pixels before they are stored.
pub trait Finish: Copy {
    fn apply<S: Simd>(self, pixels: f32x8<S>) -> f32x8<S>;
}

impl Finish for () {
    #[inline(always)]
    fn apply<S: Simd>(self, pixels: f32x8<S>) -> f32x8<S> {
        pixels
    }
}

fn least(indices: &[u32]) -> u32 {
    indices.iter().copied().fold(u32::MAX, u32::min)
}

impl Group {
    /// Turns indices into byte shuffles, and gives the start of each run's load.
    fn share_loads(&mut self, run: usize) -> [u32; 4] {
        let mut starts = [0; 4];
        if run > 1 {
            for (picks, start) in self.picks.chunks_mut(run).zip(&mut starts) {
                *start = least(picks);
                for pick in picks {
                    *pick = (0x0302_0100 + 0x0202_0202 * (*pick - *start)).to_le();
                }
            }
        }
        starts
    }
}

impl<Down: Fn(isize) -> Tap> Rows for Resampler<'_, Down> {
    fn channels(&self) -> usize {
        self.octave.channels
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.read_with(y, out, ());
    }
}

/// One row's work.
#[derive(Clone, Copy)]
struct Blend<'a> {
    octave: &'a Octave,
    groups: &'a [Group],
    starts: &'a [[u32; 4]],
    pitch: usize,
    tap: Tap,
}

impl Blend<'_> {
    fn write(self, run: usize, out: &mut [f32], finish: impl Finish) {
        vectorised!(simd => match (self.octave.channels, run) {
            (1, 4) => self.blend::<_, 1, 4>(simd, out, finish),
            (1, 2) => self.blend::<_, 1, 2>(simd, out, finish),
            (1, _) => self.blend::<_, 1, 1>(simd, out, finish),
            (_, 4) => self.blend::<_, 3, 4>(simd, out, finish),
            (_, 2) => self.blend::<_, 3, 2>(simd, out, finish),
            (_, _) => self.blend::<_, 3, 1>(simd, out, finish),
        })
    }

    #[inline(always)]
    fn blend<S: Simd, const CHANNELS: usize, const RUN: usize>(
        self,
        simd: S,
        out: &mut [f32],
        finish: impl Finish,
    ) {
        let Self { octave, groups, starts, pitch, tap } = self;
        let below = (tap.index + 1).min(octave.size.height - 1);
        let tops: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(tap.index, channel));
        let bottoms: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(below, channel));
        let unit = octave.unit / ONE;
        assert!((CHANNELS - 1) * pitch + 8 * groups.len() <= out.len());
        // Each group is finished while the next is blended: as one long chain they would stall.
        let mut pending = [f32x8::splat(simd, 0.0); CHANNELS];
        for (index, (&group, &starts)) in groups.iter().zip(starts).enumerate() {
            for channel in 0..CHANNELS {
                let top = blend_across::<S, RUN>(simd, tops[channel], &group, starts);
                let bottom = blend_across::<S, RUN>(simd, bottoms[channel], &group, starts);
                // As a step from the top row, so that flat areas stay exactly flat.
                let (top, step): (f32x8<S>, f32x8<S>) = (top.to_float(), (bottom - top).to_float());
                let blended = step.mul_add(tap.fraction * unit, top * unit);
                let before = finish.apply(std::mem::replace(&mut pending[channel], blended));
                // SAFETY: the assertion above covers the last group of the last channel.
                unsafe {
                    store_unchecked(before, out, channel * pitch + 8 * index.saturating_sub(1))
                };
            }
        }
        for (channel, last) in pending.into_iter().enumerate() {
            store(finish.apply(last), out, channel * pitch + 8 * groups.len().saturating_sub(1));
        }
    }
}

#[inline(always)]
fn blend_across<S: Simd, const RUN: usize>(
    simd: S,
    row: &[i16],
    group: &Group,
    starts: [u32; 4],
) -> i32x8<S> {
    let pairs = match RUN {
        4 => shuffled(simd, row, group, [starts[0], starts[1]]),
        2 => {
            let is_first = i16x16::from_fn(simd, |lane| lane as i16 % 8).simd_lt(4);
            let first = shuffled(simd, row, group, [starts[0], starts[2]]);
            is_first.select(first, shuffled(simd, row, group, [starts[1], starts[3]]))
        }
        _ => {
            let mut pairs = [0; 16];
            for (pair, &index) in pairs.chunks_exact_mut(2).zip(&group.picks) {
                pair.copy_from_slice(&row[index as usize..][..2]);
            }
            i16x16::load_array(simd, pairs)
        }
    };
    pairs.pairwise_dot_product(group.weights)
}

#[inline(always)]
fn shuffled<S: Simd>(simd: S, row: &[i16], group: &Group, [front, back]: [u32; 2]) -> i16x16<S> {
    // SAFETY: `new` keeps starts within the octave's width, and its rows have 16 spare pixels.
    let (front, back): (i16x8<S>, i16x8<S>) = unsafe {
        (load_unchecked(simd, row, front as usize), load_unchecked(simd, row, back as usize))
    };
    let picks = u8x32::load_array(simd, bytemuck::cast(group.picks));
    front.combine(back).swizzle_dyn_within_blocks(picks)
}
