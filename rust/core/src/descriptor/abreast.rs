//! Many small windows, described side by side as one wide image so that they fill the lanes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::extract::{LARGEST_STRIP, describe_rows, interleave, work};
use super::{Descriptor, Region, describe};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{MAX_CHANNELS, Rows, Source, Tone};
use crate::simd::*;
use crate::{Job, Result, vectorised};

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
    let gauge = Gauge { source: window(0), widest: AtomicUsize::new(0) };
    // Some stages open their source only for their first row.
    descriptor.open(&gauge, region).next(&mut Buffer::zeroed(layout.features * region.pitch()));
    let spacing = gauge.widest.into_inner().div_ceil(layout.stride.width).max(grid.width);
    let count = (WIDTH / (spacing * layout.stride.width)).max(1);
    job.for_each(out.chunks_mut(count * len).enumerate(), |(group, out)| {
        let windows: Vec<_> = (group * count..).take(out.len() / len).map(&window).collect();
        let abreast = Abreast { windows: &windows, period: spacing * layout.stride.width };
        let whole = Region::at_origin(Size::new((windows.len() - 1) * spacing + grid.width, grid.height));
        let mut rows = descriptor.open(&abreast, whole);
        let mut planar = Buffer::zeroed(layout.features * whole.pitch());
        let mut blocks = Buffer::zeroed(whole.grid.width * layout.features);
        let row_len = grid.width * layout.features;
        for row in 0..grid.height {
            rows.next(&mut planar);
            vectorised!(simd => interleave(simd, &planar, whole.pitch(), layout.features, &mut blocks));
            for (out, blocks) in out.chunks_exact_mut(len).zip(blocks.chunks(spacing * layout.features)) {
                out[row * row_len..][..row_len].copy_from_slice(&blocks[..row_len]);
            }
        }
    })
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
}

/// Notes how many columns a descriptor reads, with all that its filters need around them.
struct Gauge<S> {
    source: S,
    widest: AtomicUsize,
}

impl<S: Source> Source for Gauge<S> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        self.widest.fetch_max(columns.len(), Relaxed);
        self.source.open(tone, columns)
    }
}

/// Windows whose origins lie `period` pixels apart.
struct Abreast<'a, S> {
    windows: &'a [S],
    period: usize,
}

impl<S: Source> Source for Abreast<'_, S> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let width = columns.len() - (self.windows.len() - 1) * self.period;
        let own = columns.start..columns.start + width as isize;
        Box::new(AbreastRows {
            windows: self.windows.iter().map(|window| window.open(tone, own.clone())).collect(),
            scratch: Buffer::zeroed(MAX_CHANNELS * pitch(width)),
            period: self.period,
            pitch: pitch(columns.len()),
            width,
        })
    }
}

struct AbreastRows<'a> {
    windows: Vec<Box<dyn Rows + 'a>>,
    scratch: Buffer<f32>,
    period: usize,
    pitch: usize,
    width: usize,
}

impl Rows for AbreastRows<'_> {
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
