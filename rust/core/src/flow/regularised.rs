//! The regularised method: flow diffuses, except across motion boundaries and image edges.
//!
//! Proesmans finds the boundaries by comparing forward and backward flow. Here diffusivity falls
//! with the flow's own gradient, which needs one field. Brightness and its gradient are both
//! taken to be constant, under a robust penalty, so that shadows and occlusions do little harm.
//!
//! This file states the problem for a strip of one level; [`super::diffusion`] solves it.

use std::ops::Range;

use super::Level;
use super::diffusion::{Problem, diffuse};
use super::lines::*;
use super::planes::Planes;
use super::sampling::{Resizer, Warper};
use crate::geometry::Size;
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// Strips are solved apart, with some rows to spare. They are the same at any thread count.
const STRIP_ROWS: usize = 96;
const OVERLAP: usize = 8;

// These were chosen on photographs warped by known, layered motion, with noise and shading.
/// The weights of smoothness and of the gradient's constancy, where that of brightness has 1.
const SMOOTHNESS: f32 = 3.5;
const GRADIENT_WEIGHT: f32 = 4.0;
/// The step between neighbours, in grey levels, that halves the smoothness.
const EDGE: f32 = 10.0;
/// Equations whose gradient is less than this, in grey levels a pixel, count for little.
const NOISE: f32 = 2.5;

pub fn refine(level: Level, job: &Job) -> Result<Planes> {
    let size = level.first.size();
    let height = size.height.div_ceil(size.height.div_ceil(STRIP_ROWS));
    Planes::by_strips_of(height, size, 2, job, |rows, out| {
        vectorised!(simd => refine_strip(simd, level, rows, out));
    })
}

#[inline(always)]
fn refine_strip<S: Simd>(simd: S, level: Level, rows: Range<usize>, out: &mut [f32]) {
    let size = level.first.size();
    let top = rows.start.saturating_sub(OVERLAP);
    let strip = Size::new(size.width, (rows.end + OVERLAP).min(size.height) - top);
    let mut prior = Planes::unfilled(strip, 2);
    let mut resizer = Resizer::new(level.coarse, size);
    for y in 0..strip.height {
        resizer.flow(simd, top + y, prior.split_mut(y));
    }
    let (blend, inside) = compare(simd, level, top, &prior);
    let tensor = motion_tensor(simd, &blend, &inside);
    let stiffness = stiffness(simd, level.first, top, strip);
    let flow = diffuse(&Problem { prior, tensor, stiffness });
    for (y, out) in rows.zip(out.chunks_exact_mut(2 * line_len(size.width))) {
        for (channel, line) in out.chunks_exact_mut(line_len(size.width)).enumerate() {
            median(simd, &flow, y - top, channel, line);
        }
    }
}

/// For each channel the mean and the difference of the first image and the warped second, and
/// where the second has data.
#[inline(always)]
fn compare<S: Simd>(simd: S, level: Level, top: usize, prior: &Planes) -> (Planes, Planes) {
    let (strip @ Size { width, .. }, channels) = (prior.size(), level.first.channels());
    let (mut blend, mut inside) =
        (Planes::unfilled(strip, 2 * channels), Planes::unfilled(strip, 1));
    let mut warper = Warper::new(level.second);
    let mut warped = Planes::unfilled(Size::new(width, 1), channels);
    for y in 0..strip.height {
        warper.row(simd, top + y, prior.split(y), warped.lines_mut(0..1));
        inside.line_mut(y, 0).copy_from_slice(warper.inside());
        for (channel, out) in
            blend.lines_mut(y..y + 1).chunks_exact_mut(2 * line_len(width)).enumerate()
        {
            let (own, seen) = (level.first.line(top + y, channel), warped.line(0, channel));
            let [mean, difference] = split_lines(out, width);
            for x in columns::<S>(width) {
                put::<S>((get(simd, seen, x) + get(simd, own, x)) * 0.5, mean, x);
                put::<S>(get(simd, seen, x) - get(simd, own, x), difference, x);
            }
            extend_edges(mean, width);
            extend_edges(difference, width);
        }
    }
    (blend, inside)
}

/// The five lines about row `y`.
#[inline(always)]
fn around(planes: &Planes, y: usize, channel: usize) -> [&[f32]; 5] {
    let mut lines = [&[][..]; 5];
    for (dy, line) in (-2..).zip(&mut lines) {
        *line = planes.line_near(y, dy, channel);
    }
    lines
}

/// Derivatives along x and y, by the five-point rule.
#[inline(always)]
fn gradient<S: Simd>(simd: S, lines: [&[f32]; 5], x: usize) -> (Floats<S>, Floats<S>) {
    let close_x = near(simd, lines[2], x, 1) - near(simd, lines[2], x, -1);
    let far_x = near(simd, lines[2], x, 2) - near(simd, lines[2], x, -2);
    let close_y = get(simd, lines[3], x) - get(simd, lines[1], x);
    let far_y = get(simd, lines[4], x) - get(simd, lines[0], x);
    (
        close_x.mul_sub(8.0 / 12.0, far_x * (1.0 / 12.0)),
        close_y.mul_sub(8.0 / 12.0, far_y * (1.0 / 12.0)),
    )
}

