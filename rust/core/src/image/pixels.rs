//! A borrowed image of any sample type and strides.

use super::{Colour, Tone};
use crate::geometry::Size;
use crate::{Result, ensure};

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
    pub(super) samples: Samples<'a>,
    size: Size,
    pub(super) channels: usize,
    /// The index of the top left pixel's first channel.
    pub(super) origin: usize,
    /// Steps between rows, columns and channels, in samples.
    pub(super) strides: [isize; 3],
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
}
