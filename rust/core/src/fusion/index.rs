//! A packed R-tree whose nodes are tested a vector at a time.

use super::{order_by, sortable};
use crate::simd::*;

/// The children of a node, and the items of a leaf.
pub const FANOUT: usize = MAX_LANES;

/// The lowest x, y and size, then the highest.
pub type Bounds = [f32; 6];

/// The bounds of each child, as columns.
type Node = [[f32; FANOUT]; 6];

const NOWHERE: Bounds = [f32::NAN; 6];

pub struct Index {
    /// The items in packing order, `FANOUT` to a leaf.
    pub items: Vec<usize>,
    /// From the leaves' parents up to the root.
    levels: Vec<Vec<Node>>,
}

impl Index {
    pub fn new(extents: &[Bounds]) -> Self {
        let items = order_by(extents.iter().map(packing_key));
        let mut bounds: Vec<_> = (items.chunks(FANOUT))
            .map(|leaf| leaf.iter().map(|&item| extents[item]).fold(NOWHERE, union))
            .collect();
        let mut levels = Vec::new();
        while levels.is_empty() || bounds.len() > 1 {
            let families = bounds.chunks(FANOUT);
            levels.push(families.clone().map(|children| columns(children, NOWHERE)).collect());
            bounds = families.map(|all| all.iter().copied().fold(NOWHERE, union)).collect();
        }
        Self { items, levels }
    }

    /// The fields of each leaf's items as columns, with `padding` after the last item.
    pub fn leaves<T: Copy, const N: usize>(
        &self,
        fields: impl Fn(usize) -> [T; N],
        padding: [T; N],
    ) -> Vec<[[T; FANOUT]; N]> {
        let leaf = |items: &[usize]| {
            let mut rows = [padding; FANOUT];
            rows.iter_mut().zip(items).for_each(|(row, &item)| *row = fields(item));
            columns(&rows, padding)
        };
        self.items.chunks(FANOUT).map(leaf).collect()
    }

    /// Fills `found` with the leaves that may hold an item which, on every axis, starts by the
    /// highest value of `query` and ends at or after its lowest.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, query: Bounds, found: &mut Vec<usize>) {
        found.clear();
        found.extend((!self.items.is_empty()).then_some(0));
        for level in self.levels.iter().rev() {
            let parents = found.len();
            for parent in 0..parents {
                let (node, first) = (&level[found[parent]], found[parent] * FANOUT);
                let mut touched = u64::MAX;
                for axis in 0..3 {
                    let mut along = 0;
                    for at in (0..FANOUT).step_by(lanes::<S>()) {
                        let starts = load(simd, &node[axis], at).simd_le(query[3 + axis]);
                        let ends = load(simd, &node[3 + axis], at).simd_ge(query[axis]);
                        along |= (starts & ends).to_bitmask() << at;
                    }
                    touched &= along;
                }
                found.extend(ones(touched).map(|child| first + child));
            }
            found.drain(..parents);
        }
    }
}

/// Sorts items by height in half octaves, then into rows of half their height, then by x.
fn packing_key(&[x0, y0, _, x1, y1, _]: &Bounds) -> u64 {
    let band = (y1 - y0).abs().to_bits() >> 22;
    let row = ((y0 + y1) / f32::from_bits(band << 22)) as i64 as u64;
    u64::from(band) << 55 | (row % (1 << 19)) << 36 | sortable((x0 + x1).into()) >> 28
}

fn union(a: Bounds, b: Bounds) -> Bounds {
    std::array::from_fn(|at| if at < 3 { a[at].min(b[at]) } else { a[at].max(b[at]) })
}

fn columns<T: Copy, const N: usize>(rows: &[[T; N]], padding: [T; N]) -> [[T; FANOUT]; N] {
    std::array::from_fn(|field| std::array::from_fn(|row| rows.get(row).unwrap_or(&padding)[field]))
}
