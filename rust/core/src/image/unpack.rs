//! An image's samples as planar rows of floats.

use std::ops::Range;

use super::{Gamma, Image, Samples, Tone, rows_at_once};
use crate::simd::math::byte_root;
use crate::simd::shuffle::from_blocks;
use crate::simd::*;
use crate::{vectorised, with_constant};

impl Image<'_> {
    /// Writes part of each of `rows` to `out`, one channel every `pitch` floats, white being
    /// [`Tone::white`].
    ///
    /// Each row needs room for whole vectors of the image's own channels, even in a grey tone.
    pub fn read(
        &self,
        rows: impl Iterator<Item = usize>,
        columns: Range<usize>,
        tone: Tone,
        out: &mut [f32],
        pitch: usize,
    ) {
        let first = self.origin as isize + columns.start as isize * self.strides[1];
        let starts = rows.map(|y| (first + y as isize * self.strides[0]) as usize);
        let rows = starts.zip(out.chunks_mut(self.channels * pitch));
        let part = Part { image: self, len: columns.len(), tone, pitch };
        let Some(packed) = Packed::new(part).filter(|_| shuffles_bytes(level())) else {
            return rows.for_each(|(start, out)| part.convert(start, out));
        };
        // The commonest compression is done on the way, where its slow roots hide the rest.
        let root = tone.keeps(self.channels) && tone.gamma == Gamma::Sqrt;
        with_constant!(CHANNELS in [1 3] = self.channels => match root {
            true => vectorised!(simd => packed.unpack::<_, CHANNELS, true>(simd, rows)),
            false => vectorised!(simd => packed.unpack::<_, CHANNELS, false>(simd, rows)),
        })
    }
}

/// What to read from each row: `len` pixels, into planes that are `pitch` apart.
#[derive(Clone, Copy)]
struct Part<'a> {
    image: &'a Image<'a>,
    len: usize,
    tone: Tone,
    pitch: usize,
}

impl Part<'_> {
    /// Reads a row of any layout from the sample at `start`.
    #[inline(never)]
    fn convert(self, start: usize, out: &mut [f32]) {
        let (&Image { samples, channels, strides: [_, step, channel_step], .. }, len) =
            (self.image, self.len);
        let planes = out.chunks_mut(self.pitch).take(channels).map(|plane| &mut plane[..len]);
        vectorised!(_simd => for (channel, out) in planes.enumerate() {
            let start = start.wrapping_add_signed(channel as isize * channel_step);
            match samples {
                Samples::U8(all) => gather(all, start, step, out, |v| v as f32),
                Samples::U16(all) => gather(all, start, step, out, |v| v as f32 / 257.0),
                Samples::F32(all) => gather(all, start, step, out, |v| v * 255.0),
                Samples::F64(all) => gather(all, start, step, out, |v| (v * 255.0) as f32),
            }
        });
        self.tone.apply(out, channels, self.pitch, padded(len));
    }
}

/// Rows of 8-bit pixels that lie side by side, with their channels in any order.
#[derive(Clone, Copy)]
struct Packed<'a> {
    part: Part<'a>,
    bytes: &'a [u8],
    step: usize,
    /// Where each channel lies in a pixel.
    offsets: [usize; 3],
}

impl<'a> Packed<'a> {
    /// None for other layouts.
    #[inline]
    fn new(part: Part<'a>) -> Option<Self> {
        let &Image {
            samples: Samples::U8(bytes),
            channels,
            strides: [_, step @ 1..=4, channel_step],
            ..
        } = part.image
        else {
            return None;
        };
        let offsets = match (channels, channel_step) {
            (1, _) if step == 1 => [0; 3],
            (3, 1) if step >= 3 => [0, 1, 2],
            (3, -1) if step >= 3 => [2, 1, 0],
            _ => return None,
        };
        Some(Self { part, bytes, step: step as usize, offsets })
    }

    #[inline(always)]
    fn unpack<'b, S: Simd, const CHANNELS: usize, const ROOT: bool>(
        self,
        simd: S,
        rows: impl Iterator<Item = (usize, &'b mut [f32])>,
    ) {
        let Self { part: part @ Part { tone, pitch, .. }, step, offsets, .. } = self;
        let len = part.len.next_multiple_of(lanes::<S>());
        let is_done = ROOT || tone.keeps(CHANNELS) && tone.gamma == Gamma::None;
        let ahead = 2 * rows_at_once(CHANNELS * len) as isize * part.image.strides[0];
        let pixels = Ints::<S>::from_fn(
            simd,
            #[inline(always)]
            |lane| if CHANNELS == 1 { lane as i32 } else { lane as i32 % 4 },
        ) * step as i32;
        for (start, out) in rows {
            let Some(row) = self.bytes[start - offsets[0]..].get(..len * step + 12) else {
                // Whole loads would pass the end of the image.
                part.convert(start, out);
                continue;
            };
            assert!((CHANNELS - 1) * pitch + len <= out.len());
            for x in (0..len / lanes::<S>()).map(|index| index * lanes::<S>()) {
                prefetch(row, ahead + (x * step) as isize);
                // SAFETY: the row holds 16 bytes from its last four pixels, and by the assertion
                // `out` holds the last vector of the last channel.
                unsafe {
                    let bytes: Octets<S> = match CHANNELS == 1 {
                        true => Octets::<S>::block_splat(load_unchecked(simd, row, x)),
                        false => from_blocks(
                            simd,
                            #[inline(always)]
                            |block| load_unchecked(simd, row, (x + 4 * block) * step),
                        ),
                    };
                    for (channel, &offset) in offsets[..CHANNELS].iter().enumerate() {
                        let picked =
                            bytes.swizzle_dyn_within_blocks((pixels + offset as i32).to_bytes());
                        let values: Floats<S> = (picked.bitcast::<Ints<S>>() & 0xff).to_float();
                        let values = if ROOT { byte_root(simd, values, channel) } else { values };
                        store_unchecked(values, out, channel * pitch + x);
                    }
                }
            }
            if !is_done {
                tone.apply(out, CHANNELS, pitch, padded(len));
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
