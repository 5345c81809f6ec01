//! The unregularised method: damped least squares in each pixel's 5×5 window (Fig. 6.5).
//!
//! The figure solves for a correction to the pixel's flow as if its whole window had been warped
//! by that flow, though each neighbour was warped by its own. Here each neighbour's equation is
//! `gradient · flow = gradient · own flow − difference`, which allows for that.

use std::ops::Range;

use super::Level;
use super::lines::*;
use super::planes::Planes;
use super::sampling::{Resizer, Warper};
use super::window::Window;
use crate::geometry::Size;
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// β of (6.1), for each channel, with gradients in grey levels a pixel. On photographs
/// warped by known motion, the error is least from 100 to 300.
const DAMPING: f32 = 200.0;

/// The terms of the normal equations: xx, xy, yy, and the right-hand sides for x and y.
const TERMS: usize = 5;

pub fn refine(level: Level, job: &Job) -> Result<Planes> {
    Planes::by_strips(level.first.size(), 2, job, |rows, out| {
        vectorised!(simd => refine_strip(simd, level, rows, out));
    })
}

#[inline(always)]
fn refine_strip<S: Simd>(simd: S, level: Level, rows: Range<usize>, out: &mut [f32]) {
    let size @ Size { width, height } = level.first.size();
    let channels = level.first.channels();
    let (mut resizer, mut warper) = (Resizer::new(level.coarse, size), Warper::new(level.second));
    let mut priors = Planes::unfilled(Size::new(width, 3), 2);
    let mut warped = Planes::unfilled(Size::new(width, 1), channels);
    let mut window = Window::<S, TERMS>::new(simd, width);
    let mut out = out.chunks_exact_mut(2 * line_len(width));
    for y in rows.start.saturating_sub(2)..rows.end + 2 {
        if y < height {
            resizer.flow(simd, y, priors.split_mut(y % 3));
            let prior = priors.split(y % 3);
            warper.row(simd, y, prior, warped.lines_mut(0..1));
            let row =
                Row { first: level.first, y, warped: &warped, prior, inside: warper.inside() };
            // Grey gets a copy of the loop with its channel count known.
            match channels {
                1 => row.add_to(simd, 1, &mut window),
                _ => row.add_to(simd, channels, &mut window),
            }
        } else {
            window.add_nothing(simd);
        }
        if y >= rows.start + 2 {
            let out = split_lines(out.next().expect("one for each row"), width);
            solve(simd, &window, DAMPING * channels as f32, priors.split((y - 2) % 3), out);
        }
    }
}

/// What one row's brightness equations are made from.
struct Row<'a> {
    first: &'a Planes,
    y: usize,
    warped: &'a Planes,
    prior: [&'a [f32]; 2],
    inside: &'a [f32],
}

impl Row<'_> {
    #[inline(always)]
    fn add_to<S: Simd>(&self, simd: S, channels: usize, window: &mut Window<S, TERMS>) {
        let (Size { width, height }, y) = (self.first.size(), self.y);
        let pitch = line_len(width);
        let [above, here, below] = [y.saturating_sub(1), y, (y + 1).min(height - 1)]
            .map(|y| &self.first.lines(y..y + 1)[..channels * pitch]);
        let warped = &self.warped.lines(0..1)[..channels * pitch];
        let mut entry = window.next_row();
        for x in columns::<S>(width) {
            let (dx, dy) = (get(simd, self.prior[0], x), get(simd, self.prior[1], x));
            let half = get(simd, self.inside, x) * 0.5;
            let mut terms = [splat(simd, -0.0); TERMS];
            for at in (0..channels).map(|channel| channel * pitch + x) {
                let gx = (near(simd, here, at, 1) - near(simd, here, at, -1)) * half;
                let gy = (get(simd, below, at) - get(simd, above, at)) * half;
                let difference = get(simd, warped, at) - get(simd, here, at);
                let side = gx.mul_add(dx, gy.mul_sub(dy, difference * (half + half)));
                let factors = [(gx, gx), (gx, gy), (gy, gy), (gx, side), (gy, side)];
                for (term, (a, b)) in terms.iter_mut().zip(factors) {
                    *term = a.mul_add(b, *term);
                }
            }
            entry.add(x, terms);
        }
        entry.finish();
    }
}

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    window: &Window<S, TERMS>,
    damping: f32,
    prior: [&[f32]; 2],
    [out_x, out_y]: [&mut [f32]; 2],
) {
    let (width, sums) = (window.width(), window.sums());
    for x in columns::<S>(width) {
        let [xx, xy, yy, side_x, side_y] = sums.at(simd, x);
        let (dx, dy) = (get(simd, prior[0], x), get(simd, prior[1], x));
        let rest_x = side_x - xx.mul_add(dx, xy * dy);
        let rest_y = side_y - xy.mul_add(dx, yy * dy);
        let (xx, yy) = (xx + damping, yy + damping);
        let inverse = xx.mul_sub(yy, xy * xy).max(damping * damping).recip();
        put::<S>(yy.mul_sub(rest_x, xy * rest_y).mul_add(inverse, dx), out_x, x);
        put::<S>(xx.mul_sub(rest_y, xy * rest_x).mul_add(inverse, dy), out_y, x);
    }
    extend_edges(out_x, width);
    extend_edges(out_y, width);
}
