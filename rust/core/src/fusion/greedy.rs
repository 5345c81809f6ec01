//! Greedy suppression, with optional box voting.

use fearless_simd::f64x8;
use serde::Deserialize;

use super::index::{Bounds, FANOUT, Index};
use super::{Fused, ranking};
use crate::geometry::Rect;
use crate::simd::*;
use crate::{Job, Result, ensure, vectorised};

/// Keeps the strongest hit, drops those that it covers, and repeats.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Greedy {
    /// A hit goes when its intersection over union with a kept box is above this.
    pub iou: Option<f64>,
    /// It also goes when the intersection is above this share of the smaller of the two.
    pub overlap: Option<f64>,
    /// Dropped hits with at least this IoU are averaged into the kept box, weighted by score.
    pub vote: Option<f64>,
}

impl Greedy {
    pub fn fuse(&self, rects: &[Rect], scores: &[f64], job: &Job) -> Result<Vec<Fused>> {
        for (name, limit) in [("iou", self.iou), ("overlap", self.overlap), ("vote", self.vote)] {
            let limit = limit.unwrap_or(0.0);
            ensure!((0.0..=1.0).contains(&limit), "{name} must be from 0 to 1, not {limit}");
        }
        let ranking = ranking(rects, scores)?;
        job.check()?;
        let index = Index::new(&rects.iter().map(|&rect| extent(rect)).collect::<Vec<_>>());
        job.check()?;
        let leaves = index.leaves(|hit| rects[hit].into(), [0.0; 4]);
        let mut open = vec![true; rects.len()];
        // A bit for each hit that no kept box has covered, so that spent leaves cost nothing.
        let mut uncovered = vec![u64::MAX >> (64 - FANOUT); leaves.len()];
        let (mut fused, mut nearby, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        let least_iou = self.iou.filter(|_| self.overlap.is_none());
        for best in ranking {
            if !std::mem::take(&mut open[best]) {
                continue;
            }
            job.check()?;
            dropped.clear();
            vectorised!(simd => {
                index.search(simd, must_reach(rects[best], least_iou), &mut nearby);
                for &leaf in &nearby {
                    if uncovered[leaf] != 0 {
                        let covered = uncovered[leaf] & self.covers(simd, rects[best], &leaves[leaf]);
                        uncovered[leaf] ^= covered;
                        dropped.extend(ones(covered).map(|at| index.items[leaf * FANOUT + at]));
                    }
                }
            });
            dropped.retain(|&hit| std::mem::take(&mut open[hit]));
            let rect = self.voted(best, &dropped, rects, scores);
            fused.push(Fused { rect, score: scores[best], best });
        }
        Ok(fused)
    }

    /// A bit for each box of `leaf` that `kept` suppresses.
    #[inline(always)]
    fn covers<S: Simd>(&self, simd: S, kept: Rect, leaf: &[[f64; FANOUT]; 4]) -> u64 {
        // No share is above 2, rounding or not.
        let (iou, overlap) = (self.iou.unwrap_or(2.0), self.overlap.unwrap_or(2.0));
        let mut covered = 0;
        for at in (0..FANOUT).step_by(8) {
            let x0 = f64x8::from_slice(simd, &leaf[0][at..at + 8]);
            let y0 = f64x8::from_slice(simd, &leaf[1][at..at + 8]);
            let x1 = f64x8::from_slice(simd, &leaf[2][at..at + 8]);
            let y1 = f64x8::from_slice(simd, &leaf[3][at..at + 8]);
            let area = (x1 - x0) * (y1 - y0);
            let width = (x1.min(kept.x1) - x0.max(kept.x0)).max(0.0);
            let shared = width * (y1.min(kept.y1) - y0.max(kept.y0)).max(0.0);
            let limit = ((area + kept.area() - shared) * iou).min(area.min(kept.area()) * overlap);
            covered |= shared.simd_gt(limit).to_bitmask() << at;
        }
        covered
    }

    fn voted(&self, best: usize, dropped: &[usize], rects: &[Rect], scores: &[f64]) -> Rect {
        let kept = rects[best];
        let Some(least) = self.vote else { return kept };
        let edges = <[f64; 4]>::from(kept);
        let (mut pull, mut total) = ([0.0; 4], 1.0);
        for &hit in dropped {
            let shared = kept.intersection(&rects[hit]);
            if scores[hit] > 0.0 && shared >= least * (kept.area() + rects[hit].area() - shared) {
                let (voter, weight) = (<[f64; 4]>::from(rects[hit]), scores[hit] / scores[best]);
                (0..4).for_each(|edge| pull[edge] += weight * (voter[edge] - edges[edge]));
                total += weight;
            }
        }
        std::array::from_fn(|edge| edges[edge] + pull[edge] / total).into()
    }
}

/// Rounding to single precision keeps the order of values, so a search loses no box.
fn extent(rect: Rect) -> Bounds {
    [rect.x0, rect.y0, rect.area(), rect.x1, rect.y1, rect.area()].map(|value| value as f32)
}

/// A box of high IoU with `kept` has a like area, and reaches far inside it from every side.
fn must_reach(kept: Rect, iou: Option<f64>) -> Bounds {
    let share = 0.999 * iou.unwrap_or(0.0);
    let (dx, dy) = (share * kept.width(), share * kept.height());
    let (least, most) = (kept.area() * share, kept.area() / share);
    [kept.x0 + dx, kept.y0 + dy, least, kept.x1 - dx, kept.y1 - dy, most].map(|value| value as f32)
}
