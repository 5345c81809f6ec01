//! OpenCV's default grouping: the means of clusters of similar windows.

use crate::geometry::Size;
use crate::scan::Hit;
use crate::{Job, Result};

/// How far edges may differ, as a share of the windows' size.
const SLACK: f64 = 0.2;

/// A window in the image's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    /// x, y, width and height, all whole numbers.
    pub xywh: [f64; 4],
    pub score: f64,
}

impl Found {
    pub fn new(hit: &Hit, window: Size, scale: f64) -> Self {
        let xywh = [hit.x as f64, hit.y as f64, window.width as f64, window.height as f64];
        Self { xywh: xywh.map(|side| (side * scale).round_ties_even()), score: hit.score.into() }
    }

    /// The part that lies in the image, if any does.
    pub fn clipped(self, image: Size) -> Option<Self> {
        let [x0, y0, x1, y1] = self.edges();
        let (x, y) = (x0.max(0.0), y0.max(0.0));
        let (width, height) = (x1.min(image.width as f64) - x, y1.min(image.height as f64) - y);
        (width > 0.0 && height > 0.0).then_some(Self { xywh: [x, y, width, height], ..self })
    }

    fn edges(&self) -> [f64; 4] {
        let [x, y, width, height] = self.xywh;
        [x, y, x + width, y + height]
    }

    /// How far an edge may lie from `other`'s.
    fn tolerance(&self, other: &Self) -> f64 {
        SLACK * (self.xywh[2].min(other.xywh[2]) + self.xywh[3].min(other.xywh[3])) * 0.5
    }

    fn resembles(&self, other: &Self) -> bool {
        let tolerance = self.tolerance(other);
        self.edges().iter().zip(other.edges()).all(|(ours, its)| (ours - its).abs() <= tolerance)
    }

    fn lies_in(&self, other: &Self) -> bool {
        let (inner, outer) = (self.edges(), other.edges());
        (0..2).all(|axis| {
            let margin = (other.xywh[2 + axis] * SLACK).round_ties_even();
            inner[axis] >= outer[axis] - margin && inner[2 + axis] <= outer[2 + axis] + margin
        })
    }
}

/// The mean box and best score of each cluster of more than `threshold` windows, less the clusters
/// that lie inside a stronger one. A threshold below one leaves the windows as they are.
pub fn group_similar(job: &Job, windows: Vec<Found>, threshold: f64) -> Result<Vec<Found>> {
    if threshold < 1.0 {
        return Ok(windows);
    }
    let mut totals = vec![(Found { xywh: [0.0; 4], score: f64::MIN }, 0); windows.len()];
    for (window, first) in windows.iter().zip(clusters(job, &windows)?) {
        let (total, count) = &mut totals[first];
        total.xywh = std::array::from_fn(|side| total.xywh[side] + window.xywh[side]);
        total.score = total.score.max(window.score);
        *count += 1;
    }
    totals.retain(|&(_, count)| count > threshold as usize);
    for (total, count) in &mut totals {
        total.xywh = total.xywh.map(|sum| (sum * (1.0 / *count as f64)).round_ties_even());
    }
    let kept = job.map(totals.iter().enumerate(), |(index, &(mean, count))| {
        let swallows = |(other, (outer, votes)): (usize, &(Found, usize))| {
            other != index && (*votes > count.max(3) || count < 3) && mean.lies_in(outer)
        };
        (!totals.iter().enumerate().any(swallows)).then_some(mean)
    })?;
    Ok(kept.into_iter().flatten().collect())
}

/// For each window, the first one that a chain of resemblances links it to.
fn clusters(job: &Job, windows: &[Found]) -> Result<Vec<usize>> {
    let mut by_top: Vec<_> = windows.iter().copied().enumerate().collect();
    by_top.sort_by(|(_, a), (_, b)| a.xywh[1].total_cmp(&b.xywh[1]));
    let mut parents: Vec<usize> = (0..windows.len()).collect();
    for (place, (index, window)) in by_top.iter().enumerate() {
        job.check()?;
        let lowest = window.xywh[1] + window.tolerance(window);
        for (other, below) in by_top[place + 1..].iter().take_while(|(_, w)| w.xywh[1] <= lowest) {
            if window.resembles(below) {
                let (a, b) = (root(&mut parents, *index), root(&mut parents, *other));
                parents[a.max(b)] = a.min(b);
            }
        }
    }
    Ok((0..windows.len()).map(|index| root(&mut parents, index)).collect())
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}
