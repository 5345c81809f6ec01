//! Fusion of overlapping hits into detections.
//!
//! Both methods take hits strongest first, and look only at the neighbours that an index finds.

mod density;
mod greedy;
mod index;
mod mean_shift;

pub use greedy::Greedy;
pub use mean_shift::{MeanShift, Score, Weight};

use crate::geometry::Rect;
use crate::{Result, ensure};

/// Areas and sums of numbers up to this stay finite.
const LARGEST: f64 = 1e100;

/// What a group of hits became.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fused {
    pub rect: Rect,
    pub score: f64,
    /// The index of the group's strongest hit.
    pub best: usize,
}

/// The indices of valid hits, strongest first. Equal scores keep their order.
fn ranking(rects: &[Rect], scores: &[f64]) -> Result<Vec<usize>> {
    ensure!(rects.len() == scores.len(), "{} boxes have {} scores", rects.len(), scores.len());
    ensure!(
        scores.iter().all(|score| score.abs() <= LARGEST),
        "scores must be finite numbers, at most {LARGEST:e}"
    );
    for (index, rect) in rects.iter().enumerate() {
        ensure!(
            rect.width() >= 0.0 && rect.height() >= 0.0,
            "box {index} ends before it starts: boxes are x0, y0, x1, y1"
        );
        ensure!(
            rect.width().max(rect.height()) <= LARGEST,
            "box {index} is over {LARGEST:e} a side"
        );
    }
    // Adding zero makes the two zeros equal.
    Ok(order_by(scores.iter().map(|score| !sortable(score + 0.0))))
}

/// The indices that sort `keys`, stably.
fn order_by(keys: impl Iterator<Item = u64>) -> Vec<usize> {
    let mut keyed: Vec<u128> =
        keys.enumerate().map(|(index, key)| u128::from(key) << 64 | index as u128).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|keyed| keyed as u64 as usize).collect()
}

/// An integer that sorts as `value` does.
fn sortable(value: f64) -> u64 {
    let bits = value.to_bits();
    if value.is_sign_negative() { !bits } else { bits | 1 << 63 }
}
