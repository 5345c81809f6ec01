//! A borrowed image of any sample type and strides.

use std::ops::Range;

use fearless_simd::{f32x8, i32x8, u8x16, u32x8};

use super::tone::{Colour, Gamma, Tone};
use crate::geometry::Size;
use crate::simd::*;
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
    /// `out` needs room for whole vectors of the image's own channels, even when the result is grey.
    pub fn read(&self, y: usize, columns: Range<usize>, tone: Tone, out: &mut [f32], pitch: usize) {
        let [row_step, step, channel_step] = self.strides;
        let first = self.origin as isize + y as isize * row_step + columns.start as isize * step;
        let (len, first) = (columns.len(), first as usize);
        let starts = [0, 1, 2].map(|channel| first.wrapping_add_signed(channel * channel_step));
        let starts = &starts[..self.channels];
        if let Samples::U8(all) = self.samples
            && let Some(bytes) = PackedRow::new(all, starts, step, len)
        {
            // The commonest compression is done on the way, where its slow roots hide the rest.
            let root = tone == Tone { colour: Colour::Rgb, gamma: Gamma::Sqrt };
            vectorised!(simd => match root {
             true => bytes.unpack::<_, true>(simd, out, pitch),
             false => bytes.unpack::<_, false>(simd, out, pitch),
            });
            if root {
                return;
            }
        } else {
            vectorised!(_simd => for (&start, out) in starts.iter().zip(out.chunks_mut(pitch)) {
                let out = &mut out[..len];
                match self.samples {
                    Samples::U8(all) => gather(all, start, step, out, |v| v as f32),
                    Samples::U16(all) => gather(all, start, step, out, |v| v as f32 / 257.0),
                    Samples::F32(all) => gather(all, start, step, out, |v| v * 255.0),
                    Samples::F64(all) => gather(all, start, step, out, |v| (v * 255.0) as f32),
                }
            });
        }
        tone.apply(out, self.channels, pitch, padded(len));
    }
}

/// A row of 8-bit colour pixels that lie side by side, with their channels in any order.
struct PackedRow<'a> {
    row: &'a [u8],
    step: usize,
    /// Where each channel lies in a pixel.
    offsets: [usize; 3],
    len: usize,
}

impl<'a> PackedRow<'a> {
    /// None for other layouts, and where whole loads would pass the end of the image.
    fn new(all: &'a [u8], starts: &[usize], step: isize, len: usize) -> Option<Self> {
        let starts = <[usize; 3]>::try_from(starts).ok().filter(|_| step == 3 || step == 4)?;
        let (first, step) = (starts.into_iter().min()?, step as usize);
        let offsets = starts.map(|start| start - first);
        let row = all.get(first..first + len.next_multiple_of(8) * step + 4)?;
        offsets.iter().all(|&offset| offset < step).then_some(Self { row, step, offsets, len })
    }

    #[inline(always)]
    fn unpack<S: Simd, const ROOT: bool>(&self, simd: S, out: &mut [f32], pitch: usize) {
        let (&Self { row, step, offsets, .. }, len) = (self, self.len.next_multiple_of(8));
        assert!(len * step + 4 <= row.len() && 3 <= step && 2 * pitch + len <= out.len());
        let pixels = u32x8::load_array(simd, [0, 1, 2, 3, 0, 1, 2, 3]) * step as u32;
        let [red, green, blue] = offsets;
        let picks = [pixels + red as u32, pixels + green as u32, pixels + blue as u32];
        for x in (0..len / 8).map(|group| 8 * group) {
            // SAFETY: by the assertion, the row holds 16 bytes from its last four pixels, and
            // `out` holds the last vector of the last channel.
            unsafe {
                let front: u8x16<S> = load_unchecked(simd, row, x * step);
                let back: u8x16<S> = load_unchecked(simd, row, (x + 4) * step);
                for (channel, picks) in picks.iter().enumerate() {
                    let picked = front.combine(back).swizzle_dyn_within_blocks(picks.to_bytes());
                    let values: f32x8<S> = (picked.bitcast::<i32x8<S>>() & 0xff).to_float();
                    store_unchecked(
                        if ROOT { values.sqrt() } else { values },
                        out,
                        channel * pitch + x,
                    );
                }
            }
        }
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
