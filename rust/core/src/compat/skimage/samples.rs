//! The caller's samples, three rows at a time, in a precision that loses nothing.

use std::ops::{Range, Sub};

use bytemuck::Pod;

use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Border, Samples};
use crate::simd::*;

/// Two samples smaller than this can differ by less than single precision holds.
const FAINT: f64 = 1e-20;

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

/// The rows around one row. They are reflected at the image's edges, where gradients then are zero.
pub struct Neighbours<'a, R> {
    raw: Raw<'a>,
    columns: Range<usize>,
    /// As [row][channel][column], from one column before the first.
    ring: Buffer<R>,
    pitch: usize,
    centre: Option<isize>,
    /// Where the rows above, at and below the centre start.
    starts: [usize; 3],
    /// Whether a difference may have become zero in single precision.
    pub may_underflow: bool,
}

/// The centre row of [`Neighbours`].
#[derive(Clone, Copy)]
pub struct Row<'a, R> {
    /// For each pixel of the first channel: the samples to its left and right, above and below it.
    around: [&'a [R]; 4],
    pitch: usize,
}

impl<'a, R: Real> Neighbours<'a, R> {
    /// `columns` lie within the image.
    pub fn new(raw: Raw<'a>, columns: Range<usize>) -> Self {
        let pitch = pitch(columns.len());
        let starts = [0, 1, 2].map(|row| row * raw.channels * pitch);
        let ring = Buffer::zeroed(3 * raw.channels * pitch);
        Self { raw, columns, ring, pitch, centre: None, starts, may_underflow: false }
    }

    #[inline(always)]
    pub fn centre_on(&mut self, y: isize) {
        let first = if self.centre == Some(y - 1) { y + 1 } else { y - 1 };
        for row in first..y + 2 {
            self.starts = [self.starts[1], self.starts[2], self.starts[0]];
            self.read_below(Border::Reflect.index(row, self.raw.size.height));
        }
        self.centre = Some(y);
    }

    #[inline(always)]
    pub fn row(&self) -> Row<'_, R> {
        let ([above, row, below], ring) = (self.starts, &*self.ring);
        let len = (self.raw.channels - 1) * self.pitch + padded(self.columns.len());
        let from = |start: usize| &ring[start..start + len];
        Row { around: [from(row), from(row + 2), from(above + 1), from(below + 1)], pitch: self.pitch }
    }

    #[inline(always)]
    fn read_below(&mut self, y: usize) {
        let Raw { samples, size: Size { width, .. }, channels, root } = self.raw;
        let Range { start, end } = self.columns;
        let inside = start.saturating_sub(1)..width.min(end + 1);
        let span = (y * width + inside.start) * channels..(y * width + inside.end) * channels;
        for channel in 0..channels {
            let plane = &mut self.ring[self.starts[2] + channel * self.pitch..][..end - start + 2];
            let out = &mut plane[usize::from(start == 0)..][..inside.len()];
            match samples {
                Samples::U8(all) => pick(&all[span.clone()], channels, channel, out, R::from),
                Samples::U16(all) => pick(&all[span.clone()], channels, channel, out, R::from),
                Samples::F32(all) => pick(&all[span.clone()], channels, channel, out, R::from),
                Samples::F64(all) => {
                    pick(&all[span.clone()], channels, channel, out, R::rounded);
                    let least = if root { FAINT * FAINT } else { FAINT };
                    let faint = |value: f64| (value != 0.0) & (value.abs() < least);
                    self.may_underflow |= out.iter().fold(false, |any, &v| any | faint(v.into()));
                }
            }
            if root {
                out.iter_mut().for_each(|value| *value = value.root());
            }
            if start == 0 {
                plane[0] = plane[2];
            }
            if end == width {
                plane[end - start + 1] = plane[end - start - 1];
            }
        }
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

impl<R: Real> Row<'_, R> {
    /// One channel's dx and dy for a vector of pixels from `x`, rounded to single precision.
    #[inline(always)]
    pub fn gradients<S: Simd>(&self, simd: S, channel: usize, x: usize) -> [Floats<S>; 2] {
        let ([left, right, above, below], at) = (self.around, channel * self.pitch + x);
        [difference(simd, left, right, at), difference(simd, above, below, at)]
    }

    /// One channel's dx and dy at `x`, exactly.
    pub fn gradient(&self, channel: usize, x: usize) -> [f64; 2] {
        let ([left, right, above, below], at) = (self.around, channel * self.pitch + x);
        [(right[at] - left[at]).into(), (below[at] - above[at]).into()]
    }
}

#[inline(always)]
fn difference<S: Simd, R: Real>(simd: S, from: &[R], to: &[R], at: usize) -> Floats<S> {
    let (from, to) = (&from[at..at + lanes::<S>()], &to[at..at + lanes::<S>()]);
    Floats::<S>::from_fn(simd, #[inline(always)] |lane| (to[lane] - from[lane]).single())
}
