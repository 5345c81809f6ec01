//! Sorts a pooling's terms into the sweeps and passes that pool one band of rows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Pooling;
use crate::geometry::Size;

/// The vertical profiles that one sweep sums at once.
pub const PROFILES: usize = 4;

pub struct Plan {
    pub stride: Size,
    pub span: Size,
    /// How many block strides a block's span covers, going down.
    pub overlap: usize,
    /// The columns, in whole eights, by which a block's span passes its stride.
    pub shared: usize,
    /// A band's height in block strides.
    pub steps: usize,
    pub sweeps: Vec<Sweep>,
}

/// One trip down the band.
pub struct Sweep {
    /// The rows that count, with their weight in each profile.
    pub rows: Vec<(usize, [f32; PROFILES])>,
    pub passes: Vec<Pass>,
}

/// One trip across a sweep's column sums.
pub struct Pass {
    /// The columns of a block that count, with their weight for each profile.
    pub columns: Vec<(usize, [f32; PROFILES])>,
    pub targets: [Option<Target>; PROFILES],
}

#[derive(Clone, Copy)]
pub struct Target {
    /// The row of blocks, from the one that starts at the top of the band.
    pub row: isize,
    pub cell: usize,
}

/// Weights down a band, and the weights across that complete each term which shares them.
struct Profile<'a> {
    down: Vec<f32>,
    uses: Vec<(Target, &'a [f32])>,
}

impl Plan {
    pub fn new(pooling: &Pooling) -> Self {
        let (stride, span) = (pooling.stride, pooling.span());
        let overlap = span.height.div_ceil(stride.height);
        // A taller band needs fewer trips across, so it grows while one sweep can serve it.
        let fits = |steps: &usize| profiles(pooling, overlap, *steps).len() <= PROFILES;
        let steps = (2..=PROFILES).take_while(fits).last().unwrap_or(1);
        let shared = span.width.saturating_sub(stride.width).next_multiple_of(8);
        let sweep = |profiles| Sweep::new(profiles, shared..shared + stride.width);
        let profiles = profiles(pooling, overlap, steps);
        Self {
            stride,
            span,
            overlap,
            shared,
            steps,
            sweeps: profiles.chunks(PROFILES).map(sweep).collect(),
        }
    }

    /// How many rows of blocks one band can touch.
    pub fn open_rows(&self) -> usize {
        self.overlap + self.steps - 1
    }
}

fn profiles(pooling: &Pooling, overlap: usize, steps: usize) -> Vec<Profile<'_>> {
    let stride = pooling.stride.height as isize;
    let (mut profiles, mut known) = (Vec::new(), BTreeMap::new());
    for row in 1 - overlap as isize..steps as isize {
        for term in &pooling.terms {
            let weight = |y: isize| term.y.get((y - row * stride) as usize).copied().unwrap_or(0.0);
            let down: Vec<f32> = (0..steps as isize * stride).map(weight).collect();
            if down.iter().any(|&weight| weight != 0.0) {
                let bits: Vec<u32> = down.iter().map(|weight| weight.to_bits()).collect();
                let index = *known.entry(bits).or_insert_with(|| {
                    profiles.push(Profile { down, uses: Vec::new() });
                    profiles.len() - 1
                });
                profiles[index].uses.push((Target { row, cell: term.cell }, &term.x[..]));
            }
        }
    }
    profiles
}

impl Sweep {
    /// The last pass ends on all of the columns `cleared`, whatever their weights.
    fn new(profiles: &[Profile], cleared: Range<usize>) -> Self {
        let passes = profiles.iter().map(|profile| profile.uses.len()).max().unwrap_or(0);
        let pass = |index: usize| {
            let uses: [_; PROFILES] =
                std::array::from_fn(|lane| profiles.get(lane)?.uses.get(index));
            let always = if index + 1 == passes { cleared.clone() } else { 0..0 };
            Pass {
                columns: side_by_side(|lane| uses[lane].map(|(_, across)| *across), always),
                targets: uses.map(|used| used.map(|(target, _)| *target)),
            }
        };
        Self {
            rows: side_by_side(|lane| profiles.get(lane).map(|profile| &profile.down[..]), 0..0),
            passes: (0..passes).map(pass).collect(),
        }
    }
}

/// Interleaves lists of weights, leaving out the positions where all are zero, except `always`.
fn side_by_side<'a>(
    list: impl Fn(usize) -> Option<&'a [f32]>,
    always: Range<usize>,
) -> Vec<(usize, [f32; PROFILES])> {
    let lists: [_; PROFILES] = std::array::from_fn(list);
    let len = lists.iter().flatten().map(|list| list.len()).max().unwrap_or(0);
    let weight = |list: Option<&[f32]>, position: usize| list?.get(position).copied();
    (0..len.max(always.end))
        .map(|position| (position, lists.map(|list| weight(list, position).unwrap_or(0.0))))
        .filter(|(position, weights)| always.contains(position) || *weights != [0.0; PROFILES])
        .collect()
}
