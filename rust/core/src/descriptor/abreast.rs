//! Many small windows, described side by side as one wide image so that they fill the lanes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::extract::{LARGEST_STRIP, describe_rows, work};
use super::{Descriptor, Region, describe, describe_into};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Blank, MAX_CHANNELS, Rows, Source, Tone};
use crate::simd::pitch;
use crate::{Job, Result};

/// The pixels across one row of windows: enough to spread the cost of each row's set-up.
const WIDTH: usize = 320;
/// Fewer windows than this do not repay measuring the space between them.
const FEWEST: usize = 8;
/// From this many blocks across, a window fills the lanes by itself.
const WIDE_ENOUGH: usize = 7;

/// Writes to `out` the `grid` of blocks at the origin of each window that it has room for.
pub fn describe_each<S: Source>(
    job: &Job,
    descriptor: &dyn Descriptor,
    window: impl Fn(usize) -> S + Sync,
    grid: Size,
    out: &mut [f32],
) -> Result<()> {
    let layout = descriptor.layout();
    let (len, region) = (grid.area() * layout.features, Region::at_origin(grid));
    if work(layout, grid) > LARGEST_STRIP {
        let mut maps = out.chunks_exact_mut(len).enumerate();
        return maps
            .try_for_each(|(index, out)| describe(job, descriptor, &window(index), region, out));
    }
    if grid.width >= WIDE_ENOUGH || out.len() < FEWEST * len {
        let maps = out.chunks_exact_mut(len).enumerate();
        return job.for_each(maps, |(index, out)| {
            describe_rows(job, descriptor, &window(index), region, out)
        });
    }
    let abreast = Abreast::new(descriptor, grid);
    let count = (WIDTH / (abreast.spacing * layout.stride.width)).max(1);
    job.for_each(out.chunks_mut(count * len).enumerate(), |(group, out)| {
        let mut outs: Vec<_> = out.chunks_exact_mut(len).collect();
        let windows: Vec<_> = (group * count..).take(outs.len()).map(&window).collect();
        abreast.describe(descriptor, &windows, &mut outs);
    })
}

/// How windows of one grid of blocks lie side by side, for one descriptor.
pub struct Abreast {
    pub grid: Size,
    /// Blocks from one window to the next: its own, and the gap that keeps filters off the next.
    spacing: usize,
}

impl Abreast {
    pub fn new(descriptor: &dyn Descriptor, grid: Size) -> Self {
        let (layout, region, gauge) =
            (descriptor.layout(), Region::at_origin(grid), Gauge::default());
        // Some stages open their source only for their first row.
        descriptor.open(&gauge, region).next(&mut Buffer::zeroed(layout.features * region.pitch()));
        Self {
            grid,
            spacing: gauge.widest.into_inner().div_ceil(layout.stride.width).max(grid.width),
        }
    }

    /// Writes each window's blocks to the front of its slice, and takes that front off the slice.
    pub fn describe<S: Source>(
        &self,
        descriptor: &dyn Descriptor,
        windows: &[S],
        outs: &mut [&mut [f32]],
    ) {
        let Some(gaps) = windows.len().checked_sub(1) else { return };
        let (&Self { grid, spacing }, layout) = (self, descriptor.layout());
        let source = Spaced { windows, period: spacing * layout.stride.width };
        let whole = Size::new(gaps * spacing + grid.width, grid.height);
        let mut blocks = Buffer::zeroed(whole.area() * layout.features);
        describe_into(descriptor, &source, Region::at_origin(whole), &mut blocks);
        let own = grid.width * layout.features;
        for line in blocks.chunks(whole.width * layout.features) {
            for (blocks, out) in line.chunks(spacing * layout.features).zip(&mut *outs) {
                out.split_off_mut(..own).expect("slices have room").copy_from_slice(&blocks[..own]);
            }
        }
    }
}

/// A source whose origin is moved to pixel [x, y].
pub struct Shifted<'a>(pub &'a dyn Source, pub [isize; 2]);

impl Source for Shifted<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let Self(source, [x, y]) = *self;
        Box::new(ShiftedRows(source.open(tone, columns.start + x..columns.end + x), y))
    }
}

struct ShiftedRows<'a>(Box<dyn Rows + 'a>, isize);

impl Rows for ShiftedRows<'_> {
    fn channels(&self) -> usize {
        self.0.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.0.read(y + self.1, out);
    }

    fn read_rows(&mut self, rows: Range<isize>, out: &mut [f32], len: usize) {
        self.0.read_rows(rows.start + self.1..rows.end + self.1, out, len);
    }
}

/// A source without pixels, which notes the most columns that a descriptor asks for.
#[derive(Default)]
struct Gauge {
    widest: AtomicUsize,
}

impl Source for Gauge {
    fn open(&self, _: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        self.widest.fetch_max(columns.len(), Relaxed);
        Box::new(Blank)
    }
}

/// Windows whose origins lie `period` pixels apart.
struct Spaced<'a, S> {
    windows: &'a [S],
    period: usize,
}

impl<S: Source> Source for Spaced<'_, S> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let width = columns.len() - (self.windows.len() - 1) * self.period;
        let own = columns.start..columns.start + width as isize;
        Box::new(SpacedRows {
            windows: self.windows.iter().map(|window| window.open(tone, own.clone())).collect(),
            scratch: Buffer::zeroed(MAX_CHANNELS * pitch(width)),
            period: self.period,
            pitch: pitch(columns.len()),
            width,
        })
    }
}

struct SpacedRows<'a> {
    windows: Vec<Box<dyn Rows + 'a>>,
    scratch: Buffer<f32>,
    period: usize,
    pitch: usize,
    width: usize,
}

impl Rows for SpacedRows<'_> {
    fn channels(&self) -> usize {
        self.windows.iter().map(|rows| rows.channels()).max().unwrap_or(1)
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        let (channels, width) = (self.channels(), self.width);
        for (index, rows) in self.windows.iter_mut().enumerate() {
            rows.read(y, &mut self.scratch);
            // A grey window among coloured ones stands in every channel.
            let step = if rows.channels() == 1 { 0 } else { pitch(width) };
            for channel in 0..channels {
                let out = &mut out[channel * self.pitch + index * self.period..];
                out[..width].copy_from_slice(&self.scratch[channel * step..][..width]);
            }
        }
    }
}
