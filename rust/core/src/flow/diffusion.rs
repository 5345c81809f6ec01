//! Minimises `√(data) + stiffness · |∇flow|`, summed over the pixels.
//!
//! Each round freezes the two square roots' weights, which leaves a linear diffusion equation,
//! and relaxes that by red-black over-relaxation.

use super::lines::*;
use super::planes::Planes;
use super::sampling::lane_numbers;
use crate::geometry::Size;
use crate::simd::*;
use crate::vectorised;

const ROUNDS: usize = 4;
const HALF_SWEEPS: usize = 10;
const OVER_RELAXATION: f32 = 1.9;
/// Below these, in pixels of flow, the two penalties turn quadratic.
const SMOOTH_SLOPE: f32 = 0.03;
const SMALL_MISFIT: f32 = 0.05;
/// A slight pull towards the prior, which keeps a lone pixel's equations solvable.
const DAMPING: f32 = 1e-3;

pub struct Problem {
    pub prior: Planes,
    /// xx, xy, yy, xt, yt and tt of the data term, a quadratic form in the change from the prior.
    pub tensor: Planes,
    /// To the right and downwards; zero where there is no such neighbour.
    pub stiffness: Planes,
}

/// The linear equations of one round.
struct System {
    /// Diffusivity to the right and downwards. Row `y` is stored at `y + 1`, below one of zeros.
    links: Planes,
    /// xx, xy and yy of the inverse of each pixel's matrix, and the data's pull along x and y.
    pixels: Planes,
}

pub fn diffuse(problem: &Problem) -> Planes {
    let size @ Size { width, height } = problem.prior.size();
    let mut flow = Planes::unfilled(size, 2);
    flow.lines_mut(0..height).copy_from_slice(problem.prior.lines(0..height));
    let links = Planes::unfilled(Size::new(width, height + 1), 2);
    let mut system = System { links, pixels: Planes::unfilled(size, 5) };
    system.links.lines_mut(0..1).fill(0.0);
    for _ in 0..ROUNDS {
        // Each half-sweep follows one row behind the last, while those rows are still in cache.
        vectorised!(simd => for front in 0..height + HALF_SWEEPS {
            if front < height {
                system.link(simd, problem, &flow, front);
                system.weigh(simd, problem, &flow, front);
            }
            for sweep in front.saturating_sub(height)..HALF_SWEEPS.min(front) {
                let y = front - 1 - sweep;
                system.relax(simd, &mut flow, y, (y + sweep) % 2);
            }
        });
        flow.lines_mut(0..height)
            .chunks_exact_mut(line_len(width))
            .for_each(|line| extend_edges(line, width));
    }
    flow
}

