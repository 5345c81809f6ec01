//! Images as descriptors see them: endless in every direction, and read one row at a time, so
//! that a pyramid level is never stored.

use std::ops::Range;

use super::Tone;
use crate::buffer::Buffer;
use crate::simd::pitch;

pub const MAX_CHANNELS: usize = 3;

pub trait Source: Sync {
    /// Starts reading `columns`, which may lie outside the image.
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_>;
}

pub trait Rows {
    fn channels(&self) -> usize;

    /// Writes row `y` to `out`, one channel every [`pitch`] of the columns' count.
    fn read(&mut self, y: isize, out: &mut [f32]);
}

/// The last few rows of a source, for filters that look up and down.
pub struct RecentRows<'a> {
    rows: Box<dyn Rows + 'a>,
    ring: Buffer<f32>,
    channels: usize,
    pitch: usize,
    reach: isize,
    /// One less than the ring's height, which is a power of two.
    wrap: usize,
    held: Range<isize>,
}

impl<'a> RecentRows<'a> {
    pub fn new(rows: Box<dyn Rows + 'a>, width: usize, reach: usize) -> Self {
        let (channels, pitch) = (rows.channels(), pitch(width));
        let height = (2 * reach + 1).next_power_of_two();
        let ring = Buffer::zeroed(height * channels * pitch);
        Self { rows, ring, channels, pitch, reach: reach as isize, wrap: height - 1, held: 0..0 }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Makes the rows within reach of `y` available. Going down, it reads each row once.
    pub fn centre_on(&mut self, y: isize) {
        let wanted = y - self.reach..y + self.reach + 1;
        let len = self.channels * self.pitch;
        for y in wanted.clone().filter(|y| !self.held.contains(y)) {
            self.rows.read(y, &mut self.ring[(y as usize & self.wrap) * len..][..len]);
        }
        self.held = wanted;
    }

    #[inline(always)]
    pub fn row(&self, y: isize, channel: usize) -> &[f32] {
        let plane = (y as usize & self.wrap) * self.channels + channel;
        &self.ring[plane * self.pitch..][..self.pitch]
    }
}
