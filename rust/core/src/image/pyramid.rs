//! An image and its repeated halvings, from which any scale is one bilinear step away.

use std::ops::Range;

use super::{Image, MAX_CHANNELS, Resampler, Rows, Samples, Source, Tap, Tone};
use crate::buffer::Buffer;
use crate::geometry::{Rect, Size};
use crate::simd::*;
use crate::{Job, Result, ensure, vectorised};

/// White in fixed point: 8-bit pixels are exact, and there is room for signed channels.
const WHITE: f32 = 255.0 * 64.0;
/// Every row takes 64 bytes or more, so a tall, thin image is far larger here than its pixels are.
const MAX_SIDE: usize = 1_000_000;
/// Rows converted by one task.
const STRIP: usize = 64;

/// Planar fixed-point pixels, as [row][channel][column].
pub struct Octave {
    samples: Buffer<i16>,
    pub size: Size,
    pub channels: usize,
    /// The value of one fixed-point step.
    pub unit: f32,
}

impl Octave {
    pub fn new(job: &Job, image: Image, tone: Tone) -> Result<Self> {
        let size = image.size();
        ensure!(size.area() > 0, "the image is empty: {size}");
        ensure!(
            size.width.max(size.height) <= MAX_SIDE,
            "a {size} image is over the limit of {MAX_SIDE} pixels a side"
        );
        let pitch = pitch(size.width);
        Self::fill(job, size, image.channels(tone), tone.white() / WHITE, |rows, out| {
            let mut floats = Buffer::zeroed(MAX_CHANNELS * pitch);
            for (y, out) in rows.zip(out.chunks_mut(image.channels(tone) * pitch)) {
                image.read(y..y + 1, 0..size.width, tone, &mut floats, pitch);
                for (floats, out) in floats.chunks(pitch).zip(out.chunks_mut(pitch)) {
                    vectorised!(simd => to_fixed(simd, floats, WHITE / tone.white(), out));
                    out[size.width] = out[size.width - 1];
                }
            }
        })
    }

    /// The means of 2×2 squares. An odd last row or column is paired with itself.
    fn halved(&self, job: &Job) -> Result<Self> {
        let size = Size::new(self.size.width.div_ceil(2), self.size.height.div_ceil(2));
        Self::fill(job, size, self.channels, self.unit, |rows, out| {
            let planes = rows.flat_map(|y| (0..self.channels).map(move |channel| (y, channel)));
            for ((y, channel), out) in planes.zip(out.chunks_mut(pitch(size.width))) {
                let top = self.row(2 * y, channel);
                let bottom = self.row((2 * y + 1).min(self.size.height - 1), channel);
                vectorised!(simd => halve(simd, top, bottom, out));
                out[size.width] = out[size.width - 1];
            }
        })
    }

    fn fill(
        job: &Job,
        size: Size,
        channels: usize,
        unit: f32,
        write: impl Fn(Range<usize>, &mut [i16]) + Sync,
    ) -> Result<Self> {
        let row_len = channels * pitch(size.width);
        let mut samples = Buffer::zeroed(size.height * row_len);
        job.for_each(samples.chunks_mut(STRIP * row_len).enumerate(), |(strip, out)| {
            write(strip * STRIP..strip * STRIP + out.len() / row_len, out)
        })?;
        Ok(Self { samples, size, channels, unit })
    }

    /// A row, followed by a copy of its last pixel and spare room.
    #[inline(always)]
    pub(super) fn row(&self, y: usize, channel: usize) -> &[i16] {
        let pitch = pitch(self.size.width);
        &self.samples[(y * self.channels + channel) * pitch..][..pitch]
    }
}

#[inline(always)]
fn to_fixed<S: Simd>(simd: S, floats: &[f32], scale: f32, out: &mut [i16]) {
    use fearless_simd::{f32x16, i32x16};
    for (floats, out) in floats.chunks_exact(16).zip(out.chunks_exact_mut(16)) {
        // Lifted above zero, where truncating rounds down.
        let lifted = f32x16::from_slice(simd, floats).mul_add(scale, 32768.5);
        let (low, high) = (lifted.to_int::<i32x16<S>>() - 32768).split();
        low.saturating_narrow(high).store_slice(out);
    }
}

