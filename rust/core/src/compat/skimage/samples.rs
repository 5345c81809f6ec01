//! The caller's samples, a band of rows at a time, in a precision that loses nothing.

use std::ops::{Add, Mul, Range, Sub};

use bytemuck::{Pod, cast_slice};

use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Border, Samples};
use crate::simd::*;
use crate::vectorised;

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

    /// The bytes of the samples from the start of row `y`, and how many of them a pixel has.
    pub(super) fn bytes_from(&self, y: usize) -> (&[u8], usize) {
        let (all, sample) = match self.samples {
            Samples::U8(all) => (all, 1),
            Samples::U16(all) => (cast_slice(all), 2),
            Samples::F32(all) => (cast_slice(all), 4),
            Samples::F64(all) => (cast_slice(all), 8),
        };
        let pixel = sample * self.channels;
        (all.get(y * self.size.width * pixel..).unwrap_or_default(), pixel)
    }

    /// Whether scikit-image works on them in single precision.
    pub fn is_single(&self) -> bool {
        matches!(self.samples, Samples::F32(_))
    }
}

/// The precision in which samples are subtracted.
pub trait Real:
    Pod
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Into<f64>
    + From<u8>
    + From<u16>
    + From<f32>
{
    const EPSILON: Self;

    fn rounded(value: f64) -> Self;
    fn single(self) -> f32;
    fn root(self) -> Self;
    fn abs(self) -> Self;
    fn is_nan(self) -> bool;

    /// A vector in single precision, in which only what was zero is zero.
    #[inline(always)]
    fn load_singles<S: Simd>(simd: S, values: &[Self], at: usize) -> Floats<S> {
        let values = &values[at..at + lanes::<S>()];
        Floats::<S>::from_fn(
            simd,
            #[inline(always)]
            |lane| {
                let is_kept = size_of::<Self>() > 4 && values[lane] != Self::zeroed();
                f32::from_bits(values[lane].single().to_bits() | u32::from(is_kept))
            },
        )
    }
}

macro_rules! real {
    ($($float:ty),+) => {$(
        impl Real for $float {
            const EPSILON: Self = Self::EPSILON;

            #[inline(always)]
            fn rounded(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn single(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }
        }
    )+};
}
real!(f32, f64);

/// Some rows of samples, with a frame of one pixel. The frame is reflected at the image's edges,
/// where gradients then are zero.
pub struct Band<'a, R> {
    raw: Raw<'a>,
    columns: Range<usize>,
    rows: Range<usize>,
    /// As [channel][row][column].
    planes: Buffer<R>,
    /// The distance between rows. They lie close, so that a band is worked on as one line.
    pub pitch: usize,
    plane_len: usize,
}

impl<'a, R: Real> Band<'a, R> {
    /// `columns` lie within the image.
    pub fn new(raw: Raw<'a>, columns: Range<usize>, most_rows: usize) -> Self {
        let pitch = columns.len() + 2;
        let plane_len = padded((most_rows + 2) * pitch) + 2 * MAX_LANES;
        Self {
            raw,
            columns,
            rows: 0..0,
            planes: Buffer::zeroed(raw.channels * plane_len),
            pitch,
            plane_len,
        }
    }

    /// For each pixel of a channel: the samples to its left and right, above and below it.
    pub fn around(&self, channel: usize) -> [&[R]; 4] {
        let (pitch, plane) = (self.pitch, &self.planes[channel * self.plane_len..]);
        let len = padded(self.rows.len() * pitch);
        [pitch, pitch + 2, 1, 2 * pitch + 1].map(|start| &plane[start..start + len])
    }

    pub fn read(&mut self, rows: Range<usize>) {
        let kept = if rows.start > 0 && rows.start == self.rows.end { 2 } else { 0 };
        let last = self.rows.len() * self.pitch..(self.rows.len() + kept) * self.pitch;
        self.planes
            .chunks_exact_mut(self.plane_len)
            .for_each(|plane| plane.copy_within(last.clone(), 0));
        self.rows = rows;
        let fresh = kept..self.rows.len() + 2;
        for channel in 0..self.raw.channels {
            match self.raw.samples {
                Samples::U8(all) => self.fill(all, channel, fresh.clone(), R::from),
                Samples::U16(all) => self.fill(all, channel, fresh.clone(), R::from),
                Samples::F32(all) => self.fill(all, channel, fresh.clone(), R::from),
                Samples::F64(all) => self.fill(all, channel, fresh.clone(), R::rounded),
            }
            if self.raw.root {
                let plane = &mut self.planes[channel * self.plane_len..];
                let values = &mut plane[fresh.start * self.pitch..fresh.end * self.pitch];
                vectorised!(_simd => values.iter_mut().for_each(|value| *value = value.root()));
            }
        }
    }

    /// Fills some rows of one plane.
    fn fill<T: Copy>(
        &mut self,
        all: &[T],
        channel: usize,
        rows: Range<usize>,
        convert: impl Fn(T) -> R,
    ) {
        let Raw { size: Size { width, height }, channels, .. } = self.raw;
        let (Range { start, end }, pitch, top) =
            (self.columns.clone(), self.pitch, self.rows.start);
        let [left, right] =
            [start as isize - 1, end as isize].map(|x| Border::Reflect.index(x, width));
        let plane = &mut self.planes[channel * self.plane_len..];
        vectorised!(_simd => for row in rows {
            let y = Border::Reflect.index((top + row) as isize - 1, height);
            let (pixels, out) = (&all[y * width * channels..], &mut plane[row * pitch..][..pitch]);
            pick(&pixels[start * channels..], channels, channel, &mut out[1..pitch - 1], &convert);
            out[0] = convert(pixels[left * channels + channel]);
            out[pitch - 1] = convert(pixels[right * channels + channel]);
        })
    }
}

/// Converts one channel. The compiler vectorises the counts of channels that it knows.
#[inline(always)]
fn pick<T: Copy, R>(
    pixels: &[T],
    channels: usize,
    channel: usize,
    out: &mut [R],
    convert: impl Fn(T) -> R,
) {
    macro_rules! every {
        ($channels:expr, $channel:expr) => {
            for (out, pixel) in out.iter_mut().zip(pixels.chunks_exact($channels)) {
                *out = convert(pixel[$channel]);
            }
        };
    }
    match channels {
        1 => every!(1, 0),
        3 => every!(3, channel.min(2)),
        _ => every!(channels, channel),
    }
}