impl System {
    #[inline(always)]
    fn link<S: Simd>(&mut self, simd: S, problem: &Problem, flow: &Planes, y: usize) {
        let width = flow.size().width;
        self.assert_width(problem, width);
        let lines = [
            (flow.line(y, 0), flow.line_near(y, 1, 0)),
            (flow.line(y, 1), flow.line_near(y, 1, 1)),
        ];
        let [stiff_right, stiff_down] = problem.stiffness.split(y);
        let [right, down] = self.links.split_mut(y + 1);
        for x in columns::<S>(width) {
            let mut squares = splat(simd, SMOOTH_SLOPE * SMOOTH_SLOPE);
            for (here, below) in lines {
                let across = near(simd, here, x, 1) - get(simd, here, x);
                let along = get(simd, below, x) - get(simd, here, x);
                squares = across.mul_add(across, along.mul_add(along, squares));
            }
            let diffusivity = squares.sqrt().recip();
            put::<S>(diffusivity * get(simd, stiff_right, x), right, x);
            put::<S>(diffusivity * get(simd, stiff_down, x), down, x);
        }
        right[MARGIN - 1] = 0.0;
    }

    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, problem: &Problem, flow: &Planes, y: usize) {
        self.assert_width(problem, flow.size().width);
        let ([right, down], up) = (self.links.split(y + 1), self.links.line(y, 1));
        let (now, prior) = (flow.split::<2>(y), problem.prior.split::<2>(y));
        let tensor = problem.tensor.split::<6>(y);
        let mut out = self.pixels.split_mut::<5>(y);
        for x in columns::<S>(flow.size().width) {
            let [xx, xy, yy, xt, yt, tt] = get_each(simd, tensor, x);
            let ([u, v], [u0, v0]) = (get_each(simd, now, x), get_each(simd, prior, x));
            let (du, dv) = (u - u0, v - v0);
            let slope_x = xx.mul_add(du, xy.mul_add(dv, xt + xt));
            let slope_y = xy.mul_add(du, yy.mul_add(dv, yt + yt));
            let misfit = du.mul_add(slope_x, dv.mul_add(slope_y, tt)).max(0.0);
            let weight = (misfit + SMALL_MISFIT * SMALL_MISFIT).sqrt().recip();
            let (xx, xy, yy) =
                (xx.mul_add(weight, DAMPING), xy * weight, yy.mul_add(weight, DAMPING));
            let pull_x = xx.mul_add(u0, xy.mul_sub(v0, xt * weight));
            let pull_y = xy.mul_add(u0, yy.mul_sub(v0, yt * weight));
            let across = near(simd, right, x, -1) + get(simd, right, x);
            let tied = across + get(simd, up, x) + get(simd, down, x);
            let (xx, yy) = (xx + tied, yy + tied);
            let inverse = xx.mul_sub(yy, xy * xy).max(DAMPING * DAMPING).recip();
            let terms = [yy * inverse, -xy * inverse, xx * inverse, pull_x, pull_y];
            for (line, term) in out.iter_mut().zip(terms) {
                put::<S>(term, line, x);
            }
        }
    }

    /// Moves every other pixel of row `y`, from column `parity`, past its neighbours' consensus.
    #[inline(always)]
    fn relax<S: Simd>(&self, simd: S, flow: &mut Planes, y: usize, parity: usize) {
        let Size { width, height } = flow.size();
        self.links.assert_width(width);
        self.pixels.assert_width(width);
        let step =
            ((lane_numbers(simd) + (parity + 1) as f32) * 0.5).fract() * (2.0 * OVER_RELAXATION);
        let ([right, down], up) = (self.links.split(y + 1), self.links.line(y, 1));
        let pixels = self.pixels.split::<5>(y);
        // A missing row has no link, so the row of zeros can stand in for it.
        let (row, zeros) = (2 * line_len(width), self.links.lines(0..1));
        let (earlier, rest) = flow.lines_mut(0..height).split_at_mut(y * row);
        let (here, later) = rest.split_at_mut(row);
        let above = if y > 0 { &earlier[(y - 1) * row..] } else { zeros };
        let below = if y + 1 < height { later } else { zeros };
        let (above, below) = (above.split_at(line_len(width)), below.split_at(line_len(width)));
        let mut here = split_lines::<2>(here, width);
        let mut left = [near(simd, here[0], 0, -1), near(simd, here[1], 0, -1)];
        for x in columns::<S>(width) {
            let [xx, xy, yy, pull_x, pull_y] = get_each(simd, pixels, x);
            let mut pulls = [pull_x, pull_y];
            for (axis, (above, below)) in
                [(above.0, below.0), (above.1, below.1)].into_iter().enumerate()
            {
                let (above, below) = (&above[..line_len(width)], &below[..line_len(width)]);
                let pull = left[axis].mul_add(near(simd, right, x, -1), pulls[axis]);
                let pull = near(simd, here[axis], x, 1).mul_add(get(simd, right, x), pull);
                let pull = get(simd, above, x).mul_add(get(simd, up, x), pull);
                pulls[axis] = get(simd, below, x).mul_add(get(simd, down, x), pull);
                // Read before the store that it overlaps, which would stall it.
                left[axis] = near(simd, here[axis], x, lanes::<S>() as isize - 1);
            }
            for (line, [a, b]) in here.iter_mut().zip([[xx, xy], [xy, yy]]) {
                let now = get(simd, line, x);
                put::<S>(a.mul_add(pulls[0], b.mul_sub(pulls[1], now)).mul_add(step, now), line, x);
            }
        }
    }

    #[inline(always)]
    fn assert_width(&self, problem: &Problem, width: usize) {
        for planes in
            [&self.links, &self.pixels, &problem.prior, &problem.tensor, &problem.stiffness]
        {
            planes.assert_width(width);
        }
    }
}

#[inline(always)]
fn get_each<S: Simd, const N: usize>(simd: S, lines: [&[f32]; N], x: usize) -> [Floats<S>; N] {
    let mut pixels = [splat(simd, 0.0); N];
    for (pixel, line) in pixels.iter_mut().zip(lines) {
        *pixel = get(simd, line, x);
    }
    pixels
}
