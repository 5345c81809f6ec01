//! Bilinear resampling of an octave, one row at a time.

use fearless_simd::Level;

use super::{Octave, Rows};
use crate::buffer::Buffer;
use crate::simd::shuffle::from_blocks;
use crate::simd::*;
use crate::{vectorised, with_constant};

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

pub struct Resampler<'a, Down> {
    across: Across<'a>,
    down: Down,
}

/// How output pixels are drawn from a row: a pair of pixels and of weights for each.
struct Across<'a> {
    octave: &'a Octave,
    /// The instruction set that `run` suits.
    level: Level,
    /// How many outputs one load serves: 16 or 4 down to half size, 2 down to a sixth.
    run: usize,
    /// The first pixel of each such load.
    starts: Vec<u32>,
    /// Where each pair's bytes lie among the pixels loaded for it.
    picks: Buffer<i32>,
    weights: Buffer<i16>,
    pitch: usize,
}

impl<'a, Down: Fn(isize) -> Tap> Resampler<'a, Down> {
    /// `across` has a tap for each column of the output, and `down` gives each row's.
    pub fn new(octave: &'a Octave, across: impl ExactSizeIterator<Item = Tap>, down: Down) -> Self {
        Self { across: Across::new(octave, across), down }
    }

    /// [`Rows::read`], with a last step that then overlaps the rest of the work.
    pub fn read_with(&self, y: isize, out: &mut [f32], finish: impl Finish) {
        self.across.write((self.down)(y), out, finish);
    }
}

impl<Down: Fn(isize) -> Tap> Rows for Resampler<'_, Down> {
    fn channels(&self) -> usize {
        self.across.octave.channels
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.read_with(y, out, ());
    }
}

/// What happens to resampled pixels before they are stored.
pub trait Finish: Copy {
    fn apply<S: Simd>(self, simd: S, pixels: Floats<S>, channel: usize) -> Floats<S>;
}

impl Finish for () {
    #[inline(always)]
    fn apply<S: Simd>(self, _: S, pixels: Floats<S>, _: usize) -> Floats<S> {
        pixels
    }
}

/// The pixels in one load for a `run` of outputs.
const fn loaded(run: usize) -> usize {
    match run {
        1 => 2,
        2 | 4 => 8,
        _ => 32,
    }
}

impl<'a> Across<'a> {
    fn new(octave: &'a Octave, mut taps: impl ExactSizeIterator<Item = Tap>) -> Self {
        let (width, last, level) = (taps.len(), octave.size.width - 1, level());
        let mut picks = Buffer::<i32>::zeroed(padded(width));
        let (mut weights, mut tap) = (Buffer::zeroed(2 * padded(width)), Tap::default());
        for (index, weights) in picks.iter_mut().zip(weights.as_chunks_mut().0) {
            tap = taps.next().unwrap_or(tap);
            let share = (tap.fraction * ONE + 0.5) as i16;
            (*index, *weights) = (tap.index.min(last) as i32, [ONE as i16 - share, share]);
        }
        let least = |indices: &[i32]| indices.iter().copied().fold(i32::MAX, i32::min);
        let serves = |&run: &usize| {
            picks.chunks(run).all(|indices| {
                let end = least(indices) + loaded(run) as i32;
                indices.iter().all(|index| index + 1 < end)
            })
        };
        let whole = vectorised!(level, simd => longest_run(simd));
        let run =
            [whole, 4, 2].into_iter().find(serves).filter(|_| shuffles_bytes(level)).unwrap_or(1);
        let starts = picks.chunks_mut(run).map(|picks| {
            let start = least(picks).min((pitch(last + 1) - loaded(run)) as i32);
            for pick in picks {
                *pick = (0x0302_0100 + 0x0202_0202 * (*pick - start)).to_le();
            }
            start as u32
        });
        Self { octave, level, run, starts: starts.collect(), picks, weights, pitch: pitch(width) }
    }

    fn write(&self, tap: Tap, out: &mut [f32], finish: impl Finish) {
        with_constant!(CHANNELS in [1 3] = self.octave.channels => {
            with_constant!(RUN in [1 2 4 16] = self.run => {
                vectorised!(self.level, simd => {
                    self.blend::<_, CHANNELS, RUN>(simd, tap, out, finish)
                })
            })
        })
    }

