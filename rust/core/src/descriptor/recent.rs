//! The last few rows of a descriptor, for steps that look at several.

use super::{Descriptor, FeatureRows, Region};
use crate::buffer::Buffer;
use crate::image::Source;

pub struct RecentBlocks<'a> {
    rows: Box<dyn FeatureRows + 'a>,
    ring: Buffer<f32>,
    /// The distance between features.
    pub pitch: usize,
    row_len: usize,
    kept: usize,
    read: usize,
}

impl<'a> RecentBlocks<'a> {
    pub fn new(
        descriptor: &'a dyn Descriptor,
        source: &'a dyn Source,
        region: Region,
        kept: usize,
    ) -> Self {
        let (pitch, kept) = (region.pitch(), kept.min(region.grid.height));
        let row_len = descriptor.layout().features * pitch;
        let ring = Buffer::zeroed(kept * row_len);
        Self { rows: descriptor.open(source, region), ring, pitch, row_len, kept, read: 0 }
    }

    /// Makes the rows just above `end` available.
    pub fn read_to(&mut self, end: usize) {
        while self.read < end {
            self.rows.next(&mut self.ring[self.read % self.kept * self.row_len..][..self.row_len]);
            self.read += 1;
        }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.ring[row % self.kept * self.row_len..][..self.row_len]
    }
}