/// Sums the outer products of each pixel's constancy equations, `(a, b, c) · (dx, dy, 1) = 0`.
/// Each is divided by its gradient, so that it measures pixels and strong edges do not dominate.
#[inline(always)]
fn motion_tensor<S: Simd>(simd: S, blend: &Planes, inside: &Planes) -> Planes {
    let (strip, channels) = (blend.size(), blend.channels() / 2);
    let mut tensor = Planes::unfilled(strip, 6);
    for y in 0..strip.height {
        let (mut out, inside) = (tensor.split_mut::<6>(y), inside.line(y, 0));
        for channel in 0..channels {
            let (mean, difference) =
                (around(blend, y, 2 * channel), around(blend, y, 2 * channel + 1));
            for x in columns::<S>(strip.width) {
                let ((gx, gy), (gxt, gyt)) =
                    (gradient(simd, mean, x), gradient(simd, difference, x));
                let twice = get(simd, mean[2], x) * 2.0;
                let gxx = near(simd, mean[2], x, -1) + near(simd, mean[2], x, 1) - twice;
                let gyy = get(simd, mean[1], x) + get(simd, mean[3], x) - twice;
                let falling = near(simd, mean[1], x, -1) + near(simd, mean[3], x, 1);
                let gxy = (falling - near(simd, mean[1], x, 1) - near(simd, mean[3], x, -1)) * 0.25;
                let share = get(simd, inside, x) * (channels as f32).recip();
                let mut sums = [splat(simd, 0.0); 6];
                for (a, b, c, weight) in [
                    (gx, gy, get(simd, difference[2], x), share),
                    (gxx, gxy, gxt, share * GRADIENT_WEIGHT),
                    (gxy, gyy, gyt, share * GRADIENT_WEIGHT),
                ] {
                    let weight = weight / a.mul_add(a, b.mul_add(b, NOISE * NOISE));
                    let (wa, wb, wc) = (weight * a, weight * b, weight * c);
                    let factors = [(wa, a), (wa, b), (wb, b), (wa, c), (wb, c), (wc, c)];
                    for (sum, (left, right)) in sums.iter_mut().zip(factors) {
                        *sum = left.mul_add(right, *sum);
                    }
                }
                for (line, sum) in out.iter_mut().zip(sums) {
                    put::<S>(if channel == 0 { sum } else { sum + get(simd, line, x) }, line, x);
                }
            }
        }
    }
    tensor
}

/// How firmly each pixel's flow is tied to that on its right and below: less across an edge.
#[inline(always)]
fn stiffness<S: Simd>(simd: S, image: &Planes, top: usize, strip: Size) -> Planes {
    let mut stiffness = Planes::unfilled(strip, 2);
    let smoothness = splat(simd, SMOOTHNESS);
    let (pitch, channels) = (line_len(strip.width), image.channels());
    for y in 0..strip.height {
        let next = top + (y + 1).min(strip.height - 1);
        let (here, below) = (image.lines(top + y..top + y + 1), image.lines(next..next + 1));
        let [right, down] = stiffness.split_mut(y);
        for x in columns::<S>(strip.width) {
            let (mut step_x, mut step_y) = (splat(simd, 0.0), splat(simd, 0.0));
            for at in (0..channels).map(|channel| channel * pitch + x) {
                step_x = step_x.max((near(simd, here, at, 1) - get(simd, here, at)).abs());
                step_y = step_y.max((get(simd, below, at) - get(simd, here, at)).abs());
            }
            put::<S>(smoothness / step_x.mul_add(EDGE.recip(), 1.0), right, x);
            put::<S>(smoothness / step_y.mul_add(EDGE.recip(), 1.0), down, x);
        }
        right[MARGIN + strip.width - 1..].fill(0.0);
    }
    stiffness.line_mut(strip.height - 1, 1).fill(0.0);
    stiffness
}

/// The median of each 3×3 neighbourhood, which removes the outliers that a robust penalty allows.
#[inline(always)]
fn median<S: Simd>(simd: S, flow: &Planes, y: usize, channel: usize, out: &mut [f32]) {
    let [_, above, here, below, _] = around(flow, y, channel);
    for x in columns::<S>(flow.size().width) {
        let mut sorted = [[splat(simd, 0.0); 3]; 3];
        for (row, line) in sorted.iter_mut().zip([above, here, below]) {
            *row = sort::<S>([near(simd, line, x, -1), get(simd, line, x), near(simd, line, x, 1)]);
        }
        let [a, b, c] = sorted;
        let middle = sort::<S>([a[1], b[1], c[1]])[1];
        put::<S>(
            sort::<S>([a[0].max(b[0]).max(c[0]), middle, a[2].min(b[2]).min(c[2])])[1],
            out,
            x,
        );
    }
    extend_edges(out, flow.size().width);
}

#[inline(always)]
fn sort<S: Simd>([a, b, c]: [Floats<S>; 3]) -> [Floats<S>; 3] {
    let (low, high) = (a.min(b), a.max(b));
    [low.min(c), low.max(high.min(c)), high.max(c)]
}
