//! Variable-bandwidth mean shift in position and log scale (section 5.2 of the thesis).
//!
//! The thesis climbs from every hit. Here a hit within one σ of a stronger start shares its mode,
//! and a climb ends on meeting such a hit or an earlier path. Each mode is climbed to in full once.

use serde::Deserialize;

use super::density::{Density, Kernel, Point, Survey};
use super::{Fused, LARGEST, ranking};
use crate::geometry::Rect;
use crate::{Job, Result, ensure};

/// A climb has arrived when its step is shorter than this many σ.
const TOLERANCE: f32 = 1e-3;
const MAX_STEPS: usize = 200;
/// The most σ that a climb skips: too few to cross a valley.
const LONGEST_LEAP: f32 = 0.5;
/// A climb meets a hit or a path within this many σ.
const MEETING: f32 = 0.5;
/// The least weight beside the strongest hit's, which keeps sums clear of underflow.
const FAINTEST: f64 = 1e-15;

/// The function t(w) that makes a score a weight. Each rises around w = c, with steepness a.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    Hard,
    Soft,
    Sigmoid,
}

/// What a mode reports.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Score {
    /// The score of its strongest hit.
    Max,
    /// The kernel-weighted sum of t(w): (5.1) without the hit count and the kernels' volumes.
    Mass,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct MeanShift {
    /// In x and y as fractions of each hit's width and height, and in log scale.
    pub sigma: [f64; 3],
    pub weight: Weight,
    pub a: f64,
    pub c: f64,
    pub score: Score,
}

struct Mode {
    /// The strongest kernel that leads here.
    start: usize,
    point: Point,
    survey: Survey,
}

impl MeanShift {
    pub fn fuse(&self, rects: &[Rect], scores: &[f64], job: &Job) -> Result<Vec<Fused>> {
        self.check()?;
        let mut hits = ranking(rects, scores)?;
        job.check()?;
        hits.retain(|&hit| !matches!(self.weight, Weight::Hard) || scores[hit] > self.c);
        for &hit in &hits {
            ensure!(rects[hit].area().is_normal(), "box {hit} has no area, so it has no scale");
        }
        let Some(&strongest) = hits.first() else { return Ok(Vec::new()) };
        // Measuring from the strongest hit lets single precision serve boxes in any unit.
        let (origin, unit) = (rects[strongest].centre(), rects[strongest].area().sqrt());
        let heaviest = self.weigh(scores[strongest]);
        let kernel = |&hit: &usize| {
            let (x, y) = rects[hit].centre();
            let (width, height) = (rects[hit].width() / unit, rects[hit].height() / unit);
            let (log_width, log_height) = ((width as f32).ln(), (height as f32).ln());
            let [x, y] = [x - origin.0, y - origin.1].map(|offset| (offset / unit) as f32);
            Kernel {
                centre: [x, y, (log_width + log_height) / 2.0],
                sigma: [self.sigma[0] * width, self.sigma[1] * height, self.sigma[2]]
                    .map(|sigma| sigma as f32),
                weight: (self.weigh(scores[hit]) / heaviest).max(FAINTEST) as f32,
                shape: (log_width - log_height) / 2.0,
            }
        };
        let kernels: Vec<Kernel> = hits.iter().map(kernel).collect();
        job.check()?;
        ensure!(kernels.iter().all(Kernel::is_sound), "boxes differ too much in size or place");
        let report = |Mode { start, point, survey }| {
            let (best, from): (usize, Kernel) = (hits[start], kernels[start]);
            let [dx, dy, growth] = [0, 1, 2].map(|axis| f64::from(point[axis] - from.centre[axis]));
            let widening = f64::from(survey.shape - from.shape);
            let stretch = [growth + widening, growth - widening];
            let score = match self.score {
                Score::Max => scores[best],
                Score::Mass => f64::from(survey.mass) * heaviest,
            };
            Fused { rect: moved(rects[best], [dx * unit, dy * unit], stretch), score, best }
        };
        let modes = distinct(find_modes(&kernels, job)?, &kernels, job)?;
        let mut fused: Vec<Fused> = modes.into_iter().map(report).collect();
        fused.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(fused)
    }

    fn check(&self) -> Result<()> {
        let Self { sigma, a, c, .. } = *self;
        ensure!(
            sigma.iter().all(|sigma| (1e-3..=1e3).contains(sigma)),
            "each sigma must be from 0.001 to 1000, not {sigma:?}"
        );
        ensure!(
            a >= 1.0 / LARGEST && a.is_finite(),
            "a must be a finite number above 0, not {a:e}"
        );
        ensure!(c.abs() <= LARGEST, "c must be a finite number, at most {LARGEST:e}, not {c:e}");
        Ok(())
    }

