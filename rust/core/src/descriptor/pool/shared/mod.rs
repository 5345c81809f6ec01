//! Pooling of votes that are shared between two bins.
//!
//! Lanes run across tiles, so all of it is plain multiply-adds: down each column of a tile under
//! each vertical profile, then across those column sums. The bands follow each other as one line of
//! tiles, which fills the lanes at any width. A vector of tiles is a run.

mod ballots;
mod plan;
mod queue;
mod ring;
mod sums;

pub use plan::Plan;

use super::{Method, Voters};
use crate::descriptor::{FeatureRows, Region};
use crate::simd::*;
use crate::{compiled, vectorised};
use queue::Queue;
use sums::Sums;

impl Method for Plan {
    fn open<'a>(&'a self, voters: Voters<'a>, region: Region) -> Box<dyn FeatureRows + 'a> {
        let tiles = voters.tiles;
        let (queue, end) = (Queue::new(voters, self.tile), self.overlap.height * tiles);
        vectorised!(simd => {
            let sums = Sums::new(simd, self, tiles);
            Box::new(BlockRows { simd, queue, sums, region, tiles, end }) as Box<dyn FeatureRows>
        })
    }
}

struct BlockRows<'a, S: Simd> {
    simd: S,
    queue: Queue<'a>,
    sums: Sums<'a, S>,
    region: Region,
    /// The tiles in a band, and the count of tiles at which the next row of blocks is complete.
    tiles: usize,
    end: usize,
}

impl<S: Simd> FeatureRows for BlockRows<'_, S> {
    fn next(&mut self, out: &mut [f32]) {
        while self.sums.pooled() < self.end {
            self.sums.pool(self.queue.take(lanes::<S>()));
        }
        let (blocks, pitch) = (self.region.grid.width, self.region.pitch());
        compiled!(self.simd => for x in (0..blocks).step_by(lanes::<S>()) {
            self.sums.write_blocks(self.end - blocks + x, &mut out[x..], pitch);
        });
        self.end += self.tiles;
    }
}
