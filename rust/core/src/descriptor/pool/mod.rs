//! Pooling: votes become one histogram for each cell of each block.
//!
//! A cell is any map of weights over the block's pixels, given as a sum of separable terms. An
//! R-HOG cell is one term, since its Gaussian and its bilinear weights both factor into x and y.
//!
//! Rows are taken a band at a time. Going down, each pixel adds its two votes, times four
//! vertical profiles, to its column's sums: one eight-lane multiply-add whatever the number of
//! bins. Going across, the columns are weighted into blocks, and a transposition leaves lanes
//! running across blocks.

mod band;
mod plan;
mod sums;

use serde::Deserialize;

use super::field::{Field, VoteRows};
use super::{Descriptor, FeatureRows, Layout, MAX_BLOCK, MAX_FEATURES, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};
use band::Band;
use plan::Plan;

/// Sums are the same bytes in any two regions whose first rows are a multiple of this apart.
pub const ROW_ALIGNMENT: usize = 12;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pooling {
    pub block: Size,
    pub stride: Size,
    /// How many pixels the terms extend past each side of the block.
    pub reach: Size,
    pub terms: Vec<Term>,
}

/// Adds `y[row] × x[column]` to the weights of `cell`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    pub cell: usize,
    pub x: Vec<f32>,
    pub y: Vec<f32>,
}

impl Pooling {
    fn span(&self) -> Size {
        Size::new(
            self.block.width + 2 * self.reach.width,
            self.block.height + 2 * self.reach.height,
        )
    }
}

/// The unnormalised histograms of a field. Feature `cell × bins + bin` is that cell's bin.
pub struct Histograms {
    field: Box<dyn Field>,
    layout: Layout,
    reach: Size,
    plan: Plan,
}

impl Histograms {
    pub fn new(field: Box<dyn Field>, pooling: &Pooling) -> Result<Self> {
        let Pooling { block, stride, reach, ref terms } = *pooling;
        for side in [block.width, block.height, stride.width, stride.height] {
            ensure!((1..=MAX_BLOCK).contains(&side), "blocks and strides are 1 to {MAX_BLOCK} px");
        }
        ensure!(reach.width.max(reach.height) <= MAX_BLOCK, "pooling reaches over {MAX_BLOCK} px");
        let fits = |term: &Term| Size::new(term.x.len(), term.y.len()) == pooling.span();
        ensure!(terms.iter().all(fits), "pooling weights must cover {} px", pooling.span());
        let cells = terms.iter().map(|term| term.cell.saturating_add(1)).max().unwrap_or(0);
        let features = cells.saturating_mul(field.bins());
        ensure!((1..=MAX_FEATURES).contains(&features), "a block has 1 to {MAX_FEATURES} features");
        Ok(Self {
            field,
            layout: Layout { block, stride, features },
            reach,
            plan: Plan::new(pooling),
        })
    }
}

impl Descriptor for Histograms {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn tones(&self) -> Vec<Tone> {
        self.field.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let (plan, grid) = (&self.plan, region.grid);
        let width = (grid.width - 1) * plan.stride.width + plan.span.width;
        let height = (grid.height - 1) * plan.stride.height + plan.span.height;
        let left = region.x - self.reach.width as isize;
        let row_len = self.layout.features * region.pitch();
        Box::new(HistogramRows {
            plan,
            votes: self.field.open(source, left..left + width as isize),
            band: Band::new(plan, &*self.field, Size::new(width, height), region),
            open_rows: Buffer::zeroed(plan.open_rows() * row_len),
            top: region.y - self.reach.height as isize,
            height,
            grid,
            steps_pooled: 0,
            next_row: 0,
        })
    }
}

struct HistogramRows<'a> {
    plan: &'a Plan,
    votes: Box<dyn VoteRows + 'a>,
    band: Band<'a>,
    /// A ring of the block rows that are still gathering votes.
    open_rows: Buffer<f32>,
    top: isize,
    height: usize,
    grid: Size,
    /// How far down the pixels are pooled, in block strides.
    steps_pooled: usize,
    next_row: usize,
}

impl HistogramRows<'_> {
    fn pool_band(&mut self) {
        let (plan, step) = (self.plan, self.steps_pooled);
        let first = step * plan.stride.height;
        let rows = (plan.steps * plan.stride.height).min(self.height - first);
        for row in 0..rows {
            self.band.vote(row, &mut *self.votes, self.top + (first + row) as isize);
        }
        let (row_len, grid) = (self.open_rows.len() / plan.open_rows(), self.grid);
        let start_of = |offset: isize| {
            let row = step.checked_add_signed(offset).filter(|&row| row < grid.height)?;
            Some(row % plan.open_rows() * row_len)
        };
        self.band.pool(rows, start_of, &mut self.open_rows);
        self.steps_pooled += plan.steps;
    }
}

impl FeatureRows for HistogramRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        while self.steps_pooled < self.next_row + self.plan.overlap {
            self.pool_band();
        }
        let slot = self.next_row % self.plan.open_rows();
        let finished = &mut self.open_rows[slot * out.len()..][..out.len()];
        let (pitch, blocks) = (pitch(self.grid.width), self.grid.width);
        vectorised!(simd => for (out, sums) in out.chunks_exact_mut(pitch).zip(finished.chunks_exact_mut(pitch)) {
            hand_over(simd, &mut sums[..padded(blocks)], out);
        });
        self.next_row += 1;
    }
}

/// Moves `sums` to `out`, and leaves zeros.
#[inline(always)]
fn hand_over<S: Simd>(simd: S, sums: &mut [f32], out: &mut [f32]) {
    for (sums, out) in sums.as_chunks_mut::<16>().0.iter_mut().zip(out.as_chunks_mut::<16>().0) {
        fearless_simd::f32x16::load_array(simd, std::mem::take(sums)).store_array(out);
    }
}
