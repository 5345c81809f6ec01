//! Pooling: votes become one histogram for each cell of each block.
//!
//! A cell is any map of weights over the block's pixels, given as a sum of separable terms. An
//! R-HOG cell is one term, since its Gaussian and its bilinear weights both factor into x and y.
//!
//! The image is cut into tiles of one block stride, and a row of tiles is a band. Votes that are
//! [`shared`] between two bins reach many sums, so lanes run across tiles. A [`whole`] vote reaches
//! at most four, and is added to them where they lie.

mod shared;
mod whole;

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use super::field::{Field, VoteRows};
use super::vote::{Binning, Votes};
use super::{Descriptor, FeatureRows, Layout, MAX_BLOCK, MAX_FEATURES, Region};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::padded;
use crate::{Result, ensure};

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

    /// How many tiles a block's span covers.
    fn overlap(&self) -> Size {
        let (span, stride) = (self.span(), self.stride);
        Size::new(span.width.div_ceil(stride.width), span.height.div_ceil(stride.height))
    }
}

/// A way to turn votes into the rows of a region.
trait Method: Send + Sync {
    fn open<'a>(&'a self, voters: Voters<'a>, region: Region) -> Box<dyn FeatureRows + 'a>;
}

/// The pixels under a region's blocks.
struct Voters<'a> {
    field: Box<dyn VoteRows + 'a>,
    width: usize,
    /// The tiles in a band.
    tiles: usize,
    /// The rows that have yet to vote.
    rows: Range<isize>,
}

impl Voters<'_> {
    /// Has the next `count` rows vote, one every `pitch`, or as many as are left. Returns how many.
    fn vote(
        &mut self,
        count: usize,
        position: &mut [f32],
        strength: &mut [f32],
        pitch: usize,
    ) -> usize {
        let rows = self.rows.start..self.rows.end.min(self.rows.start + count as isize);
        self.field
            .vote_all(rows.clone(), Votes { position, strength, len: padded(self.width), pitch });
        self.rows.start = rows.end;
        rows.len()
    }
}

/// A pooling that is ready for one binning. Feature `cell × bins + bin` is that cell's bin.
pub struct Pool {
    pub layout: Layout,
    reach: Size,
    method: Box<dyn Method>,
}

impl Pool {
    pub fn new(pooling: &Pooling, binning: Binning) -> Result<Self> {
        let Pooling { block, stride, reach, ref terms } = *pooling;
        for side in [block.width, block.height, stride.width, stride.height] {
            ensure!((1..=MAX_BLOCK).contains(&side), "blocks and strides are 1 to {MAX_BLOCK} px");
        }
        ensure!(reach.width.max(reach.height) <= MAX_BLOCK, "pooling reaches over {MAX_BLOCK} px");
        let fits = |term: &Term| Size::new(term.x.len(), term.y.len()) == pooling.span();
        ensure!(terms.iter().all(fits), "pooling weights must cover {} px", pooling.span());
        let cells = terms.iter().map(|term| term.cell.saturating_add(1)).max().unwrap_or(0);
        let features = cells.saturating_mul(binning.bins);
        ensure!((1..=MAX_FEATURES).contains(&features), "a block has 1 to {MAX_FEATURES} features");
        let method: Box<dyn Method> = match binning.interpolate {
            true => Box::new(shared::Plan::new(pooling, cells, binning.bins)?),
            false => Box::new(whole::Plan::new(pooling, binning.bins)?),
        };
        Ok(Self { layout: Layout { block, stride, features }, reach, method })
    }
}

/// The unnormalised histograms of a field, by a pool that was made for its binning.
pub struct Histograms<'a> {
    pub field: Box<dyn Field + 'a>,
    pub pool: Arc<Pool>,
}

impl Descriptor for Histograms<'_> {
    fn layout(&self) -> Layout {
        self.pool.layout
    }

    fn tones(&self) -> Vec<Tone> {
        self.field.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let Pool { layout: Layout { block, stride, .. }, reach, ref method } = *self.pool;
        let width = (region.grid.width - 1) * stride.width + block.width + 2 * reach.width;
        let height = (region.grid.height - 1) * stride.height + block.height + 2 * reach.height;
        let (left, top) = (region.x - reach.width as isize, region.y - reach.height as isize);
        let field = self.field.open(source, left..left + width as isize);
        let tiles = width.div_ceil(stride.width);
        method.open(Voters { field, width, tiles, rows: top..top + height as isize }, region)
    }
}
