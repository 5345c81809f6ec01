//! scikit-image's `hog`, whose votes go whole to one bin.
//!
//! With hard bins, the last bit of a sample can move a whole vote. Rows of floats would lose that
//! bit, so [`Ballots`] casts the votes from the caller's own samples. On an edge the last bit of
//! NumPy's arctangent decides, and that depends on the processor. So those votes wait between the
//! pipeline's pooling and its normalisation, until the caller has had NumPy find their angles.

mod ballots;
mod exact;
mod gradients;
mod samples;

use std::sync::{Arc, Mutex};

use serde::Deserialize;

pub use ballots::Withheld;
pub use samples::Raw;

use crate::descriptor::pool::{Histograms, Pool, Pooling};
use crate::descriptor::{
    Grouped, Layout, Norm, Normalised, Region, Stored, describe, grouped_layout,
};
use crate::geometry::Size;
use crate::image::Blank;
use crate::{Job, Result};
use ballots::{Ballots, Bins};

const NEXT_CELL: Size = Size::new(1, 1);

#[derive(Deserialize)]
pub struct Recipe {
    bins: usize,
    /// The mean over a cell.
    pooling: Pooling,
    /// A block's size in cells.
    block: Size,
    steps: Vec<Norm>,
}

pub struct Hog {
    bins: Bins,
    pool: Arc<Pool>,
    block: Size,
    steps: Vec<Norm>,
    pub layout: Layout,
}

/// The histograms of an image's cells, and the votes that they lack.
pub struct Cells {
    map: Stored,
    /// The blocks that they make.
    grid: Size,
    pub withheld: Withheld,
}

impl Hog {
    pub fn new(Recipe { bins, pooling, block, steps }: Recipe) -> Result<Self> {
        let bins = Bins::new(bins);
        let pool = Arc::new(Pool::new(&pooling, bins.binning)?);
        let layout = grouped_layout(pool.layout, block, NEXT_CELL)?;
        Ok(Self { bins, pool, block, steps, layout })
    }

    /// The image must hold a block.
    pub fn cells(&self, job: &Job, raw: Raw) -> Result<Cells> {
        let withheld = Mutex::default();
        let field = Box::new(Ballots {
            raw,
            bins: &self.bins,
            cell: self.pool.layout.block,
            withheld: &withheld,
        });
        let cells = Histograms { field, pool: self.pool.clone() };
        let map = Stored::new(job, &cells, &Blank, self.pool.layout.grid(raw.size))?;
        drop(cells);
        let grid = self.layout.grid(raw.size);
        Ok(Cells { map, grid, withheld: withheld.into_inner().expect("no worker panicked") })
    }

    /// Writes the blocks, given the angle in radians of each open vote.
    pub fn blocks<T: From<f32> + Send>(
        &self,
        job: &Job,
        cells: Cells,
        angles: &[f64],
        out: &mut [T],
    ) -> Result<()> {
        let (Cells { mut map, grid, withheld }, Layout { block: cell, features: bins, .. }) =
            (cells, self.pool.layout);
        for (&(index, strength), &angle) in withheld.open.iter().zip(angles) {
            if let Some(bin) = exact::bin(angle, bins) {
                map.block_mut(index)[bin] += strength / cell.area() as f32;
            }
        }
        let inner = Box::new(Grouped::new(Box::new(map), self.block, NEXT_CELL)?);
        let blocks = Normalised { inner, steps: self.steps.clone() };
        describe(job, &blocks, &Blank, Region::at_origin(grid), out)
    }
}
