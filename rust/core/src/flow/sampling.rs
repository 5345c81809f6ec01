//! Bilinear sampling: on a regular grid to resize, and along a flow field to warp.

use super::lines::*;
use super::planes::Planes;
use crate::geometry::Size;
use crate::image::Tap;
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// As many bytes as [`Floats`], with two neighbouring floats to a lane.
#[cfg(not(feature = "wide-lanes"))]
type Pairs<S> = <S as Simd>::f64s;
#[cfg(feature = "wide-lanes")]
type Pairs<S> = fearless_simd::f64x8<S>;

#[inline(always)]
pub fn lerp<S: Simd>(from: Floats<S>, to: Floats<S>, share: Floats<S>) -> Floats<S> {
    (to - from).mul_add(share, from)
}

/// 0, 1, 2 and so on.
#[inline(always)]
pub fn lane_numbers<S: Simd>(simd: S) -> Floats<S> {
    Floats::<S>::from_fn(simd, |lane| lane as f32)
}

/// Blends `values[i]` with `values[i + 1]` for each index. One load fetches both. On video a
/// further path for uniform flow measured 5% slower than this alone.
///
/// # Safety
/// Each of the first `lanes` indices is from 0 to `values.len() - 2`.
#[inline(always)]
unsafe fn blend_pairs<S: Simd>(
    simd: S,
    values: &[f32],
    indices: &[i32],
    share: Floats<S>,
) -> Floats<S> {
    let indices = &indices[..lanes::<S>()];
    debug_assert!(indices.iter().all(|&index| (index as usize) < values.len() - 1));
    // SAFETY: the caller keeps both floats inside `values`, and any bits are a valid f64.
    let pair = |lane: usize| unsafe {
        values.as_ptr().add(indices[lane] as u32 as usize).cast::<f64>().read_unaligned()
    };
    let low: Floats<S> = Pairs::<S>::from_fn(simd, pair).bitcast();
    let high: Floats<S> = Pairs::<S>::from_fn(simd, |lane| pair(lane + lanes::<S>() / 2)).bitcast();
    let (left, right) = low.deinterleave(high);
    lerp::<S>(left, right, share)
}

/// Where the centre of pixel `index` lies in a source that is `ratio` times as long.
#[inline(always)]
fn source_of(index: usize, ratio: f64, source_len: usize) -> (i32, f32) {
    let tap = Tap::at((index as f64 + 0.5) * ratio - 0.5, source_len);
    (tap.index as i32, tap.fraction)
}

/// Gives the lines of some planes at another size.
pub struct Resizer<'a> {
    source: &'a Planes,
    size: Size,
    /// For each column, an index into `blended`, and the share of the pixel after it.
    lefts: Vec<i32>,
    shares: Vec<f32>,
    blended: Planes,
}

impl<'a> Resizer<'a> {
    pub fn new(source: &'a Planes, size: Size) -> Self {
        let width = source.size().width;
        let ratio = width as f64 / size.width as f64;
        let (lefts, shares) = (0..padded(size.width)).map(|x| source_of(x, ratio, width)).unzip();
        Self { source, size, lefts, shares, blended: Planes::unfilled(Size::new(width, 1), 1) }
    }

    /// Writes one line, multiplied by `gain`.
    #[inline(always)]
    pub fn line<S: Simd>(&mut self, simd: S, y: usize, channel: usize, gain: f32, out: &mut [f32]) {
        let Size { width, height } = self.source.size();
        let (top, share) = source_of(y, height as f64 / self.size.height as f64, height);
        let upper = self.source.line(top as usize, channel);
        let lower = self.source.line_near(top as usize, 1, channel);
        let (keep, take) = (splat(simd, gain * (1.0 - share)), splat(simd, gain * share));
        let blended = self.blended.line_mut(0, 0);
        for x in columns::<S>(width) {
            put::<S>(get(simd, upper, x).mul_add(keep, get(simd, lower, x) * take), blended, x);
        }
        blended[MARGIN + width] = blended[MARGIN + width - 1];
        let blended = &blended[MARGIN..=MARGIN + width];
        let taps =
            self.lefts.chunks_exact(lanes::<S>()).zip(self.shares.chunks_exact(lanes::<S>()));
        for (x, (lefts, shares)) in columns::<S>(self.size.width).zip(taps) {
            // SAFETY: `source_of` gives indices below `width`, and `blended` is one longer.
            put::<S>(unsafe { blend_pairs(simd, blended, lefts, load(simd, shares, 0)) }, out, x);
        }
        extend_edges(out, self.size.width);
    }

