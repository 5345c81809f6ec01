//! The caller's samples, a band of rows at a time, in a precision that loses nothing.

use std::ops::{Range, Sub};

use bytemuck::Pod;

use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Border, Samples};
use crate::simd::*;
use crate::vectorised;

/// Two samples smaller than this can differ by less than single precision holds.
const FAINT: f64 = 1e-20;
/// Enough to hide the cost of starting each loop, which row by row doubles a small image's time.
const BAND_PIXELS: usize = 1200;
const FEWEST_ROWS: usize = 4;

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

    /// Whether scikit-image works on them in single precision.
    pub(super) fn is_single(&self) -> bool {
        matches!(self.samples, Samples::F32(_))
    }
}

/// The precision in which samples are subtracted.
pub trait Real: Pod + Sub<Output = Self> + Into<f64> + From<u8> + From<u16> + From<f32> {
    fn rounded(value: f64) -> Self;
    fn single(self) -> f32;
    fn root(self) -> Self;
}

macro_rules! real {
    ($($float:ty),+) => {$(
        impl Real for $float {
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
        }
    )+};
}
real!(f32, f64);

/// Some rows of samples, with a frame of one pixel. The frame is reflected at the image's edges,
/// where gradients then are zero.
pub struct Band<'a, R> {
    raw: Raw<'a>,
    columns: Range<usize>,
    pub rows: Range<usize>,
    most_rows: usize,
    /// As [channel][row][column].
    planes: Buffer<R>,
    /// The distance between rows. They follow each other closely, so as to be voted as one line.
    pub pitch: usize,
    plane_len: usize,
    /// Whether a difference may have become zero in single precision.
    pub may_underflow: bool,
}

/// The pixels of a [`Band`], row after row.
#[derive(Clone, Copy)]
pub struct Line<'a, R> {
    /// For each pixel of the first channel: the samples to its left and right, above and below it.
    around: [&'a [R]; 4],
    plane_len: usize,
}

impl<'a, R: Real> Band<'a, R> {
    /// `columns` lie within the image.
    pub fn new(raw: Raw<'a>, columns: Range<usize>) -> Self {
        let pitch = columns.len() + 2;
        let most_rows = (BAND_PIXELS / pitch).max(FEWEST_ROWS).min(raw.size.height);
        let plane_len = padded((most_rows + 2) * pitch) + 2 * MAX_LANES;
        let planes = Buffer::zeroed(raw.channels * plane_len);
        Self { raw, columns, rows: 0..0, most_rows, planes, pitch, plane_len, may_underflow: false }
    }

    /// The longest that its line can be.
    pub fn capacity(&self) -> usize {
        self.most_rows * self.pitch
    }

    #[inline(always)]
    pub fn line(&self) -> Line<'_, R> {
        let Self { pitch, plane_len, .. } = *self;
        let len = (self.raw.channels - 1) * plane_len + padded(self.rows.len() * pitch);
        let from = |start: usize| &self.planes[start..start + len];
        Line { around: [from(pitch), from(pitch + 2), from(1), from(2 * pitch + 1)], plane_len }
    }

    /// Reads the rows from `top` down.
    pub fn start_at(&mut self, top: usize) {
        let kept = if top > 0 && top == self.rows.end { 2 } else { 0 };
        for plane in self.planes.chunks_exact_mut(self.plane_len) {
            plane.copy_within(
                self.rows.len() * self.pitch..(self.rows.len() + kept) * self.pitch,
                0,
            );
        }
        self.rows = top..self.raw.size.height.min(top + self.most_rows);
        let fresh = kept..self.rows.len() + 2;
        for channel in 0..self.raw.channels {
            match self.raw.samples {
                Samples::U8(all) => self.read(all, channel, fresh.clone(), R::from),
                Samples::U16(all) => self.read(all, channel, fresh.clone(), R::from),
                Samples::F32(all) => self.read(all, channel, fresh.clone(), R::from),
                Samples::F64(all) => self.read(all, channel, fresh.clone(), R::rounded),
            }
            let plane = &mut self.planes[channel * self.plane_len..];
            let values = &mut plane[fresh.start * self.pitch..fresh.end * self.pitch];
            vectorised!(_simd => {
                if self.raw.root {
                    values.iter_mut().for_each(|value| *value = value.root());
                }
                if let Samples::F64(_) = self.raw.samples {
                    let faint = |value: f64| (value != 0.0) & (value.abs() < FAINT);
                    self.may_underflow |= values.iter().filter(|&&v| faint(v.into())).count() > 0;
                }
            })
        }
    }

    /// Fills some rows of one plane.
    fn read<T: Copy>(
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

impl<R: Real> Line<'_, R> {
    /// One channel's dx and dy for a vector of pixels from `x`, rounded to single precision.
    #[inline(always)]
    pub fn gradients<S: Simd>(&self, simd: S, channel: usize, x: usize) -> [Floats<S>; 2] {
        let ([left, right, above, below], at) = (self.around, channel * self.plane_len + x);
        [difference(simd, left, right, at), difference(simd, above, below, at)]
    }

    /// One channel's dx and dy at `x`, exactly.
    pub fn gradient(&self, channel: usize, x: usize) -> [f64; 2] {
        let ([left, right, above, below], at) = (self.around, channel * self.plane_len + x);
        [(right[at] - left[at]).into(), (below[at] - above[at]).into()]
    }
}

#[inline(always)]
fn difference<S: Simd, R: Real>(simd: S, from: &[R], to: &[R], at: usize) -> Floats<S> {
    let (from, to) = (&from[at..at + lanes::<S>()], &to[at..at + lanes::<S>()]);
    Floats::<S>::from_fn(
        simd,
        #[inline(always)]
        |lane| (to[lane] - from[lane]).single(),
    )
}
