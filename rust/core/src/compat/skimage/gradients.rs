//! The gradient of each pixel's strongest channel, from samples held in double precision.

use std::ops::Range;

use super::exact;
use crate::buffer::Buffer;
use crate::descriptor::vote::Vectors;
use crate::geometry::Size;
use crate::image::{Border, Samples};
use crate::simd::*;
use crate::vectorised;

/// Squared lengths within this share of each other may swap places in rounding.
const CLOSE: f32 = 1e-6;
/// Gradients whose components agree to within this share are as good as the same.
const SAME: f32 = 1e-5;
/// Below this squared length, `hypot` gives whole-number gradients of one length one result.
const SHORT: f32 = 1024.0;
/// A smaller difference is raised to this, so that it keeps its sign in single precision.
const TINY: f64 = 1e-18;

/// Samples at their face value, row after row, with any number of channels interleaved.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub samples: Samples<'a>,
    pub size: Size,
    pub channels: usize,
    /// Whether their square roots are taken first.
    pub root: bool,
}

impl Raw<'_> {
    /// Whether gradients are whole numbers, which single precision holds exactly.
    pub(super) fn is_whole(&self) -> bool {
        matches!(self.samples, Samples::U8(_) | Samples::U16(_)) && !self.root
    }

    fn is_single(&self) -> bool {
        matches!(self.samples, Samples::F32(_))
    }

    /// Writes one channel of row `y`, from column `x` on.
    #[inline(always)]
    fn read(&self, x: usize, y: usize, channel: usize, out: &mut [f64]) {
        let (step, start) = (self.channels, (y * self.size.width + x) * self.channels);
        let span = start..start + out.len() * step;
        match self.samples {
            Samples::U8(all) => widen(&all[span], step, channel, out),
            Samples::U16(all) => widen(&all[span], step, channel, out),
            Samples::F32(all) => widen(&all[span], step, channel, out),
            Samples::F64(all) => widen(&all[span], step, channel, out),
        }
        if self.root && self.is_single() {
            out.iter_mut().for_each(|value| *value = (*value as f32).sqrt().into());
        } else if self.root {
            out.iter_mut().for_each(|value| *value = value.sqrt());
        }
    }
}

/// The compiler vectorises the steps that it knows.
#[inline(always)]
fn widen<T: Copy + Into<f64>>(pixels: &[T], step: usize, channel: usize, out: &mut [f64]) {
    #[inline(always)]
    fn every<T: Copy + Into<f64>>(pixels: &[T], step: usize, channel: usize, out: &mut [f64]) {
        for (out, pixel) in out.iter_mut().zip(pixels.chunks_exact(step)) {
            *out = pixel[channel].into();
        }
    }
    match step {
        1 => every(pixels, 1, 0, out),
        3 => every(pixels, 3, channel.min(2), out),
        _ => every(pixels, step, channel, out),
    }
}

/// Three rows of samples. They are reflected at the image's edges, where gradients then are zero.
pub struct Neighbours<'a> {
    raw: Raw<'a>,
    columns: Range<isize>,
    /// As [row][channel][column], from one column before the first.
    ring: Buffer<f64>,
    pitch: usize,
    centre: Option<isize>,
    /// Where the rows above, at and below the centre start.
    starts: [usize; 3],
}

impl<'a> Neighbours<'a> {
    /// `columns` lie within the image.
    pub fn new(raw: Raw<'a>, columns: Range<isize>) -> Self {
        let pitch = pitch(columns.len());
        let (ring, starts) =
            (3 * raw.channels * pitch, [0, 1, 2].map(|n| n * raw.channels * pitch));
        Self { raw, columns, ring: Buffer::zeroed(ring), pitch, centre: None, starts }
    }

    pub fn centre_on(&mut self, y: isize) {
        let first = if self.centre == Some(y - 1) { y + 1 } else { y - 1 };
        for row in first..=y + 1 {
            self.starts.rotate_left(1);
            vectorised!(_simd => self.read_below(Border::Reflect.index(row, self.raw.size.height)));
        }
        self.centre = Some(y);
    }