#[inline(always)]
fn halve<S: Simd>(simd: S, top: &[i16], bottom: &[i16], out: &mut [i16]) {
    use fearless_simd::i16x32;
    let pairs = top.chunks_exact(32).zip(bottom.chunks_exact(32));
    for ((top, bottom), out) in pairs.zip(out.chunks_exact_mut(16)) {
        let top = i16x32::from_slice(simd, top).pairwise_widening_add();
        let bottom = i16x32::from_slice(simd, bottom).pairwise_widening_add();
        let (low, high) = ((top + bottom + 2) >> 2).split();
        low.saturating_narrow(high).store_slice(out);
    }
}

/// The octaves of one image, in each tone that its descriptors need.
pub struct Pyramid {
    size: Size,
    tones: Vec<(Tone, Vec<Octave>)>,
}

impl Pyramid {
    pub fn new(job: &Job, image: Image, tones: impl IntoIterator<Item = Tone>) -> Result<Self> {
        let mut pyramid = Self { size: image.size(), tones: Vec::new() };
        // An empty image has no levels to scan, but views of it must still be valid.
        let black = Image::packed(Samples::U8(&[0]), Size::new(1, 1), 1)?;
        let image = if image.size().area() == 0 { black } else { image };
        for tone in tones {
            if pyramid.octaves(tone).is_none() {
                let mut octaves = vec![Octave::new(job, image, tone)?];
                while let Some(last) = octaves.last().filter(|last| last.size.area() > 1) {
                    octaves.push(last.halved(job)?);
                }
                pyramid.tones.push((tone, octaves));
            }
        }
        Ok(pyramid)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Fails unless views can be opened in all of `tones`.
    pub fn require(&self, tones: &[Tone]) -> Result<()> {
        let held = tones.iter().all(|&tone| self.octaves(tone).is_some());
        ensure!(held, "the pyramid was not built for this descriptor");
        Ok(())
    }

    fn octaves(&self, tone: Tone) -> Option<&[Octave]> {
        self.tones.iter().find(|(held, _)| *held == tone).map(|(_, octaves)| &octaves[..])
    }

    /// The image shrunk by `scale`.
    pub fn level(&self, scale: f64) -> View<'_> {
        View { pyramid: self, origin: (0.0, 0.0), step: (scale, scale) }
    }

    /// The image stretched so that `area` fills `window`. Swapping x0 and x1 mirrors it.
    pub fn crop(&self, area: Rect, window: Size) -> View<'_> {
        let step = (area.width() / window.width as f64, area.height() / window.height as f64);
        View { pyramid: self, origin: (area.x0, area.y0), step }
    }
}

/// A resampled image, whose edges are replicated.
pub struct View<'a> {
    pyramid: &'a Pyramid,
    origin: (f64, f64),
    /// Image pixels for each pixel of the view.
    step: (f64, f64),
}

impl Source for View<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let octaves = self.pyramid.octaves(tone).expect("callers require their tones");
        // Bilinear shrinking by two or more skips pixels, and so aliases.
        let halvings = self.step.0.abs().max(self.step.1.abs()).log2() as usize;
        let halvings = halvings.min(octaves.len() - 1);
        let (octave, shrink) = (&octaves[halvings], 0.5f64.powi(halvings as i32));
        let axis = |origin: f64, step: f64, len: usize| {
            move |pixel: isize| Tap::at((origin + (pixel as f64 + 0.5) * step) * shrink - 0.5, len)
        };
        let across = axis(self.origin.0, self.step.0, octave.size.width);
        let down = axis(self.origin.1, self.step.1, octave.size.height);
        Box::new(Resampler::new(octave, columns.map(across), down))
    }
}
