//! Orientation voting (thesis 4.3.3): each vector's strength goes to two neighbouring bins.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use serde::Deserialize;

use crate::buffer::Buffer;
use crate::simd::math::polynomial;
use crate::simd::*;
use crate::vectorised;

/// atan(t) / t in powers of t², highest first. On ±1 it errs by at most 1.8e-6 radians.
const ARCTANGENT: [f32; 6] =
    [-0.0114286225, 0.05192632, -0.11578457, 0.19329472, -0.33258533, 0.9999757];

/// One row of votes: pixel x gives `lower[x]` to bin `bin[x]`, and `upper[x]` to the next bin.
/// Bins wrap around: −1 is the last, and the one after the last is the first.
pub struct Votes<'a> {
    pub bin: &'a mut [i32],
    pub lower: &'a mut [f32],
    pub upper: &'a mut [f32],
}

impl Votes<'_> {
    /// The same votes, in slices that the compiler knows to be of one length.
    #[inline(always)]
    fn trimmed(&mut self) -> Votes<'_> {
        let len = self.bin.len();
        Votes { bin: self.bin, lower: &mut self.lower[..len], upper: &mut self.upper[..len] }
    }
}

/// A vote's strength as a function of the vector's length.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Strength {
    #[default]
    Magnitude,
    Square,
    Sqrt,
    /// The length, up to this limit: the soft presence of an edge.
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
    pub fn vote(&self, vectors: &Vectors, gain: f32, mut votes: Votes) {
        vectorised!(simd => measure(simd, &mut votes, #[inline(always)] |at| {
            let (x, y) = (load(simd, &vectors.x, at), load(simd, &vectors.y, at));
            [x, y, x.mul_add(x, y * y)]
        }));
        self.cast(gain, votes);
    }

    /// Turns what [`measure`] left in `votes` into the votes themselves.
    pub fn cast(&self, gain: f32, votes: Votes) {
        vectorised!(simd => match (self.signed, self.interpolate, self.strength) {
            (false, true, Strength::Magnitude) => self.cast_as(simd, false, true, Strength::Magnitude, gain, votes),
            (true, true, Strength::Magnitude) => self.cast_as(simd, true, true, Strength::Magnitude, gain, votes),
            (true, false, Strength::Magnitude) => self.cast_as(simd, true, false, Strength::Magnitude, gain, votes),
            (signed, interpolate, strength) => self.cast_as(simd, signed, interpolate, strength, gain, votes),
        })
    }

    /// Takes the settings again as arguments, so that the usual ones are compiled in.
    #[inline(always)]
    fn cast_as<S: Simd>(
        self,
        simd: S,
        signed: bool,
        interpolate: bool,
        strength: Strength,
        gain: f32,
        mut votes: Votes,
    ) {
        let bins = self.bins as i32;
        let scale = bins as f32 / if signed { TAU } else { PI };
        // One bin more than the true position, which is then positive and truncates downwards.
        let vertical = FRAC_PI_2 * scale + if interpolate { 1.0 } else { 1.5 } - self.centre;
        let arctangent = ARCTANGENT.map(|term| term * scale);
        let mut votes = votes.trimmed();
        staggered::<S, _, _>(
            votes.bin.len(),
            &mut votes,
            #[inline(always)]
            |votes, at| {
                let tangent = load(simd, votes.upper, at);
                polynomial(simd, tangent * tangent, arctangent).mul_add(tangent, -FRAC_PI_4 * scale)
            },
            #[inline(always)]
            |Votes { bin, lower, upper }, at, turn| {
                let signs = Ints::<S>::from_slice(simd, &bin[at..at + lanes::<S>()]);
                let length = load(simd, lower, at);
                let mut position = (turn.bitcast::<Ints<S>>() ^ (signs & i32::MIN))
                    .bitcast::<Floats<S>>()
                    + vertical;
                if signed {
                    let half_turn =
                        splat(simd, PI * scale).bitcast::<Ints<S>>() & ((signs << 31) >> 31);
                    position += half_turn.bitcast::<Floats<S>>();
                }
                let (next, strength) =
                    (position.to_int::<Ints<S>>(), strength.of(simd, length * gain));
                let index = next - 1;
                if interpolate {
                    let share = (position - next.to_float::<Floats<S>>()) * strength;
                    store(strength - share, lower, at);
                    store(share, upper, at);
                    store(index, bin, at);
                } else {
                    store(strength, lower, at);
                    store(splat(simd, 0.0), upper, at);
                    store(index.simd_lt(bins).select(index, Ints::<S>::splat(simd, 0)), bin, at);
                }
            },
        );
    }
}

/// The first half of voting, which a field can fuse with its own arithmetic to hide the slow
/// root and division. `vector(at)` gives x, y and the squared length for the pixels from `at`.
///
/// It leaves in `votes` each vector's length, the tangent of its angle from its quadrant's
/// diagonal (within ±1, so no octants are needed), and its quadrant.
#[inline(always)]
pub fn measure<S: Simd>(_: S, votes: &mut Votes, vector: impl Fn(usize) -> [Floats<S>; 3]) {
    let mut votes = votes.trimmed();
    staggered::<S, _, _>(
        votes.bin.len(),
        &mut votes,
        #[inline(always)]
        |_, at| vector(at),
        #[inline(always)]
        |votes, at, [x, y, energy]| {
            store(energy.sqrt(), votes.lower, at);
            store((y.abs() - x.abs()) / (y.abs() + x.abs()).max(1e-30), votes.upper, at);
            let (x, y) = (x.bitcast::<Ints<S>>() & i32::MIN, y.bitcast::<Ints<S>>() >> 31);
            // The top bit: whether the signs differ. The others: whether y is negative.
            store(x ^ y, votes.bin, at);
        },
    );
}

impl Strength {
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, length: Floats<S>) -> Floats<S> {
        match self {
            Self::Magnitude => length,
            Self::Square => length * length,
            Self::Sqrt => length.sqrt(),
            Self::Clipped(edge) => length.min(edge),
            Self::Binary(edge) => length.simd_ge(edge).select(splat(simd, 1.0), splat(simd, 0.0)),
        }
    }
}
