//! Many small windows, described side by side as one wide image so that they fill the lanes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::extract::{LARGEST_STRIP, Planar, describe_rows, work};
use super::{Descriptor, RecentBlocks, Region, describe};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Blank, MAX_CHANNELS, MOST_ROWS, Rows, Source, Tone};
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// The pixels across one row of windows: enough to spread the cost of each row's set-up.
const WIDTH: usize = 320;
/// Fewer windows than this do not repay measuring the space between them.
const FEWEST: usize = 8;
/// From this many blocks across, the gap beside a window costs more than its own set-up.
const WIDE_ENOUGH: usize = 4;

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
        let windows: Vec<_> = (group * count..).take(out.len() / len).map(&window).collect();
        abreast.describe(descriptor, &windows, out);
    })
}

/// How windows of one grid of blocks lie side by side, for one descriptor.
struct Abreast {
    grid: Size,
    /// Blocks from one window to the next: its own, and the gap that keeps filters off the next.
    spacing: usize,
}

impl Abreast {
    fn new(descriptor: &dyn Descriptor, grid: Size) -> Self {
        let (layout, region, gauge) =
            (descriptor.layout(), Region::at_origin(grid), Gauge::default());
        // Some stages open their source only for their first row.
        descriptor.open(&gauge, region).next(&mut Buffer::zeroed(layout.features * region.pitch()));
        Self {
            grid,
            spacing: gauge.widest.into_inner().div_ceil(layout.stride.width).max(grid.width),
        }
    }

    /// Writes the blocks of one window after another. There is at least one.
    fn describe<S: Source>(&self, descriptor: &dyn Descriptor, windows: &[S], out: &mut [f32]) {
        let (&Self { grid, spacing }, layout) = (self, descriptor.layout());
        let source = Spaced { windows, period: spacing * layout.stride.width };
        let whole = Size::new((windows.len() - 1) * spacing + grid.width, grid.height);
        let mut rows = RecentBlocks::new(descriptor, &source, Region::at_origin(whole), 1);
        let row_len = grid.width * layout.features;
        for y in 0..grid.height {
            rows.read_to(y + 1);
            let row = Planar { values: rows.row(y), pitch: rows.pitch };
            for (window, out) in out.chunks_exact_mut(grid.height * row_len).enumerate() {
                let first = window * spacing;
                row.interleave(first..first + grid.width, &mut out[y * row_len..][..row_len]);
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
            scratch: Buffer::zeroed(MOST_ROWS * MAX_CHANNELS * pitch(width)),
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
        self.read_rows(y..y + 1, out, self.channels() * self.pitch);
    }

    fn read_rows(&mut self, rows: Range<isize>, out: &mut [f32], len: usize) {
        let (channels, width, own_pitch) = (self.channels(), self.width, pitch(self.width));
        for (top, out) in rows.clone().step_by(MOST_ROWS).zip(out.chunks_mut(MOST_ROWS * len)) {
            let rows = top..rows.end.min(top + MOST_ROWS as isize);
            // From the left, so that each window covers what the one before wrote past its end.
            for (index, window) in self.windows.iter_mut().enumerate() {
                let own_len = window.channels() * own_pitch;
                window.read_rows(rows.clone(), &mut self.scratch, own_len);
                // A grey window among coloured ones stands in every channel.
                let step = if window.channels() == 1 { 0 } else { own_pitch };
                vectorised!(simd => for channel in 0..channels {
                    let to = channel * self.pitch + index * self.period;
                    let from = (&self.scratch[channel * step..], own_len);
                    copy_lines(simd, Size::new(width, rows.len()), from, (&mut out[to..], len));
                });
            }
        }
    }
}
