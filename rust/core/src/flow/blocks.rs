//! Block matching as in MPEG-4: the least sum of absolute differences, to a quarter of a pixel.
//!
//! Each block starts from the best of no motion and the motions about it on the level above,
//! and walks downhill in whole, half and quarter pixels. Nothing ties it to its neighbours.

use std::ops::Range;

use fearless_simd::f32x8;

use super::Level;
use super::lines::*;
use super::planes::Planes;
use crate::geometry::Size;
use crate::simd::*;
use crate::{Job, Result, vectorised};

const SIDE: usize = 8;
const STRIP_ROWS: usize = 4 * SIDE;
const NEIGHBOURS: [[isize; 2]; 8] =
    [[-1, 0], [1, 0], [0, -1], [0, 1], [-1, -1], [1, -1], [-1, 1], [1, 1]];
/// The length of a step in quarter pixels, and how many may be taken.
const WALKS: [(isize, usize); 3] = [(4, 6), (2, 1), (1, 2)];
/// A move must gain this many grey levels for each pixel and channel, or flat blocks would follow noise.
const LEAST_GAIN: f32 = 0.05;

/// In quarter pixels.
type Motion = [isize; 2];

pub fn refine(level: Level, job: &Job) -> Result<Planes> {
    Planes::by_strips_of(STRIP_ROWS, level.first.size(), 2, job, |rows, out| {
        vectorised!(simd => match_strip(simd, level, rows, out));
    })
}

#[inline(always)]
fn match_strip<S: Simd>(simd: S, level: Level, rows: Range<usize>, out: &mut [f32]) {
    let Size { width, height } = level.first.size();
    let row_len = 2 * line_len(width);
    for (y, out) in rows.step_by(SIDE).zip(out.chunks_mut(SIDE * row_len)) {
        let mut lines = split_lines::<2>(out, width);
        for x in (0..width).step_by(SIDE) {
            // A part block at the edge is matched as the whole one that ends there.
            let corner = [x.min(width.saturating_sub(SIDE)), y.min(height.saturating_sub(SIDE))];
            let motion = Search::new(simd, level, corner.map(|at| at as isize)).run();
            for (line, quarters) in lines.iter_mut().zip(motion) {
                line[MARGIN + x..][..SIDE].fill(quarters as f32 / 4.0);
            }
        }
        lines.into_iter().for_each(|line| extend_edges(line, width));
        for start in (row_len..out.len()).step_by(row_len) {
            out.copy_within(..row_len, start);
        }
    }
}

struct Search<'a, S: Simd> {
    simd: S,
    level: Level<'a>,
    corner: [isize; 2],
    best: Motion,
    least_cost: f32,
}

impl<'a, S: Simd> Search<'a, S> {
    #[inline(always)]
    fn new(simd: S, level: Level<'a>, corner: [isize; 2]) -> Self {
        let mut search = Self { simd, level, corner, best: [0, 0], least_cost: 0.0 };
        search.least_cost = search.cost([0, 0]);
        search
    }

    #[inline(always)]
    fn run(mut self) -> Motion {
        let mut tried = [[0, 0]; 10];
        for (n, offset) in [[0, 0]].into_iter().chain(NEIGHBOURS).enumerate() {
            tried[n + 1] = self.predicted(offset);
            if !tried[..=n].contains(&tried[n + 1]) {
                self.consider(tried[n + 1]);
            }
        }
        for (length, steps) in WALKS {
            // What lies beside the last place has been considered.
            let mut before = self.best;
            for _ in 0..steps {
                let from = self.best;
                for [dx, dy] in NEIGHBOURS {
                    let to = [from[0] + length * dx, from[1] + length * dy];
                    let apart = (to[0] - before[0]).abs().max((to[1] - before[1]).abs());
                    if before == from || apart > length {
                        self.consider(to);
                    }
                }
                before = from;
                if self.best == from {
                    break;
                }
            }
        }
        self.best
    }

    /// The motion, in whole pixels, of the block `offset` blocks from this one on the level above.
    #[inline(always)]
    fn predicted(&self, offset: [isize; 2]) -> Motion {
        let (coarse, Size { width, height }) = (self.level.coarse, self.level.coarse.size());
        let x =
            (self.corner[0] / 2 + offset[0] * SIDE as isize).clamp(0, width as isize - 1) as usize;
        let y =
            (self.corner[1] / 2 + offset[1] * SIDE as isize).clamp(0, height as isize - 1) as usize;
        [4 * (2.0 * coarse.row(y, 0)[x]) as isize, 4 * (2.0 * coarse.row(y, 1)[x]) as isize]
    }

    #[inline(always)]
    fn consider(&mut self, motion: Motion) {
        let cost = self.cost(motion);
        if cost + LEAST_GAIN * ((SIDE * SIDE * self.level.first.channels()) as f32)
            < self.least_cost
        {
            (self.best, self.least_cost) = (motion, cost);
        }
    }

    #[inline(always)]
    fn cost(&self, motion: Motion) -> f32 {
        let (simd, Level { first, second, .. }) = (self.simd, self.level);
        let target = [self.corner[0] + (motion[0] >> 2), self.corner[1] + (motion[1] >> 2)];
        let (across, down) = ((motion[0] & 3) as f32 / 4.0, (motion[1] & 3) as f32 / 4.0);
        let mut sum = f32x8::splat(simd, 0.0);
        for channel in 0..first.channels() {
            let (own, seen) =
                (Patch::new(first, self.corner, channel), Patch::new(second, target, channel));
            if (motion[0] | motion[1]) & 3 == 0 {
                for y in 0..SIDE {
                    sum += (seen.pixels(simd, y, 0) - own.pixels(simd, y, 0)).abs();
                }
                continue;
            }
            let mut upper = seen.row(simd, 0, across);
            for y in 0..SIDE {
                let lower = seen.row(simd, y + 1, across);
                sum += ((lower - upper).mul_add(down, upper) - own.pixels(simd, y, 0)).abs();
                upper = lower;
            }
        }
        sum.reduce_sum()
    }
}

/// Nine rows of nine pixels of one channel. Beyond the image they repeat its edge.
struct Patch<'a> {
    values: &'a [f32],
    /// Indices of the first pixel, and of its column in the image's first and last rows.
    first: isize,
    limits: [isize; 2],
    row_step: isize,
}

impl<'a> Patch<'a> {
    #[inline(always)]
    fn new(planes: &'a Planes, [x, y]: [isize; 2], channel: usize) -> Self {
        let Size { width, height } = planes.size();
        let row_step = (planes.channels() * line_len(width)) as isize;
        let top = (channel * line_len(width) + MARGIN) as isize
            + x.clamp(-(MARGIN as isize), width as isize);
        let limits = [top, top + (height as isize - 1) * row_step];
        Self { values: planes.lines(0..height), first: top + y * row_step, limits, row_step }
    }

    #[inline(always)]
    fn pixels<S: Simd>(&self, simd: S, y: usize, x: usize) -> f32x8<S> {
        let start =
            (self.first + y as isize * self.row_step).max(self.limits[0]).min(self.limits[1]);
        f32x8::from_slice(simd, &self.values[start as usize..][..=SIDE][x..x + SIDE])
    }

    /// Row `y`, a fraction of a pixel to the right.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, y: usize, across: f32) -> f32x8<S> {
        let left = self.pixels(simd, y, 0);
        (self.pixels(simd, y, 1) - left).mul_add(across, left)
    }
}
