//! The kernel density estimate (5.1) over position and log scale, and its mean shift (5.7).

use super::index::{FANOUT, Index};
use super::ones;
use crate::simd::*;
use crate::vectorised;

/// Kernels are cut off at this many σ, where they are 0.03% of their peak.
const REACH: f32 = 4.0;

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
    nearby: Vec<usize>,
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
        Self { index, leaves, nearby: Vec::new(), close: Vec::new() }
    }

    pub fn survey(&mut self, point: Point) -> Survey {
        vectorised!(simd => self.sum_kernels(simd, point))
    }

    #[inline(always)]
    fn sum_kernels<S: Simd>(&mut self, simd: S, [x, y, scale]: Point) -> Survey {
        self.index.search(simd, [x, y, scale, x, y, scale], &mut self.nearby);
        self.close.clear();
        let zero = splat(simd, 0.0);
        let (mut pull, mut stiffness, mut mass, mut shape) = ([zero; 3], [zero; 3], zero, zero);
        for &leaf in &self.nearby {
            let columns = &self.leaves[leaf];
            for at in (0..FANOUT).step_by(lanes::<S>()) {
                let (mut inverse, mut offset, mut squared) = ([zero; 3], [zero; 3], zero);
                for (axis, here) in [x, y, scale].into_iter().enumerate() {
                    inverse[axis] = load(simd, &columns[3 + axis], at);
                    offset[axis] = (load(simd, &columns[axis], at) - here) * inverse[axis];
                    squared = offset[axis].mul_add(offset[axis], squared);
                }
                let in_reach = squared.simd_lt(REACH * REACH);
                if !in_reach.any_true() {
                    continue;
                }
                let bell = math::exp(simd, squared.min(REACH * REACH) * -0.5);
                let height = in_reach.select(bell * load(simd, &columns[6], at), zero);
                mass += height;
                shape = height.mul_add(load(simd, &columns[7], at), shape);
                // (5.4), less the factors that all kernels share.
                let share = height * inverse[0] * inverse[1];
                for axis in 0..3 {
                    let weighted = share * inverse[axis];
                    pull[axis] = weighted.mul_add(offset[axis], pull[axis]);
                    stiffness[axis] = weighted.mul_add(inverse[axis], stiffness[axis]);
                }
                for lane in ones(squared.simd_lt(1.0).to_bitmask()) {
                    self.close.push((self.index.items[leaf * FANOUT + at + lane], squared[lane]));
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
