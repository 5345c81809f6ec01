//! Boosted trees with early rejection.
//!
//! Every tree is complete and stored as a heap, so a walk takes `depth` steps whatever the data.

use crate::{Result, ensure};

/// Trees walked side by side, so that their loads overlap.
const GROUP: usize = 8;
const MAX_DEPTH: usize = 12;

/// Goes right when feature `first`, less feature `second` if that is another, exceeds `threshold`.
#[derive(Clone, Copy)]
pub struct Split {
    pub first: u32,
    pub second: u32,
    pub threshold: f32,
}

/// A split in the form that needs no branch: a lone feature is less nothing times itself.
#[derive(Clone, Copy, Default)]
struct Node {
    first: u32,
    second: u32,
    share: f32,
    threshold: f32,
}

pub struct Trees {
    features: usize,
    depth: usize,
    /// As [group][node][tree]. Trees that add nothing fill up the last group.
    nodes: Vec<[Node; GROUP]>,
    leaves: Vec<[f32; GROUP]>,
    /// For each tree, the least sum so far with which a window may go on.
    floors: Vec<[f32; GROUP]>,
}

impl Trees {
    /// There is a tree for each of `floors`. They will read rows of `features` values.
    pub fn new(features: usize, splits: &[Split], leaves: &[f32], floors: &[f32]) -> Result<Self> {
        let count = floors.len();
        let depth = (1..=MAX_DEPTH).find(|depth| leaves.len() == count << depth).unwrap_or(0);
        ensure!(
            depth > 0 && splits.len() + count == leaves.len(),
            "trees must be complete, and 1 to {MAX_DEPTH} splits deep"
        );
        ensure!(
            splits.iter().all(|split| (split.first.max(split.second) as usize) < features),
            "a tree asks for a feature beyond the {features} that there are"
        );
        let node = |&Split { first, second, threshold }: &Split| Node {
            first,
            second,
            share: f32::from(first != second),
            threshold,
        };
        let nodes: Vec<_> = splits.iter().map(node).collect();
        Ok(Self {
            features,
            depth,
            nodes: side_by_side(&nodes, (1 << depth) - 1, Node::default()),
            leaves: side_by_side(leaves, 1 << depth, 0.0),
            floors: side_by_side(floors, 1, f32::NEG_INFINITY),
        })
    }

    pub fn features(&self) -> usize {
        self.features
    }

    /// The sum of the row's leaves, or −∞ if it was rejected on the way.
    pub fn score(&self, row: &[f32]) -> f32 {
        assert_eq!(row.len(), self.features);
        let splits = (1 << self.depth) - 1;
        let groups = self.nodes.chunks_exact(splits).zip(self.leaves.chunks_exact(splits + 1));
        let mut sum = 0.0;
        for ((nodes, leaves), floors) in groups.zip(&self.floors) {
            let mut places = [0; GROUP];
            for _ in 0..self.depth {
                for (tree, place) in places.iter_mut().enumerate() {
                    let node = &nodes[*place][tree];
                    // SAFETY: `new` checked that every node's features lie within such a row.
                    let [first, second] = [node.first, node.second]
                        .map(|feature| unsafe { *row.get_unchecked(feature as usize) });
                    let right = first - node.share * second > node.threshold;
                    *place = 2 * *place + 1 + usize::from(right);
                }
            }
            for (tree, place) in places.into_iter().enumerate() {
                sum += leaves[place - splits][tree];
                if sum < floors[tree] {
                    return f32::NEG_INFINITY;
                }
            }
        }
        sum
    }
}

/// From [tree][item], with `each` items a tree, to [group][item][tree].
fn side_by_side<T: Copy>(items: &[T], each: usize, filler: T) -> Vec<[T; GROUP]> {
    let across = |group: &[T], item: usize| {
        std::array::from_fn(|tree| *group.get(tree * each + item).unwrap_or(&filler))
    };
    let groups = items.chunks(GROUP * each);
    groups.flat_map(|group| (0..each).map(move |item| across(group, item))).collect()
}