    #[inline(always)]
    fn read_below(&mut self, y: usize) {
        let (raw, Range { start, end }) = (self.raw, self.columns.clone());
        let planes = self.ring[self.starts[2]..].chunks_exact_mut(self.pitch).take(raw.channels);
        for (channel, plane) in planes.enumerate() {
            let len = self.columns.len();
            for (x, span) in [(start - 1, 0..1), (start, 1..len + 1), (end, len + 1..len + 2)] {
                raw.read(Border::Reflect.index(x, raw.size.width), y, channel, &mut plane[span]);
            }
        }
    }

    /// For each pixel of a channel, the samples to its left and right, above it and below it.
    #[inline(always)]
    fn around(&self, channel: usize) -> [&[f64]; 4] {
        let [above, row, below] = self.starts.map(|start| start + channel * self.pitch);
        let (ring, len) = (&*self.ring, padded(self.columns.len()));
        [row, row + 2, above + 1, below + 1].map(|start| &ring[start..][..len])
    }

    /// The gradient at `x` as scikit-image computes it.
    pub fn exact(&self, x: usize) -> [f64; 2] {
        let single = self.raw.is_single();
        let gradient = |channel| {
            let [left, right, above, below] = self.around(channel).map(|samples| samples[x]);
            [right - left, below - above].map(|d| if single { (d as f32).into() } else { d })
        };
        exact::strongest((0..self.raw.channels).map(gradient), single)
    }

    #[inline(always)]
    fn differentiate(&self, channel: usize, out: &mut Vectors) {
        let [left, right, above, below] = self.around(channel);
        let may_underflow = matches!(self.raw.samples, Samples::F64(_));
        for (out, from, to) in [(&mut *out.x, left, right), (&mut *out.y, above, below)] {
            let pixels = out.iter_mut().zip(from.iter().zip(to));
            if may_underflow {
                for (out, (from, to)) in pixels {
                    let step = to - from;
                    *out = if step != 0.0 && step.abs() < TINY { TINY.copysign(step) } else { step }
                        as f32;
                }
            } else {
                for (out, (from, to)) in pixels {
                    *out = (to - from) as f32;
                }
            }
        }
    }

    /// Writes the centre row's gradients to `best`.
    pub fn strongest(&self, best: &mut Vectors, scratch: &mut Vectors) {
        vectorised!(simd => {
            self.differentiate(0, best);
            for channel in 1..self.raw.channels {
                self.differentiate(channel, scratch);
                self.keep_stronger(simd, best, scratch);
            }
        })
    }

    #[inline(always)]
    fn keep_stronger<S: Simd>(&self, simd: S, best: &mut Vectors, rival: &Vectors) {
        let (n, trusted) = (lanes::<S>(), if self.raw.is_whole() { SHORT } else { 0.0 });
        let bests = best.x.chunks_exact_mut(n).zip(best.y.chunks_exact_mut(n));
        let rivals = rival.x.chunks_exact(n).zip(rival.y.chunks_exact(n));
        for (group, ((out_x, out_y), (x, y))) in bests.zip(rivals).enumerate() {
            let (held_x, held_y) = (load(simd, out_x, 0), load(simd, out_y, 0));
            let (x, y) = (load(simd, x, 0), load(simd, y, 0));
            let (held, energy) = (held_x.mul_add(held_x, held_y * held_y), x.mul_add(x, y * y));
            // What is not a number wins, as it does in `argmax`.
            let wins = energy.simd_gt(held) | energy.is_nan();
            store(wins.select(x, held_x), out_x, 0);
            store(wins.select(y, held_y), out_y, 0);
            let close = (energy - held).abs().simd_lt(held * CLOSE) & held.simd_gt(trusted);
            let differs = (x - held_x).abs().simd_gt(held_x.abs() * SAME)
                | (y - held_y).abs().simd_gt(held_y.abs() * SAME);
            let mut doubtful = (close & differs).to_bitmask();
            while doubtful != 0 {
                let lane = doubtful.trailing_zeros() as usize;
                [out_x[lane], out_y[lane]] = self.exact(group * n + lane).map(|d| d as f32);
                doubtful &= doubtful - 1;
            }
        }
    }
}
