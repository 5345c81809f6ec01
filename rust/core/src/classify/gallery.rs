//! Small windows described side by side, as one wide image.
//!
//! The pipeline works on whole rows, and a narrow window's would be mostly set-up and padding.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::buffer::Buffer;
use crate::descriptor::{Descriptor, Region, describe_into};
use crate::geometry::{Rect, Size};
use crate::image::{MAX_CHANNELS, Pyramid, Rows, Source, Tone, View};
use crate::simd::pitch;

/// Windows that are best described together. More would no longer fit the first cache.
pub const SIDE_BY_SIDE: usize = 4;

pub struct Gallery {
    pub descriptor: Arc<dyn Descriptor>,
    size: Size,
    grid: Size,
    /// Blocks from one window to the next: its own, and the gap that keeps filters off the next.
    period: usize,
}

impl Gallery {
    /// For windows resampled to `size`, which holds at least one block.
    pub fn new(descriptor: Arc<dyn Descriptor>, size: Size) -> Self {
        let (layout, probe) = (descriptor.layout(), Probe::default());
        let grid = layout.grid(size);
        drop(descriptor.open(&probe, Region::at_origin(grid)));
        let period = probe.widest.into_inner().div_ceil(layout.stride.width).max(grid.width);
        Self { descriptor, size, grid, period }
    }

    pub fn features(&self) -> usize {
        self.grid.area() * self.descriptor.layout().features
    }

    /// Writes each window's blocks to the front of its row, and takes that front off the row.
    pub fn describe(&self, pyramid: &Pyramid, windows: &[Rect], rows: &mut [&mut [f32]]) {
        let (layout, Some(gaps)) = (self.descriptor.layout(), windows.len().checked_sub(1)) else {
            return;
        };
        let period = self.period * layout.stride.width;
        let windows = windows.iter().map(|&window| pyramid.crop(window, self.size)).collect();
        let source = Hung { windows, period };
        let grid = Size::new(gaps * self.period + self.grid.width, self.grid.height);
        let mut blocks = vec![0.0; grid.area() * layout.features];
        describe_into(&*self.descriptor, &source, Region::at_origin(grid), &mut blocks);
        let own = self.grid.width * layout.features;
        for line in blocks.chunks(grid.width * layout.features) {
            for (blocks, row) in line.chunks(self.period * layout.features).zip(&mut *rows) {
                row.split_off_mut(..own).expect("rows have room").copy_from_slice(&blocks[..own]);
            }
        }
    }
}

/// A source without pixels, which notes the most columns that a descriptor asks for.
#[derive(Default)]
struct Probe {
    widest: AtomicUsize,
}

impl Source for Probe {
    fn open(&self, _: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        self.widest.fetch_max(columns.len(), Relaxed);
        Box::new(Self::default())
    }
}

impl Rows for Probe {
    fn channels(&self) -> usize {
        1
    }

    fn read(&mut self, _: isize, _: &mut [f32]) {}
}

/// Windows `period` pixels apart, each with as much of its surroundings as is asked for.
struct Hung<'a> {
    windows: Vec<View<'a>>,
    period: usize,
}

impl Source for Hung<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let own = columns.start..columns.end - (self.period * (self.windows.len() - 1)) as isize;
        Box::new(HungRows {
            windows: self.windows.iter().map(|window| window.open(tone, own.clone())).collect(),
            scratch: Buffer::zeroed(MAX_CHANNELS * pitch(own.len())),
            width: own.len(),
            period: self.period,
            pitch: pitch(columns.len()),
        })
    }
}

struct HungRows<'a> {
    windows: Vec<Box<dyn Rows + 'a>>,
    scratch: Buffer<f32>,
    width: usize,
    period: usize,
    pitch: usize,
}

impl Rows for HungRows<'_> {
    fn channels(&self) -> usize {
        self.windows[0].channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let (channels, width) = (self.channels(), self.width);
        for (index, window) in self.windows.iter_mut().enumerate() {
            window.read(y, &mut self.scratch);
            for channel in 0..channels {
                out[channel * self.pitch + index * self.period..][..width]
                    .copy_from_slice(&self.scratch[channel * pitch(width)..][..width]);
            }
        }
    }
}
