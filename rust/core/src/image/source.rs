//! Images as descriptors see them: endless in every direction, and read a few rows at a time,
//! so that a pyramid level is never stored.

use std::ops::Range;

use super::Tone;
use crate::buffer::Buffer;
use crate::simd::pitch;

pub const MAX_CHANNELS: usize = 3;
/// The most that [`rows_at_once`] gives.
pub const MOST_ROWS: usize = 8;

/// How many rows of `width` samples to work on in one go: enough to spread the cost of each loop's
/// start, while they still fit the first cache.
pub fn rows_at_once(width: usize) -> usize {
    (3072 / width.max(1)).clamp(1, MOST_ROWS)
}

pub trait Source: Sync {
    /// Starts reading `columns`, which may lie outside the image.
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_>;
}

pub trait Rows {
    fn channels(&self) -> usize;

    /// Writes row `y` to `out`, one channel every [`pitch`] of the columns' count.
    fn read(&mut self, y: isize, out: &mut [f32]);

    /// Writes `rows` one after the other. Each takes `len` floats: the pitch for each channel.
    fn read_rows(&mut self, rows: Range<isize>, out: &mut [f32], len: usize) {
        rows.zip(out.chunks_mut(len)).for_each(|(y, out)| self.read(y, out));
    }
}

/// A source without pixels.
pub struct Blank;

impl Source for Blank {
    fn open(&self, _: Tone, _: Range<isize>) -> Box<dyn Rows + '_> {
        Box::new(Self)
    }
}

impl Rows for Blank {
    fn channels(&self) -> usize {
        1
    }

    fn read(&mut self, _: isize, out: &mut [f32]) {
        out.fill(0.0);
    }
}

/// The last few rows of a source, for filters that look up and down.
pub struct RecentRows<'a> {
    rows: Box<dyn Rows + 'a>,
    ring: Buffer<f32>,
    channels: usize,
    pitch: usize,
    reach: isize,
    /// The ring's height, and where in it the first of the rows `held` lies.
    height: usize,
    top: usize,
    held: Range<isize>,
}

impl<'a> RecentRows<'a> {
    /// For a filter that works on one row at a time.
    pub fn new(rows: Box<dyn Rows + 'a>, width: usize, reach: usize) -> Self {
        Self::for_rows(rows, width, reach, 1)
    }

    pub fn for_rows(rows: Box<dyn Rows + 'a>, width: usize, reach: usize, count: usize) -> Self {
        let (channels, pitch, height) = (rows.channels(), pitch(width), count + 2 * reach);
        let ring = Buffer::zeroed(height * channels * pitch);
        Self { rows, ring, channels, pitch, reach: reach as isize, height, top: 0, held: 0..0 }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn centre_on(&mut self, y: isize) {
        self.cover(y..y + 1);
    }

    /// Makes the rows within reach of `rows` available. Going down, it reads each row once.
    pub fn cover(&mut self, rows: Range<isize>) {
        let (wanted, len) =
            (rows.start - self.reach..rows.end + self.reach, self.channels * self.pitch);
        (self.top, self.held) = match self.held.contains(&wanted.start) {
            true => (self.place(wanted.start), wanted.start..self.held.end),
            false => (0, wanted.start..wanted.start),
        };
        while self.held.end < wanted.end {
            let place = self.place(self.held.end);
            let end = wanted.end.min(self.held.end + (self.height - place) as isize);
            self.rows.read_rows(self.held.end..end, &mut self.ring[place * len..], len);
            self.held.end = end;
        }
    }

    #[inline(always)]
    fn place(&self, y: isize) -> usize {
        let place = self.top + (y - self.held.start) as usize;
        if place < self.height { place } else { place - self.height }
    }

    #[inline(always)]
    pub fn row(&self, y: isize, channel: usize) -> &[f32] {
        &self.ring[(self.place(y) * self.channels + channel) * self.pitch..][..self.pitch]
    }

    /// The rows that are held, from the top, each with one channel every [`pitch`] of the width.
    /// After the last they start again.
    #[inline(always)]
    pub fn rows<'r>(&'r self) -> impl FnMut() -> &'r [f32] {
        let (ring, len) = (&*self.ring, self.channels * self.pitch);
        let mut rest = &ring[self.top * len..];
        #[inline(always)]
        move || {
            let row;
            (row, rest) = if rest.is_empty() { ring } else { rest }.split_at(len);
            row
        }
    }
}