    /// Writes one row of a flow field, in pixels of the new size.
    #[inline(always)]
    pub fn flow<S: Simd>(&mut self, simd: S, y: usize, [dx, dy]: [&mut [f32]; 2]) {
        let (from, to) = (self.source.size(), self.size);
        self.line(simd, y, 0, to.width as f32 / from.width as f32, dx);
        self.line(simd, y, 1, to.height as f32 / from.height as f32, dy);
    }
}

pub fn resize(source: &Planes, size: Size, job: &Job) -> Result<Planes> {
    let (channels, pitch) = (source.channels(), line_len(size.width));
    Planes::by_strips(size, channels, job, |rows, out| {
        let mut resizer = Resizer::new(source, size);
        vectorised!(simd => for (y, out) in rows.zip(out.chunks_exact_mut(channels * pitch)) {
            for (channel, line) in out.chunks_exact_mut(pitch).enumerate() {
                resizer.line(simd, y, channel, 1.0, line);
            }
        });
    })
}

/// Samples an image where one row of a flow field points.
pub struct Warper<'a> {
    image: &'a Planes,
    /// For each column: the index of the top left of its four pixels.
    corners: Vec<i32>,
    /// The shares of the right and lower pixels, and then [`Warper::inside`].
    weights: Planes,
}

impl<'a> Warper<'a> {
    pub fn new(image: &'a Planes) -> Self {
        let Size { width, height } = image.size();
        assert!(i32::try_from(image.lines(0..height).len()).is_ok());
        let weights = Planes::unfilled(Size::new(width, 1), 3);
        Self { image, corners: vec![0; padded(width)], weights }
    }

    /// 1 where the last row's flow stays in the image, fading to 0 a pixel beyond its edge.
    #[inline(always)]
    pub fn inside(&self) -> &[f32] {
        self.weights.line(0, 2)
    }

    /// Writes a line for each channel, all but the margins.
    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, y: usize, flow: [&[f32]; 2], out: &mut [f32]) {
        self.aim(simd, y, flow);
        let Size { width, height } = self.image.size();
        let below = self.image.lines(0..usize::from(height > 1)).len();
        let [across, down] = self.weights.split(0);
        for (channel, out) in out.chunks_exact_mut(line_len(width)).enumerate() {
            assert!(channel < self.image.channels());
            let upper = &self.image.lines(0..height)[channel * line_len(width) + MARGIN..];
            let lower = &upper[below..];
            for (x, corners) in columns::<S>(width).zip(self.corners.chunks_exact(lanes::<S>())) {
                let across = get(simd, across, x);
                // SAFETY: `aim` keeps each corner at or before the last pixel of the last row but
                // one (or of the only row, where `below` is 0), and a margin follows every line.
                let (upper, lower) = unsafe {
                    (
                        blend_pairs(simd, upper, corners, across),
                        blend_pairs(simd, lower, corners, across),
                    )
                };
                put::<S>(lerp::<S>(upper, lower, get(simd, down, x)), out, x);
            }
        }
    }

    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, y: usize, [dx, dy]: [&[f32]; 2]) {
        let Size { width, height } = self.image.size();
        let row_step = self.image.lines(0..1).len() as i32;
        let last_top = height.saturating_sub(2);
        let last_corner = last_top as i32 * row_step + width as i32 - 1;
        let [across, down, inside] = self.weights.split_mut(0);
        let (row, mut column) = (splat(simd, y as f32), lane_numbers(simd));
        for (x, corners) in columns::<S>(width).zip(self.corners.chunks_exact_mut(lanes::<S>())) {
            let (to_x, to_y) = (column + get(simd, dx, x), row + get(simd, dy, x));
            let held_x = to_x.max(0.0).min((width - 1) as f32);
            let held_y = to_y.max(0.0).min((height - 1) as f32);
            let left = held_x.to_int::<Ints<S>>();
            let top = held_y.min(last_top as f32).to_int::<Ints<S>>();
            // Clamped again as integers, because NaN may get through the floats' clamp.
            store((top * row_step + left).max(0).min(last_corner), corners, 0);
            put::<S>(held_x - left.to_float::<Floats<S>>(), across, x);
            put::<S>(held_y - top.to_float::<Floats<S>>(), down, x);
            let beyond = (to_x - held_x).abs().max((to_y - held_y).abs());
            put::<S>((splat(simd, 1.0) - beyond).max(0.0), inside, x);
            column += lanes::<S>() as f32;
        }
    }
}
