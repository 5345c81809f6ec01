//! A packed R-tree whose nodes are tested a vector at a time.

use super::{ones, order_by, sortable};
use crate::geometry::Rect;
use crate::simd::*;

/// The children of a node, and the items of a leaf.
pub const FANOUT: usize = MAX_LANES;

/// The bounds of each child: x0, y0, x1 and y1.
type Node = [[f32; FANOUT]; 4];

const NOWHERE: [f32; 4] = [f32::INFINITY, f32::INFINITY, f32::NEG_INFINITY, f32::NEG_INFINITY];

pub struct Index {
    /// The items in packing order, `FANOUT` to a leaf.
    pub items: Vec<usize>,
    /// From the leaves' parents up to the root.
    levels: Vec<Vec<Node>>,
}

impl Index {
    pub fn new(rects: &[Rect]) -> Self {
        let items = order_by(rects.iter().map(packing_key));
        let mut bounds: Vec<_> = (items.chunks(FANOUT))
            .map(|leaf| leaf.iter().map(|&item| narrow(rects[item])).fold(NOWHERE, union))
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

    /// Fills `found` with the leaves that may hold a box which starts by the far corner of `query`
    /// and ends after its near one.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, query: Rect, found: &mut Vec<usize>) {
        let [x0, y0, x1, y1] = narrow(query);
        found.clear();
        found.extend((!self.items.is_empty()).then_some(0));
        for level in self.levels.iter().rev() {
            let parents = found.len();
            for parent in 0..parents {
                let (node, first) = (&level[found[parent]], found[parent] * FANOUT);
                let mut touched = 0;
                for at in (0..FANOUT).step_by(lanes::<S>()) {
                    let (left, top) = (load(simd, &node[0], at), load(simd, &node[1], at));
                    let (right, bottom) = (load(simd, &node[2], at), load(simd, &node[3], at));
                    let across = left.simd_le(x1) & right.simd_ge(x0);
                    touched |= (across & top.simd_le(y1) & bottom.simd_ge(y0)).to_bitmask() << at;
                }
                found.extend(ones(touched).map(|child| first + child));
            }
            found.drain(..parents);
        }
    }
}

/// Sorts boxes by size in half octaves, then into rows half their height, then along each row.
fn packing_key(rect: &Rect) -> u64 {
    let (x, y) = rect.centre();
    let band = (rect.height().abs() as f32).to_bits() >> 22;
    let row = (2.0 * y / f64::from(f32::from_bits(band << 22))) as i64 as u64;
    u64::from(band) << 55 | (row % (1 << 19)) << 36 | sortable(x) >> 28
}

/// Rounding keeps the order of edges, so no box that touches a query is lost.
fn narrow(rect: Rect) -> [f32; 4] {
    <[f64; 4]>::from(rect).map(|edge| (edge as f32).clamp(f32::MIN, f32::MAX))
}

fn union(a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
    [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
}

fn columns<T: Copy, const N: usize>(rows: &[[T; N]], padding: [T; N]) -> [[T; FANOUT]; N] {
    std::array::from_fn(|field| std::array::from_fn(|row| rows.get(row).unwrap_or(&padding)[field]))
}
