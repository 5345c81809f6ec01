//! Planar images of floats with a margin either side of each row, in recycled memory.

use std::cell::RefCell;
use std::ops::Range;

use super::lines::*;
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Colour, Image, Tone};
use crate::simd::padded;
use crate::{Job, Result, vectorised};

/// What each thread keeps for its next call: faulting fresh pages in takes longer than flow does.
const SPARE_FLOATS: usize = 48 << 20;
const SPARE_BUFFERS: usize = 96;

/// A strip has at least this many pixels, to repay waking a thread, and at most this many, so
/// that interruption is prompt.
const STRIP_PIXELS: Range<usize> = 12_000..1_000_000;

thread_local! {
    static SPARE: RefCell<Vec<Buffer<f32>>> = const { RefCell::new(Vec::new()) };
}

/// An image or a flow field. Each row holds its channels' lines, one after another.
pub struct Planes {
    values: Buffer<f32>,
    size: Size,
    channels: usize,
}

impl Planes {
    /// Planes whose pixels come from `fill(y, channel, row)`.
    pub fn from_rows(
        size: Size,
        channels: usize,
        mut fill: impl FnMut(usize, usize, &mut [f32]),
    ) -> Self {
        let mut planes = Self::unfilled(size, channels);
        for y in 0..size.height {
            for channel in 0..channels {
                let line = planes.line_mut(y, channel);
                fill(y, channel, &mut line[MARGIN..][..size.width]);
                extend_edges(line, size.width);
            }
        }
        planes
    }

    pub fn read(image: &Image, colour: Colour, job: &Job) -> Result<Self> {
        let (tone, size) = (Tone { colour, ..Tone::default() }, image.size());
        let pitch = line_len(size.width);
        Self::by_strips(size, image.channels(tone), job, |rows, out| {
            let mut row = Buffer::zeroed(3 * pitch);
            for (y, out) in rows.zip(out.chunks_exact_mut(image.channels(tone) * pitch)) {
                image.read(y..y + 1, 0..size.width, tone, &mut row[MARGIN..], pitch);
                out.copy_from_slice(&row[..out.len()]);
                out.chunks_exact_mut(pitch).for_each(|line| extend_edges(line, size.width));
            }
        })
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    /// One channel of row `y`, with its last pixel repeated up to whole vectors.
    #[inline(always)]
    pub fn row(&self, y: usize, channel: usize) -> &[f32] {
        &self.line(y, channel)[MARGIN..][..padded(self.size.width)]
    }

    /// Copies the pixels to `out`, row after row, with their `N` channels interleaved.
    pub fn interleave<const N: usize>(&self, out: &mut [f32], job: &Job) -> Result<()> {
        let (width, rows) = (self.size.width, strip_height(self.size, job));
        job.for_each(out.chunks_mut(rows * width * N).enumerate(), |(strip, out)| {
            for (y, out) in (strip * rows..).zip(out.as_chunks_mut::<N>().0.chunks_mut(width)) {
                let channels: [_; N] = std::array::from_fn(|c| &self.row(y, c)[..out.len()]);
                vectorised!(_simd => for (x, out) in out.iter_mut().enumerate() {
                    *out = channels.map(|row| row[x]);
                });
            }
        })
    }

    /// Planes that hold whatever their memory held last.
    pub(super) fn unfilled(size: Size, channels: usize) -> Self {
        let len = size.height * channels * line_len(size.width);
        let spare = SPARE.with_borrow_mut(|spare| {
            let fitting = (0..spare.len()).filter(|&i| (len..=2 * len).contains(&spare[i].len()));
            fitting.min_by_key(|&i| spare[i].len()).map(|i| spare.remove(i))
        });
        Self { values: spare.unwrap_or_else(|| Buffer::zeroed(len)), size, channels }
    }

    /// Planes whose lines come from `fill(rows, lines)`, which must not depend on the split.
    pub(super) fn by_strips(
        size: Size,
        channels: usize,
        job: &Job,
        fill: impl Fn(Range<usize>, &mut [f32]) + Sync,
    ) -> Result<Self> {
        Self::by_strips_of(strip_height(size, job), size, channels, job, fill)
    }

    pub(super) fn by_strips_of(
        height: usize,
        size: Size,
        channels: usize,
        job: &Job,
        fill: impl Fn(Range<usize>, &mut [f32]) + Sync,
    ) -> Result<Self> {
        let mut planes = Self::unfilled(size, channels);
        let strips =
            planes.lines_mut(0..size.height).chunks_mut(height * channels * line_len(size.width));
        job.for_each(strips.enumerate(), |(strip, lines)| {
            fill(strip * height..size.height.min((strip + 1) * height), lines);
        })?;
        Ok(planes)
    }

    #[inline(always)]
    pub(super) fn line(&self, y: usize, channel: usize) -> &[f32] {
        let pitch = line_len(self.size.width);
        &self.values[(y * self.channels + channel) * pitch..][..pitch]
    }

    /// The line `dy` rows from `y`, or the nearest that exists.
    #[inline(always)]
    pub(super) fn line_near(&self, y: usize, dy: isize, channel: usize) -> &[f32] {
        self.line(y.saturating_add_signed(dy).min(self.size.height - 1), channel)
    }

    #[inline(always)]
    pub(super) fn line_mut(&mut self, y: usize, channel: usize) -> &mut [f32] {
        let pitch = line_len(self.size.width);
        &mut self.values[(y * self.channels + channel) * pitch..][..pitch]
    }

    #[inline(always)]
    pub(super) fn lines(&self, rows: Range<usize>) -> &[f32] {
        let row = self.channels * line_len(self.size.width);
        &self.values[rows.start * row..rows.end * row]
    }

    #[inline(always)]
    pub(super) fn lines_mut(&mut self, rows: Range<usize>) -> &mut [f32] {
        let row = self.channels * line_len(self.size.width);
        &mut self.values[rows.start * row..rows.end * row]
    }

    /// Tells the compiler that these lines are as long as others, so one bounds check serves all.
    #[inline(always)]
    pub(super) fn assert_width(&self, width: usize) {
        assert!(self.size.width == width);
    }

    /// The lines of row `y`, which has `N` channels.
    #[inline(always)]
    pub(super) fn split<const N: usize>(&self, y: usize) -> [&[f32]; N] {
        let mut lines = [&[][..]; N];
        for (channel, line) in lines.iter_mut().enumerate() {
            *line = self.line(y, channel);
        }
        lines
    }

    #[inline(always)]
    pub(super) fn split_mut<const N: usize>(&mut self, y: usize) -> [&mut [f32]; N] {
        let width = self.size.width;
        split_lines(self.lines_mut(y..y + 1), width)
    }
}

impl Drop for Planes {
    fn drop(&mut self) {
        let values = std::mem::replace(&mut self.values, Buffer::zeroed(0));
        // A thread that is ending has nowhere to keep it.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            spare.push(values);
            let floats = |spare: &[Buffer<f32>]| spare.iter().map(|b| b.len()).sum::<usize>();
            while spare.len() > SPARE_BUFFERS || floats(&spare) > SPARE_FLOATS {
                spare.remove(0);
            }
        });
    }
}

fn strip_height(size: Size, job: &Job) -> usize {
    let share = size.area().div_ceil(if job.threads() == 1 { 1 } else { 2 * job.threads() });
    share.clamp(STRIP_PIXELS.start, STRIP_PIXELS.end).div_ceil(size.width.max(1)).max(16)
}