    #[inline(always)]
    fn blend<S: Simd, const CHANNELS: usize, const RUN: usize>(
        &self,
        simd: S,
        tap: Tap,
        out: &mut [f32],
        finish: impl Finish,
    ) {
        let (octave, pitch, n) = (self.octave, self.pitch, lanes::<S>());
        let below = (tap.index + 1).min(octave.size.height - 1);
        let tops: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(tap.index, channel));
        let bottoms: [_; CHANNELS] = std::array::from_fn(|channel| octave.row(below, channel));
        let (unit, row_len) = (octave.unit / ONE, (CHANNELS * tops[0].len()) as isize);
        assert!(RUN <= n && (CHANNELS - 1) * pitch + self.picks.len() <= out.len());
        let pairs = self.picks.chunks_exact(n).zip(self.weights.chunks_exact(2 * n));
        // Each vector is finished while the next is blended: as one long chain they would stall.
        let (mut pending, mut pending_at) = ([splat(simd, 0.0); CHANNELS], 0);
        for (index, ((picks, weights), starts)) in
            pairs.zip(self.starts.chunks_exact(n / RUN)).enumerate()
        {
            let (picks, weights) =
                (Ints::<S>::from_slice(simd, picks), Shorts::<S>::from_slice(simd, weights));
            for channel in 0..CHANNELS {
                // The octave seldom fits the second cache.
                prefetch(bottoms[channel], 2 * row_len + starts[0] as isize);
                prefetch(bottoms[channel], 3 * row_len + starts[0] as isize);
                let top = pick::<S, RUN>(simd, tops[channel], starts, picks)
                    .pairwise_dot_product(weights);
                let bottom = pick::<S, RUN>(simd, bottoms[channel], starts, picks)
                    .pairwise_dot_product(weights);
                // As a step from the top row, so that flat areas stay exactly flat.
                let (top, step): (Floats<S>, Floats<S>) =
                    (top.to_float(), (bottom - top).to_float());
                let blended = step.mul_add(tap.fraction * unit, top * unit);
                let before =
                    finish.apply(simd, std::mem::replace(&mut pending[channel], blended), channel);
                // SAFETY: the assertion above covers the last vector of the last channel.
                unsafe { store_unchecked(before, out, channel * pitch + pending_at) };
            }
            pending_at = index * n;
        }
        for (channel, last) in pending.into_iter().enumerate() {
            store(finish.apply(simd, last, channel), out, channel * pitch + pending_at);
        }
    }
}

/// The longest run whose pixels one shuffle can pick.
#[inline(always)]
fn longest_run<S: Simd>(_: S) -> usize {
    if lanes::<S>() == 16 { 16 } else { 4 }
}

/// The pair of pixels for each of a vector of outputs.
#[inline(always)]
fn pick<S: Simd, const RUN: usize>(
    simd: S,
    row: &[i16],
    starts: &[u32],
    picks: Ints<S>,
) -> Shorts<S> {
    // SAFETY: `Across::new` keeps each load within the pitch of the octave's rows.
    unsafe {
        match RUN {
            16 => load_unchecked::<S, Shorts<S>>(simd, row, starts[0] as usize)
                .swizzle_dyn(picks.to_bytes()),
            4 => pick_in_blocks(simd, row, starts, 1, picks),
            2 => {
                let is_first = Shorts::<S>::from_fn(
                    simd,
                    #[inline(always)]
                    |lane| lane as i16 % 8,
                )
                .simd_lt(4);
                let first = pick_in_blocks(simd, row, starts, 2, picks);
                is_first.select(first, pick_in_blocks(simd, row, &starts[1..], 2, picks))
            }
            _ => {
                let mut pairs = Shorts::<S>::splat(simd, 0);
                for (pair, &start) in pairs.as_mut_slice().chunks_exact_mut(2).zip(starts) {
                    pair.copy_from_slice(&row[start as usize..][..2]);
                }
                pairs
            }
        }
    }
}

/// Each block of four outputs picks from the eight pixels at every `step`th of `starts`.
///
/// # Safety
/// `row` must hold eight pixels from each of `starts`.
#[inline(always)]
unsafe fn pick_in_blocks<S: Simd>(
    simd: S,
    row: &[i16],
    starts: &[u32],
    step: usize,
    picks: Ints<S>,
) -> Shorts<S> {
    // SAFETY: the caller's promise.
    let pixels: Shorts<S> = from_blocks(
        simd,
        #[inline(always)]
        |block| unsafe { load_unchecked(simd, row, starts[block * step] as usize) },
    );
    pixels.swizzle_dyn_within_blocks(picks.to_bytes())
}
