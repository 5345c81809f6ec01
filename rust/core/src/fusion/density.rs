//! The kernel density estimate (5.1) over position and log scale, and its mean shift (5.7).

use super::index::{FANOUT, Index};
use crate::simd::*;
use crate::vectorised;

/// Kernels are cut off at this many σ, where they are 0.03% of their peak.
const REACH: f32 = 4.0;

// Where a leaf's columns start, after the three of the centre.
const INVERSE: usize = 3;
const WEIGHT: usize = 6;
const SHAPE: usize = 7;

/// x, y, and the logarithm of a box's side: the root of its area.
pub type Point = [f32; 3];

/// The Gaussian kernel of one hit.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub centre: Point,
    pub sigma: Point,
    pub weight: f32,
    /// The logarithm of the box's width over its side.
    pub shape: f32,
}

impl Kernel {
    /// Whether sums over this kernel, which hold 1/σ⁴, stay within single precision.
    pub fn is_sound(&self) -> bool {
        self.sigma.iter().all(|sigma| (1e-8..1e8).contains(sigma))
            && self.centre.iter().all(|axis| axis.abs() < 1e9)
    }
}

/// What the density is like at a point.
pub struct Survey {
    pub shift: Point,
    /// The kernel-weighted sum of the weights.
    pub mass: f32,
    /// The kernel-weighted mean of the shapes.
    pub shape: f32,
}

pub struct Density {
    index: Index,
    /// Columns of centre, 1/σ, weight and shape.
    leaves: Vec<[[f32; FANOUT]; 8]>,
    /// Scratch: the leaves near the point being surveyed, and a value for each of their kernels.
    nearby: Vec<usize>,
    values: Vec<[f32; FANOUT]>,
    /// The kernels within one σ of the last point surveyed, and their squared distances in σ.
    pub close: Vec<(usize, f32)>,
}

impl Density {
    pub fn new(kernels: &[Kernel]) -> Self {
        let support = |&Kernel { centre: [x, y, scale], sigma, .. }: &Kernel| {
            let [dx, dy, ds] = sigma.map(|sigma| REACH * sigma);
            [x - dx, y - dy, scale - ds, x + dx, y + dy, scale + ds]
        };
        let index = Index::new(&kernels.iter().map(support).collect::<Vec<_>>());
        let fields = |kernel: usize| {
            let Kernel { centre: [x, y, scale], sigma, weight, shape } = kernels[kernel];
            [x, y, scale, 1.0 / sigma[0], 1.0 / sigma[1], 1.0 / sigma[2], weight, shape]
        };
        let out_of_reach = [0.0, 0.0, 1e6, 1.0, 1.0, 1.0, 0.0, 0.0];
        let leaves = index.leaves(fields, out_of_reach);
        Self { index, leaves, nearby: Vec::new(), values: Vec::new(), close: Vec::new() }
    }

    /// In three short passes, whose turns the processor overlaps: one long pass runs at half speed.
    pub fn survey(&mut self, point: Point) -> Survey {
        vectorised!(simd => {
            self.measure(simd, point);
            self.apply_bell(simd);
            self.sum(simd, point)
        })
    }

    /// Finds the leaves in reach of `point`, and their kernels' squared distances (5.2).
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, point @ [x, y, scale]: Point) {
        self.index.search(simd, [x, y, scale, x, y, scale], &mut self.nearby);
        self.close.clear();
        self.values.resize(self.values.len().max(self.nearby.len()), [0.0; FANOUT]);
        let (nearby, values) = (&mut self.nearby[..], &mut self.values[..]);
        let mut reached = 0;
        for candidate in 0..nearby.len() {
            let (leaf, distances) = (nearby[candidate], &mut values[reached]);
            let columns = &self.leaves[leaf];
            let (mut in_reach, mut close) = (false, 0);
            for at in (0..FANOUT).step_by(lanes::<S>()) {
                let mut squared = splat(simd, 0.0);
                for axis in 0..3 {
                    let offset = load(simd, &columns[axis], at) - point[axis];
                    let sigmas = offset * load(simd, &columns[INVERSE + axis], at);
                    squared = sigmas.mul_add(sigmas, squared);
                }
                store(squared, distances, at);
                in_reach |= squared.simd_lt(REACH * REACH).any_true();
                close |= squared.simd_lt(1.0).to_bitmask() << at;
            }
            for at in ones(close) {
                self.close.push((self.index.items[leaf * FANOUT + at], distances[at]));
            }
            nearby[reached] = leaf;
            reached += usize::from(in_reach);
        }
        self.nearby.truncate(reached);
    }

    /// Turns the squared distances into values of the bell curve.
    #[inline(always)]
    fn apply_bell<S: Simd>(&mut self, simd: S) {
        for values in &mut self.values[..self.nearby.len()] {
            for at in (0..FANOUT).step_by(lanes::<S>()) {
                let squared = load(simd, values, at);
                let bell = math::exp(simd, squared * -0.5);
                store(squared.simd_lt(REACH * REACH).select(bell, splat(simd, 0.0)), values, at);
            }
        }
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, point: Point) -> Survey {
        let zero = splat(simd, 0.0);
        let (mut pull, mut stiffness, mut mass, mut shape) = ([zero; 3], [zero; 3], zero, zero);
        for (&leaf, bells) in self.nearby.iter().zip(&self.values) {
            let columns = &self.leaves[leaf];
            for at in (0..FANOUT).step_by(lanes::<S>()) {
                let height = load(simd, bells, at) * load(simd, &columns[WEIGHT], at);
                mass += height;
                shape = height.mul_add(load(simd, &columns[SHAPE], at), shape);
                // (5.4), less the factors that all kernels share.
                let per_area =
                    load(simd, &columns[INVERSE], at) * load(simd, &columns[INVERSE + 1], at);
                let share = height * per_area;
                for axis in 0..3 {
                    let inverse = load(simd, &columns[INVERSE + axis], at);
                    let weighted = share * (inverse * inverse);
                    let offset = load(simd, &columns[axis], at) - point[axis];
                    pull[axis] = weighted.mul_add(offset, pull[axis]);
                    stiffness[axis] += weighted;
                }
            }
        }
        let mut shift = [0.0; 3];
        for axis in 0..3 {
            shift[axis] = ratio(pull[axis].reduce_sum(), stiffness[axis].reduce_sum());
        }
        let mass = mass.reduce_sum();
        Survey { shift, mass, shape: ratio(shape.reduce_sum(), mass) }
    }
}

/// Zero where no kernel reaches.
fn ratio(sum: f32, total: f32) -> f32 {
    Some(sum / total).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}
