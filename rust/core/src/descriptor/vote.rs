//! Orientation voting (thesis 4.3.3): each vector becomes a place among the bins and a strength.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use serde::Deserialize;

use crate::simd::math::polynomial;
use crate::simd::*;

/// atan(t) / t in powers of t², highest first. On ±1 it errs by at most 1.8e-6 radians.
const ARCTANGENT: [f32; 6] =
    [-0.0114286225, 0.05192632, -0.11578457, 0.19329472, -0.33258533, 0.9999757];

/// Room for some rows of votes.
pub struct Votes<'a> {
    /// Each vote's angle, in bins from the first one's centre: from −0.5 to the number of bins.
    pub position: &'a mut [f32],
    pub strength: &'a mut [f32],
    /// The votes in a row, padded to whole SIMD vectors, and the distance between rows.
    pub len: usize,
    pub pitch: usize,
}

impl<'a> Votes<'a> {
    pub fn one_row(position: &'a mut [f32], strength: &'a mut [f32]) -> Self {
        Self { len: position.len(), pitch: 0, position, strength }
    }

    /// The same room, from `row` down.
    #[inline(always)]
    pub fn below(&mut self, row: usize) -> Votes<'_> {
        let (start, len, pitch) = (row * self.pitch, self.len, self.pitch);
        Votes {
            position: &mut self.position[start..],
            strength: &mut self.strength[start..],
            len,
            pitch,
        }
    }

    /// A row's positions and strengths.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> (&mut [f32], &mut [f32]) {
        let Votes { position, strength, len, .. } = self.below(row);
        (&mut position[..len], &mut strength[..len])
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

impl Binning {
    /// One bin's angle, in radians.
    pub fn width(self) -> f32 {
        (if self.signed { TAU } else { PI }) / self.bins as f32
    }

    /// Casts a row of votes. `vector(at)` gives x, y and the squared length for the pixels from
    /// `at`, and lengths count `gain` times.
    #[inline(always)]
    pub fn cast<S: Simd>(
        self,
        simd: S,
        gain: f32,
        votes: Votes,
        vector: impl Fn(usize) -> [Floats<S>; 3],
    ) {
        let mut caster = Caster::new(simd, self, gain, votes);
        caster.row(vector);
        caster.finish();
    }
}

/// Casts rows of votes, with three vectors under way at once. The processor can look only so far
/// along a chain of dependent steps; cut in three and staggered, it always has work ready.
pub struct Caster<'a, S: Simd> {
    simd: S,
    binning: Binning,
    gain: f32,
    /// Bins for each radian.
    scale: f32,
    arctangent: [f32; 6],
    votes: Votes<'a>,
    rows: usize,
    /// A vector's place with its x, y and squared length.
    given: (usize, [Floats<S>; 3]),
    measured: (usize, Measured<S>),
}

#[derive(Clone, Copy)]
struct Measured<S: Simd> {
    length: Floats<S>,
    /// Of the angle from the quadrant's diagonal: within ±1, so no octants are needed.
    tangent: Floats<S>,
    /// The top bit tells whether the signs differ. For signed bins, the others tell whether y < 0.
    quadrant: Ints<S>,
}

impl<'a, S: Simd> Caster<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, binning: Binning, gain: f32, votes: Votes<'a>) -> Self {
        assert!(lanes::<S>() <= votes.position.len().min(votes.strength.len()));
        let (scale, zero) = (binning.width().recip(), splat(simd, 0.0));
        let arctangent = ARCTANGENT.map(|term| term * scale);
        // Until the stages fill, they write zeros' votes where the first real ones will go.
        let measured = (0, Measured { length: zero, tangent: zero, quadrant: zero.bitcast() });
        Self {
            simd,
            binning,
            gain,
            scale,
            arctangent,
            votes,
            rows: 0,
            given: (0, [zero; 3]),
            measured,
        }
    }

    /// [`Binning::cast`] for the next row.
    #[inline(always)]
    pub fn row(&mut self, vector: impl Fn(usize) -> [Floats<S>; 3]) {
        let (start, len) = (self.rows * self.votes.pitch, self.votes.len);
        assert!(start + len <= self.votes.position.len().min(self.votes.strength.len()));
        for at in (0..len / lanes::<S>()).map(|index| index * lanes::<S>()) {
            let measured = self.measure();
            self.given = (start + at, vector(at));
            self.write();
            self.measured = measured;
        }
        self.rows += 1;
    }

    /// Completes the last vectors.
    #[inline(always)]
    pub fn finish(mut self) {
        self.write();
        self.measured = self.measure();
        self.write();
        if self.binning.strength != Strength::Magnitude {
            for row in 0..self.rows {
                self.binning.strength.apply(self.simd, self.votes.row(row).1);
            }
        }
    }

    #[inline(always)]
    fn measure(&self) -> (usize, Measured<S>) {
        let (at, [x, y, energy]) = self.given;
        let tangent = (y.abs() - x.abs()) / (y.abs() + x.abs()).max(1e-30);
        let (x, y): (Ints<S>, Ints<S>) = (x.bitcast(), y.bitcast());
        let quadrant = if self.binning.signed { (x & i32::MIN) ^ (y >> 31) } else { x ^ y };
        (at, Measured { length: energy.sqrt(), tangent, quadrant })
    }

    #[inline(always)]
    fn write(&mut self) {
        let (scale, (at, Measured { length, tangent, quadrant })) = (self.scale, self.measured);
        let sum = polynomial(self.simd, tangent * tangent, self.arctangent);
        let turn =
            sum.mul_add(tangent, -FRAC_PI_4 * scale).bitcast::<Ints<S>>() ^ (quadrant & i32::MIN);
        let mut position = turn.bitcast::<Floats<S>>() + (FRAC_PI_2 * scale - self.binning.centre);
        if self.binning.signed {
            let is_far = (quadrant << 31) >> 31;
            position +=
                (splat(self.simd, PI * scale).bitcast::<Ints<S>>() & is_far).bitcast::<Floats<S>>();
        }
        // SAFETY: `new` or `row` checked the vector's place.
        unsafe {
            store_unchecked(position, self.votes.position, at);
            store_unchecked(length * self.gain, self.votes.strength, at);
        }
    }
}

impl Strength {
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, lengths: &mut [f32]) {
        for lengths in lengths.chunks_exact_mut(lanes::<S>()) {
            store(self.of(simd, load(simd, lengths, 0)), lengths, 0);
        }
    }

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
