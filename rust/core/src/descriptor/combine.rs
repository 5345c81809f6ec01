//! Descriptors made of other descriptors' blocks.

use super::{Descriptor, FeatureRows, Layout, MAX_BLOCK, MAX_FEATURES, RecentBlocks, Region};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

/// Blocks that each gather `count` inner blocks, row by row, and lie `step` inner blocks apart.
pub struct Grouped {
    inner: Box<dyn Descriptor>,
    count: Size,
    step: Size,
    layout: Layout,
}

impl Grouped {
    pub fn new(inner: Box<dyn Descriptor>, count: Size, step: Size) -> Result<Self> {
        let layout = grouped_layout(inner.layout(), count, step)?;
        Ok(Self { inner, count, step, layout })
    }
}

pub fn grouped_layout(inner: Layout, count: Size, step: Size) -> Result<Layout> {
    for side in [count.width, count.height, step.width, step.height] {
        ensure!((1..=MAX_BLOCK).contains(&side), "a block has 1 to {MAX_BLOCK} cells a side");
    }
    let Layout { block, stride, features } = inner;
    within_limits(Layout {
        block: Size::new(
            block.width + (count.width - 1) * stride.width,
            block.height + (count.height - 1) * stride.height,
        ),
        stride: Size::new(stride.width * step.width, stride.height * step.height),
        features: features * count.area(),
    })
}

pub(super) fn within_limits(layout: Layout) -> Result<Layout> {
    let Layout { block, stride, features } = layout;
    let side = block.width.max(block.height).max(stride.width).max(stride.height);
    ensure!(side <= MAX_BLOCK, "blocks and strides are at most {MAX_BLOCK} px");
    ensure!(features <= MAX_FEATURES, "a block has at most {MAX_FEATURES} features");
    Ok(layout)
}

/// Fills `out` with the first of every `step` values.
#[inline(always)]
pub(super) fn take_every(step: usize, values: &[f32], out: &mut [f32]) {
    // With a constant step the compiler shuffles whole vectors.
    #[inline(always)]
    fn constant<const STEP: usize>(values: &[f32], out: &mut [f32]) {
        out.iter_mut().zip(values.as_chunks::<STEP>().0).for_each(|(out, run)| *out = run[0]);
    }
    let whole_runs = values.len() >= step * out.len();
    match step {
        1 => out.copy_from_slice(&values[..out.len()]),
        2 if whole_runs => constant::<2>(values, out),
        4 if whole_runs => constant::<4>(values, out),
        8 if whole_runs => constant::<8>(values, out),
        _ => out.iter_mut().zip(values.chunks(step)).for_each(|(out, run)| *out = run[0]),
    }
}

impl Descriptor for Grouped {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn tones(&self) -> Vec<Tone> {
        self.inner.tones()
    }

    fn is_normalised(&self) -> bool {
        self.inner.is_normalised()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let grid = Size::new(
            (region.grid.width - 1) * self.step.width + self.count.width,
            (region.grid.height - 1) * self.step.height + self.count.height,
        );
        let inner =
            RecentBlocks::new(&*self.inner, source, Region { grid, ..region }, self.count.height);
        Box::new(GroupedRows { grouped: self, inner, region, top: 0 })
    }
}

struct GroupedRows<'a> {
    grouped: &'a Grouped,
    inner: RecentBlocks<'a>,
    region: Region,
    top: usize,
}

impl FeatureRows for GroupedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        self.inner.read_to(self.top + self.grouped.count.height);
        vectorised!(simd => self.gather(simd, out));
        self.top += self.grouped.step.height;
    }
}

impl GroupedRows<'_> {
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, out: &mut [f32]) {
        let (count, step, width) = (self.grouped.count, self.grouped.step, self.region.grid.width);
        let (pitch, out_pitch) = (self.inner.pitch, self.region.pitch());
        let features = self.grouped.layout.features / count.area();
        let mut outs = out.chunks_exact_mut(features * out_pitch);
        for row in (self.top..self.top + count.height).map(|row| self.inner.row(row)) {
            for (column, out) in (0..count.width).zip(&mut outs) {
                if step.width == 1 {
                    copy_lines(
                        simd,
                        Size::new(width, features),
                        (&row[column..], pitch),
                        (out, out_pitch),
                    );
                } else {
                    for (plane, out) in row.chunks_exact(pitch).zip(out.chunks_exact_mut(out_pitch))
                    {
                        take_every(step.width, &plane[column..], &mut out[..width]);
                    }
                }
            }
        }
    }
}

/// The features of several descriptors of one stride, with their blocks centred on each other.
pub struct Joined {
    parts: Vec<Box<dyn Descriptor>>,
    layout: Layout,
}

impl Joined {
    pub fn new(parts: Vec<Box<dyn Descriptor>>) -> Result<Self> {
        ensure!(!parts.is_empty(), "there are no descriptors to join");
        let mut layout = Layout { features: 0, ..parts[0].layout() };
        for Layout { block, stride, features } in parts.iter().map(|part| part.layout()) {
            ensure!(stride == layout.stride, "strides differ: {stride} and {}", layout.stride);
            layout.block.width = layout.block.width.max(block.width);
            layout.block.height = layout.block.height.max(block.height);
            layout.features += features;
        }
        Ok(Self { parts, layout: within_limits(layout)? })
    }
}

impl Descriptor for Joined {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn tones(&self) -> Vec<Tone> {
        self.parts.iter().flat_map(|part| part.tones()).collect()
    }

    fn is_normalised(&self) -> bool {
        self.parts.iter().all(|part| part.is_normalised())
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let parts = self.parts.iter().map(|part| {
            let Layout { block, features, .. } = part.layout();
            let x = region.x + (self.layout.block.width - block.width) as isize / 2;
            let y = region.y + (self.layout.block.height - block.height) as isize / 2;
            (part.open(source, Region { x, y, ..region }), features * region.pitch())
        });
        Box::new(JoinedRows(parts.collect()))
    }
}

/// Each part's rows, and their length.
struct JoinedRows<'a>(Vec<(Box<dyn FeatureRows + 'a>, usize)>);

impl FeatureRows for JoinedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        let mut start = 0;
        for (rows, len) in &mut self.0 {
            rows.next(&mut out[start..start + *len]);
            start += *len;
        }
    }
}