    fn weigh(&self, score: f64) -> f64 {
        let (excess, a) = (score - self.c, self.a);
        match self.weight {
            Weight::Hard => excess,
            Weight::Soft => excess.max(0.0) + (-a * excess.abs()).exp().ln_1p() / a,
            Weight::Sigmoid => 1.0 / (1.0 + (-a * excess).exp()),
        }
    }
}

/// Climbs from `kernels`, which come strongest first. A mode may be found more than once.
fn find_modes(kernels: &[Kernel], job: &Job) -> Result<Vec<Mode>> {
    let mut density = Density::new(kernels);
    let mut settled = vec![false; kernels.len()];
    // Beside each hit, the last point of an earlier climb that came within one σ of it.
    let mut footprints = vec![[f32::INFINITY; 3]; kernels.len()];
    let (mut modes, mut companions, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for (start, kernel) in kernels.iter().enumerate() {
        if settled[start] {
            continue;
        }
        let (mut point, mut before) = (kernel.centre, [0.0; 3]);
        for step in 1..=MAX_STEPS {
            job.check()?;
            let survey = density.survey(point);
            if step == 1 {
                companions.extend(density.close.iter().map(|&(hit, _)| hit));
            }
            let in_sigmas =
                |to: Point| [0, 1, 2].map(|axis| (to[axis] - point[axis]) / kernel.sigma[axis]);
            let met = |&(hit, squared): &(usize, f32)| {
                let away = in_sigmas(footprints[hit]);
                (settled[hit] && squared < MEETING * MEETING) || dot(away, away) < MEETING * MEETING
            };
            if step > 1 && density.close.iter().any(met) {
                break;
            }
            path.extend(density.close.iter().map(|&(hit, _)| (hit, point)));
            let next = [0, 1, 2].map(|axis| point[axis] + survey.shift[axis]);
            let stride = in_sigmas(next);
            if dot(stride, stride) < TOLERANCE * TOLERANCE || step == MAX_STEPS {
                companions.extend(density.close.iter().map(|&(hit, _)| hit));
                modes.push(Mode { start, point: next, survey });
                break;
            }
            let boost = boost(before, stride);
            point = [0, 1, 2].map(|axis| next[axis] + boost * survey.shift[axis]);
            before = if boost > 0.0 { [0.0; 3] } else { stride };
        }
        companions.drain(..).for_each(|hit| settled[hit] = true);
        path.drain(..).for_each(|(hit, point)| footprints[hit] = point);
    }
    Ok(modes)
}

/// The strides to skip. Two in one direction begin a geometric series, which can be summed at once.
fn boost(before: Point, stride: Point) -> f32 {
    let (along, length) = (dot(before, stride), dot(stride, stride).sqrt());
    if along <= 0.95 * length * dot(before, before).sqrt() {
        return 0.0;
    }
    let ratio = (along / dot(before, before)).min(0.95);
    (ratio / (1.0 - ratio)).min(LONGEST_LEAP / length)
}

fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Drops each mode that lies within one σ of an earlier one.
fn distinct(modes: Vec<Mode>, kernels: &[Kernel], job: &Job) -> Result<Vec<Mode>> {
    let peak = |mode: &Mode| Kernel { centre: mode.point, ..kernels[mode.start] };
    let mut peaks = Density::new(&modes.iter().map(peak).collect::<Vec<_>>());
    let mut repeated = vec![false; modes.len()];
    let mut kept = Vec::new();
    for (index, mode) in modes.into_iter().enumerate() {
        if !repeated[index] {
            job.check()?;
            peaks.survey(mode.point);
            peaks.close.iter().for_each(|&(other, _)| repeated[other] = true);
            kept.push(mode);
        }
    }
    Ok(kept)
}

/// `rect` shifted, and stretched about its centre by the exponentials of `stretch`.
fn moved(rect: Rect, [dx, dy]: [f64; 2], stretch: [f64; 2]) -> Rect {
    let wider = rect.width() * stretch[0].exp_m1() / 2.0;
    let taller = rect.height() * stretch[1].exp_m1() / 2.0;
    [rect.x0 + dx - wider, rect.y0 + dy - taller, rect.x1 + dx + wider, rect.y1 + dy + taller]
        .into()
}
