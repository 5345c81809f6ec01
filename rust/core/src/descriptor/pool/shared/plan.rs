//! Sorts a pooling's terms into the sums that go down a band and the sums that go across it.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::descriptor::pool::{Pooling, Term};
use crate::geometry::Size;
use crate::{Result, ensure};

/// The most column sums of one tile that wait for the next band: a gigabyte for two runs.
const MAX_WAITING: usize = 1 << 23;

pub struct Plan {
    pub tile: Size,
    /// How many tiles a block's span covers.
    pub overlap: Size,
    /// The columns and rows of a tile that any block covers.
    pub used: Size,
    /// How many distinct sets of vertical weights the terms have.
    pub profiles: usize,
    /// How many partial sums wait for the next band.
    pub waiting: usize,
    /// The bin that each slot of a sum stands for: the even bins, then the odd. They go one past
    /// the last bin, which is the first again.
    pub slots: Vec<f32>,
    /// Each feature's slot, counted through all cells, and the other slot of a first bin.
    pub features: Vec<(usize, Option<usize>)>,
    pub sweeps: Vec<Sweep>,
    /// For each cell, and each tile of its block from the left, the column sums that it takes.
    pub cells: Vec<Vec<Vec<Tap>>>,
}

/// One trip down a band, which sums three parts at a time. The middle place can serve two parts
/// that share no row, so one sweep does all of R-HOG.
pub struct Sweep {
    /// The first, the two in the middle, and the last. A part comes after the one above it.
    pub parts: [Option<Part>; 4],
    /// For each of the middle parts, the rows that count and their three weights.
    pub rows: [Vec<(usize, [f32; 3])>; 2],
}

/// A profile's sum as far as the bottom of one of its bands.
#[derive(Clone, Copy)]
pub struct Part {
    /// The waiting sum of the bands above.
    pub above: Option<usize>,
    pub into: Store,
}

#[derive(Clone, Copy)]
pub enum Store {
    Waiting(usize),
    Profile(usize),
}

#[derive(Clone, Copy)]
pub struct Tap {
    /// Counted through all of a tile's columns in each profile.
    pub column: usize,
    pub weight: f32,
}

impl Plan {
    pub fn new(pooling: &Pooling, cells: usize, bins: usize) -> Result<Self> {
        let (stride, span, overlap) = (pooling.stride, pooling.span(), pooling.overlap());
        let used = Size::new(stride.width.min(span.width), stride.height.min(span.height));
        let mut cells = vec![vec![Vec::new(); overlap.width]; cells];
        let (mut profiles, mut known) = (Vec::new(), BTreeMap::new());
        for Term { cell, x, y } in &pooling.terms {
            let bits: Vec<u32> = y.iter().map(|weight| weight.to_bits()).collect();
            let profile = *known.entry(bits).or_insert_with(|| {
                profiles.push(&y[..]);
                profiles.len() - 1
            });
            for (taps, weights) in cells[*cell].iter_mut().zip(x.chunks(stride.width)) {
                let all = (profile * used.width..).zip(weights);
                let all = all.map(|(column, &weight)| Tap { column, weight });
                taps.extend(all.filter(|tap| tap.weight != 0.0));
            }
        }
        let parts = parts(&profiles, stride.height);
        let waiting = parts.len() - profiles.len();
        ensure!(
            waiting * used.width * bins <= MAX_WAITING,
            "these blocks overlap by too many rows for their width: use a longer block stride"
        );
        let slots = (0..=bins).step_by(2).chain((1..=bins).step_by(2));
        let slot = |cell: usize, bin: usize| cell * (bins + 1) + bin % 2 * (bins / 2 + 1) + bin / 2;
        let feature = |cell, bin| (slot(cell, bin), (bin == 0).then(|| slot(cell, bins)));
        Ok(Self {
            tile: stride,
            overlap,
            used,
            profiles: profiles.len(),
            waiting,
            slots: slots.map(|bin| bin as f32).collect(),
            features: (0..cells.len() * bins).map(|n| feature(n / bins, n % bins)).collect(),
            sweeps: sweeps(&parts, used.height),
            cells,
        })
    }

    pub fn bins(&self) -> usize {
        self.slots.len() - 1
    }

    /// The slots of the even bins, and of the odd.
    pub fn parities(&self) -> [Range<usize>; 2] {
        let evens = self.slots.len().div_ceil(2);
        [0..evens, evens..self.slots.len()]
    }
}

/// Cuts profiles into bands of `height`, from the first that has any weight.
fn parts<'a>(profiles: &[&'a [f32]], height: usize) -> Vec<(Part, &'a [f32])> {
    let mut parts = Vec::new();
    for (profile, weights) in profiles.iter().enumerate() {
        let first = weights.iter().position(|&weight| weight != 0.0).unwrap_or(0);
        let (mut bands, mut above) = (weights.chunks(height).skip(first / height), None);
        while let Some(band) = bands.next() {
            let waiting = parts.len() - profile;
            let into =
                if bands.len() == 0 { Store::Profile(profile) } else { Store::Waiting(waiting) };
            parts.push((Part { above: above.replace(waiting), into }, band));
        }
    }
    parts
}

impl Sweep {
    pub fn has_middle(&self) -> bool {
        self.parts[1].is_some()
    }
}

fn sweeps(mut parts: &[(Part, &[f32])], height: usize) -> Vec<Sweep> {
    const NONE: usize = usize::MAX;
    let mut sweeps = Vec::new();
    while !parts.is_empty() {
        let weight = |part: usize, row: usize| {
            *parts.get(part).and_then(|(_, weights)| weights.get(row)).unwrap_or(&0.0)
        };
        let are_apart = (0..height).all(|row| weight(1, row) == 0.0 || weight(2, row) == 0.0);
        let chosen = match parts.len() {
            ..=2 => [0, NONE, NONE, 1],
            _ if are_apart => [0, 1, 2, 3],
            _ => [0, 1, NONE, 2],
        };
        let mut rows = [Vec::new(), Vec::new()];
        for row in 0..height {
            let [first, early, late, last] = chosen.map(|part| weight(part, row));
            if [first, early, late, last] != [0.0; 4] {
                rows[usize::from(late != 0.0)].push((row, [first, early + late, last]));
            }
        }
        sweeps.push(Sweep { parts: chosen.map(|part| Some(parts.get(part)?.0)), rows });
        parts = parts.get(chosen[3] + 1..).unwrap_or_default();
    }
    sweeps
}
