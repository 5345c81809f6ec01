//! Orientation voting (thesis 4.3.3): each vector's strength goes to two neighbouring bins.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use serde::Deserialize;

use crate::buffer::Buffer;
use crate::simd::math::polynomial;
use crate::simd::*;
use crate::vectorised;

/// One row of votes: pixel x gives `lower[x]` to bin `bin[x]`, and `upper[x]` to the next bin.
pub struct Votes<'a> {
    pub bin: &'a mut [i32],
    pub lower: &'a mut [f32],
    pub upper: &'a mut [f32],
}

/// A vote's strength as a function of the vector's length.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Strength {
    #[default]
    Magnitude,
    Square,
    Sqrt,
    /// Rises to one at this length: the soft presence of an edge.
    Clipped(f32),
    /// One from this length up, otherwise nothing.
    Binary(f32),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binning {
    pub bins: usize,
    /// Whether the bins cover 360° rather than 180°.
    pub signed: bool,
    /// The first bin's centre, in bins from angle 0: at most 0.5.
    pub centre: f32,
    /// Whether a vote is shared between two bins or goes whole to the nearest.
    pub interpolate: bool,
    pub strength: Strength,
}

/// A row of vectors to be voted, padded to whole SIMD vectors.
pub struct Vectors {
    pub x: Buffer<f32>,
    pub y: Buffer<f32>,
}

impl Vectors {
    pub fn new(width: usize) -> Self {
        Self { x: Buffer::zeroed(padded(width)), y: Buffer::zeroed(padded(width)) }
    }
}

impl Binning {
    /// Casts the votes of a row of vectors, whose lengths count `gain` times.
    pub fn vote(&self, vectors: &Vectors, gain: f32, votes: Votes) {
        vectorised!(simd => match (self.signed, self.strength) {
            (false, Strength::Magnitude) => self.cast::<_, false, true>(simd, vectors, gain, votes),
            (true, Strength::Magnitude) => self.cast::<_, true, true>(simd, vectors, gain, votes),
            (false, _) => self.cast::<_, false, false>(simd, vectors, gain, votes),
            (true, _) => self.cast::<_, true, false>(simd, vectors, gain, votes),
        })
    }

    #[inline(always)]
    fn cast<S: Simd, const SIGNED: bool, const PLAIN: bool>(
        self,
        simd: S,
        vectors: &Vectors,
        gain: f32,
        votes: Votes,
    ) {
        let (n, bins) = (lanes::<S>(), self.bins as i32);
        let bins_per_radian = bins as f32 / if SIGNED { TAU } else { PI };
        // One bin more than the true position, which is then positive and truncates downwards.
        let shift = if self.interpolate { 1.0 } else { 1.5 } - self.centre;
        let inputs = vectors.x.chunks_exact(n).zip(vectors.y.chunks_exact(n));
        let shares = votes.lower.chunks_exact_mut(n).zip(votes.upper.chunks_exact_mut(n));
        for ((x, y), (bin, (lower, upper))) in inputs.zip(votes.bin.chunks_exact_mut(n).zip(shares))
        {
            let (x, y) = (load(simd, x, 0), load(simd, y, 0));
            let length = x.mul_add(x, y * y).sqrt() * gain;
            let strength = if PLAIN { length } else { self.strength.of(simd, length) };
            let position = angle::<S, SIGNED>(simd, x, y, bins_per_radian, shift);
            let next = position.to_int::<Ints<S>>();
            let index = next - 1;
            if self.interpolate {
                let share = (position - next.to_float::<Floats<S>>()) * strength;
                store(strength - share, lower, 0);
                store(share, upper, 0);
                // As unsigned, bin −1 is the largest number, so the minimum wraps it to the last.
                store(index.cast_unsigned().min(bins as u32 - 1).cast_signed(), bin, 0);
            } else {
                store(strength, lower, 0);
                store(splat(simd, 0.0), upper, 0);
                store(index.simd_lt(bins).select(index, Ints::<S>::splat(simd, 0)), bin, 0);
            }
        }
    }
}

impl Strength {
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, length: Floats<S>) -> Floats<S> {
        match self {
            Self::Magnitude => length,
            Self::Square => length * length,
            Self::Sqrt => length.sqrt(),
            Self::Clipped(edge) => (length * edge.recip()).min(1.0),
            Self::Binary(edge) => length.simd_ge(edge).select(splat(simd, 1.0), splat(simd, 0.0)),
        }
    }
}

/// `scale` × the angle of (x, y) + `shift`, with the angle from 0 to π, or to 2π if `SIGNED`.
/// It errs by at most 1.2e-5 radians.
#[inline(always)]
fn angle<S: Simd, const SIGNED: bool>(
    simd: S,
    x: Floats<S>,
    y: Floats<S>,
    scale: f32,
    shift: f32,
) -> Floats<S> {
    // Abramowitz and Stegun 4.4.47.
    const ARCTANGENT: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    // The tangent of the angle from the diagonal stays within ±1, so no octants are needed.
    let tangent = (y.abs() - x.abs()) / (y.abs() + x.abs()).max(1e-30);
    let series = polynomial(simd, tangent * tangent, ARCTANGENT.map(|term| term * scale));
    let from_vertical = series.mul_add(tangent, -FRAC_PI_4 * scale);
    let signs = (x.bitcast::<Ints<S>>() ^ y.bitcast::<Ints<S>>()) & i32::MIN;
    let from_vertical = (from_vertical.bitcast::<Ints<S>>() ^ signs).bitcast::<Floats<S>>();
    let unsigned = from_vertical + (FRAC_PI_2 * scale + shift);
    if SIGNED {
        let half_turn =
            splat(simd, PI * scale).bitcast::<Ints<S>>() & (y.bitcast::<Ints<S>>() >> 31);
        unsigned + half_turn.bitcast::<Floats<S>>()
    } else {
        unsigned
    }
}
