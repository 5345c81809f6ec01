//! Boosted trees with early rejection.
//!
//! Every tree is complete and stored as a heap, so a walk takes `depth` steps whatever the data.

use crate::{Result, ensure};

/// Trees walked side by side, so that their loads overlap. A window can be rejected after each group.
const GROUP: usize = 8;
const MAX_DEPTH: usize = 12;

/// Goes right when feature `first`, less feature `second` if that is another, exceeds `threshold`.
#[derive(Clone, Copy)]
pub struct Split {
    pub first: u32,
    pub second: u32,
    pub threshold: f32,
}

impl Split {
    #[inline(always)]
    fn goes_right(self, row: &[f32]) -> bool {
        let is_pair = f32::from(self.first != self.second);
        row[self.first as usize] - is_pair * row[self.second as usize] > self.threshold
    }
}

pub struct Trees {
    depth: usize,
    splits: Vec<Split>,
    leaves: Vec<f32>,
    /// For each tree, the least sum so far with which a window may go on.
    floors: Vec<f32>,
}

impl Trees {
    /// There is a tree for each of `floors`. They will read rows of `features` values.
    pub fn new(
        features: usize,
        splits: Vec<Split>,
        leaves: Vec<f32>,
        floors: Vec<f32>,
    ) -> Result<Self> {
        let count = floors.len();
        let fits = |depth: &usize| leaves.len() == count << depth;
        let depth = (1..=MAX_DEPTH).find(fits).unwrap_or(0);
        ensure!(
            depth > 0 && splits.len() + count == leaves.len(),
            "trees must be complete, and 1 to {MAX_DEPTH} splits deep"
        );
        ensure!(
            splits.iter().all(|split| (split.first.max(split.second) as usize) < features),
            "a tree asks for a feature beyond the {features} that there are"
        );
        Ok(Self { depth, splits, leaves, floors })
    }

    /// The sum of the row's leaves, or −∞ if it was rejected on the way.
    pub fn score(&self, row: &[f32]) -> f32 {
        let (leaves_each, splits_each) = (1 << self.depth, (1 << self.depth) - 1);
        let groups = (self.splits.chunks(GROUP * splits_each))
            .zip(self.leaves.chunks(GROUP * leaves_each))
            .zip(self.floors.chunks(GROUP));
        let mut sum = 0.0;
        for ((splits, leaves), floors) in groups {
            let nodes = &mut [0; GROUP][..floors.len()];
            for _ in 0..self.depth {
                for (node, tree) in nodes.iter_mut().zip(splits.chunks_exact(splits_each)) {
                    *node = 2 * *node + 1 + usize::from(tree[*node].goes_right(row));
                }
            }
            for ((node, tree), floor) in nodes.iter().zip(leaves.chunks(leaves_each)).zip(floors) {
                sum += tree[node - splits_each];
                if sum < *floor {
                    return f32::NEG_INFINITY;
                }
            }
        }
        sum
    }
}
