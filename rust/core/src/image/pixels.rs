//! A borrowed image of any sample type and strides.

use std::ops::Range;

use super::tone::{Colour, Tone};
use crate::geometry::Size;
use crate::simd::padded;
use crate::{Result, ensure, vectorised};

/// Integers run from zero to their largest value, and floats from 0 to 1.
#[derive(Clone, Copy)]
pub enum Samples<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// A grey or RGB image. An alpha channel is left out.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    samples: Samples<'a>,
    size: Size,
    channels: usize,
    /// The index of the top left pixel's first channel.
    origin: usize,
    /// Steps between rows, columns and channels, in samples.
    strides: [isize; 3],
}

impl<'a> Image<'a> {
    /// `shape` and `strides` are by row, column and channel.
    pub fn strided(
        samples: Samples<'a>,
        origin: usize,
        [height, width, channels]: [usize; 3],
        strides: [isize; 3],
    ) -> Result<Self> {
        ensure!((1..=4).contains(&channels), "an image has 1 to 4 channels, not {channels}");
        let channels = if channels < 3 { 1 } else { 3 };
        Ok(Self { samples, size: Size::new(width, height), channels, origin, strides })
    }

    /// An image stored row after row, with its channels interleaved.
    pub fn packed(samples: Samples<'a>, size: Size, channels: usize) -> Result<Self> {
        let strides = [(size.width * channels) as isize, channels as isize, 1];
        Self::strided(samples, 0, [size.height, size.width, channels], strides)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// How many channels [`Image::read`] gives: 1 or 3.
    pub fn channels(&self, tone: Tone) -> usize {
        if tone.colour == Colour::Grey { 1 } else { self.channels }
    }

    /// Writes part of row `y` to `out`, one channel every `pitch` floats, white being
    /// [`Tone::white`].
    ///
    /// `out` needs room for three channels of whole vectors, even when the result has one.
    pub fn read(&self, y: usize, columns: Range<usize>, tone: Tone, out: &mut [f32], pitch: usize) {
        let [row_step, step, channel_step] = self.strides;
        let first = self.origin as isize + y as isize * row_step + columns.start as isize * step;
        for channel in 0..self.channels {
            let start = (first + channel as isize * channel_step) as usize;
            let out = &mut out[channel * pitch..][..columns.len()];
            vectorised!(_simd => match self.samples {
                Samples::U8(all) => gather(all, start, step, out, |v| v as f32),
                Samples::U16(all) => gather(all, start, step, out, |v| v as f32 / 257.0),
                Samples::F32(all) => gather(all, start, step, out, |v| v * 255.0),
                Samples::F64(all) => gather(all, start, step, out, |v| (v * 255.0) as f32),
            });
        }
        tone.apply(out, self.channels, pitch, padded(columns.len()));
    }
}

/// Converts every `step`th sample. The compiler vectorises the steps that it knows.
#[inline(always)]
fn gather<T: Copy>(
    all: &[T],
    start: usize,
    step: isize,
    out: &mut [f32],
    to_float: impl Fn(T) -> f32,
) {
    match step {
        1 => gather_every::<T, 1>(&all[start..], out, to_float),
        3 => gather_every::<T, 3>(&all[start..], out, to_float),
        4 => gather_every::<T, 4>(&all[start..], out, to_float),
        _ => {
            for (x, out) in out.iter_mut().enumerate() {
                *out = to_float(all[start.wrapping_add_signed(x as isize * step)]);
            }
        }
    }
}

#[inline(always)]
fn gather_every<T: Copy, const STEP: usize>(
    all: &[T],
    out: &mut [f32],
    to_float: impl Fn(T) -> f32,
) {
    let (pixels, last) = all.as_chunks::<STEP>();
    for (out, pixel) in out.iter_mut().zip(pixels) {
        *out = to_float(pixel[0]);
    }
    // The image's last pixel ends before a whole step does.
    if let Some(out) = out.get_mut(pixels.len()) {
        *out = to_float(last[0]);
    }
}
