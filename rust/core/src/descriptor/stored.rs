//! A feature map that is kept, so that it can be changed before later stages read it.

use super::{Descriptor, FeatureRows, Layout, Region, describe};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::shuffle::load_columns;
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// It reads no source, and its regions must lie on its own grid.
pub struct Stored {
    layout: Layout,
    grid: Size,
    /// As [row][column][feature], with room for whole vectors after the last block.
    values: Buffer<f32>,
}

impl Stored {
    pub fn new(
        job: &Job,
        descriptor: &dyn Descriptor,
        source: &dyn Source,
        grid: Size,
    ) -> Result<Self> {
        let layout = descriptor.layout();
        let len = grid.area() * layout.features;
        let mut values = Buffer::zeroed(len + MAX_LANES * layout.features + 4);
        describe(job, descriptor, source, Region::at_origin(grid), &mut values[..len])?;
        Ok(Self { layout, grid, values })
    }

    /// The features of a block, counted row by row.
    pub fn block_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.layout.features..][..self.layout.features]
    }
}

impl Descriptor for Stored {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn tones(&self) -> Vec<Tone> {
        Vec::new()
    }

    fn open<'a>(&'a self, _: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let stride = self.layout.stride;
        let block =
            region.y as usize / stride.height * self.grid.width + region.x as usize / stride.width;
        Box::new(StoredRows { map: self, region, block })
    }
}

struct StoredRows<'a> {
    map: &'a Stored,
    region: Region,
    /// The first of the next row.
    block: usize,
}

impl FeatureRows for StoredRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        vectorised!(simd => self.separate(simd, out));
        self.block += self.map.grid.width;
    }
}

impl StoredRows<'_> {
    #[inline(always)]
    fn separate<S: Simd>(&self, simd: S, out: &mut [f32]) {
        let (values, features, pitch) =
            (&*self.map.values, self.map.layout.features, self.region.pitch());
        for x in (0..self.region.grid.width).step_by(lanes::<S>()) {
            for first in (0..features).step_by(4) {
                let four =
                    load_columns(simd, &values[(self.block + x) * features + first..], features);
                for (feature, vector) in (first..features).zip(four) {
                    store(vector, out, feature * pitch + x);
                }
            }
        }
    }
}
