//! Windows' descriptors in OpenCV's order, in which a window's blocks run down its columns.

use crate::buffer::Buffer;
use crate::descriptor::{Descriptor, Layout, Region, describe, describe_into};
use crate::geometry::Size;
use crate::image::{Border, Extended, Image};
use crate::{Job, Result};

/// Windows start `padding` outside the image's top left corner, and lie `stride` apart.
#[derive(Clone, Copy)]
pub struct Lattice {
    pub stride: Size,
    pub padding: Size,
}

impl Lattice {
    /// How many windows fit across and down.
    pub fn count(&self, image: Size, window: Size) -> Size {
        let Size { width, height } = self.padding;
        let padded = Size::new(image.width + 2 * width, image.height + 2 * height);
        Layout { block: window, stride: self.stride, features: 0 }.grid(padded)
    }

    /// The top left pixel of the window in a column and row.
    fn corner(&self, column: usize, row: usize) -> [isize; 2] {
        [
            (column * self.stride.width) as isize - self.padding.width as isize,
            (row * self.stride.height) as isize - self.padding.height as isize,
        ]
    }
}

/// Along one axis, every `period`th window lies on the same grid of blocks, `step` blocks further.
#[derive(Clone, Copy)]
struct Repeat {
    period: usize,
    step: usize,
}

impl Repeat {
    fn new(stride: usize, block_stride: usize) -> Self {
        let period = (1..block_stride).find(|n| (n * stride).is_multiple_of(block_stride));
        let period = period.unwrap_or(block_stride);
        Self { period, step: period * stride / block_stride }
    }

    /// The blocks that windows `first`, `first` + `period`, ... of `count` cover.
    fn blocks(self, first: usize, count: usize, window: usize) -> usize {
        (count - 1 - first) / self.period * self.step + window
    }
}

pub fn describe_lattice(
    job: &Job,
    descriptor: &dyn Descriptor,
    image: Image,
    window: Size,
    lattice: Lattice,
    out: &mut [f32],
) -> Result<()> {
    let (layout, count) = (descriptor.layout(), lattice.count(image.size(), window));
    let (blocks, features) = (layout.grid(window), layout.features);
    let across = Repeat::new(lattice.stride.width, layout.stride.width);
    let down = Repeat::new(lattice.stride.height, layout.stride.height);
    if count.area() > 1 && across.step * down.step > blocks.area() {
        // A grid would hold more blocks than its windows use.
        let corners = (0..count.area()).map(|n| lattice.corner(n % count.width, n / count.width));
        return describe_each(job, descriptor, image, window, corners.map(Some), out);
    }
    let (source, length) = (Extended(image, Border::Reflect), blocks.area() * features);
    for top in 0..down.period.min(count.height) {
        for left in 0..across.period.min(count.width) {
            let [x, y] = lattice.corner(left, top);
            let grid = Size::new(
                across.blocks(left, count.width, blocks.width),
                down.blocks(top, count.height, blocks.height),
            );
            let mut map = Buffer::zeroed(grid.area() * features);
            describe(job, descriptor, &source, Region { x, y, grid }, &mut map)?;
            let rows = out.chunks_exact_mut(count.width * length).skip(top).step_by(down.period);
            job.for_each(rows.enumerate(), |(row, out)| {
                let windows = out.chunks_exact_mut(length).skip(left).step_by(across.period);
                for (column, out) in windows.enumerate() {
                    let first = row * down.step * grid.width + column * across.step;
                    by_columns(&map[first * features..], grid.width, blocks, out);
                }
            })?;
        }
    }
    Ok(())
}

pub fn describe_each(
    job: &Job,
    descriptor: &dyn Descriptor,
    image: Image,
    window: Size,
    corners: impl Iterator<Item = Option<[isize; 2]>> + Send,
    out: &mut [f32],
) -> Result<()> {
    let (layout, source) = (descriptor.layout(), Extended(image, Border::Reflect));
    let grid = layout.grid(window);
    let windows = out.chunks_exact_mut(grid.area() * layout.features);
    job.for_each(corners.zip(windows), |(corner, out)| {
        let Some([x, y]) = corner else { return out.fill(0.0) };
        let mut map = Buffer::zeroed(out.len());
        describe_into(descriptor, &source, Region { x, y, grid }, &mut map);
        by_columns(&map, grid.width, grid, out);
    })
}

/// Copies the first `blocks` of a map that is `width` blocks wide, column by column.
fn by_columns(map: &[f32], width: usize, blocks: Size, out: &mut [f32]) {
    let features = out.len() / blocks.area();
    for (column, out) in out.chunks_exact_mut(blocks.height * features).enumerate() {
        for (row, out) in out.chunks_exact_mut(features).enumerate() {
            out.copy_from_slice(&map[(row * width + column) * features..][..features]);
        }
    }
}
