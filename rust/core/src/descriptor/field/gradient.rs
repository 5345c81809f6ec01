//! The gradient of each pixel's strongest channel (thesis 4.3.2).

use std::ops::Range;

use serde::Deserialize;

use super::stencil::strongest;
use super::{Field, VoteRows};
use crate::descriptor::vote::{Binning, Caster, Votes};
use crate::image::{RecentRows, Source, Tone, open_smoothed, rows_at_once};
use crate::simd::*;
use crate::{vectorised, with_constant};

/// The derivative masks of Table 4.1.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Mask {
    /// [−1, 0, 1]
    Centred,
    /// [−1, 1], towards the next pixel.
    Uncentred,
    /// [1, −8, 0, 8, −1]
    Cubic,
    /// The two diagonals of a 2×2 square, turned back onto the axes.
    Diagonal,
    Sobel,
}

impl Mask {
    const fn reach(self) -> usize {
        if matches!(self, Self::Cubic) { 2 } else { 1 }
    }

    /// What makes its response to a ramp equal the centred mask's, so that one ε serves all.
    fn gain(self) -> f32 {
        match self {
            Self::Centred | Self::Diagonal => 1.0,
            Self::Uncentred => 2.0,
            Self::Cubic => 1.0 / 6.0,
            Self::Sobel => 0.25,
        }
    }

    /// `at(dx, dy)` gives the pixels at an offset.
    #[inline(always)]
    fn apply<S: Simd>(self, at: impl Fn(isize, isize) -> Floats<S>) -> (Floats<S>, Floats<S>) {
        match self {
            Self::Centred => (at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1)),
            Self::Uncentred => (at(1, 0) - at(0, 0), at(0, 1) - at(0, 0)),
            Self::Cubic => (
                (at(1, 0) - at(-1, 0)).mul_add(8.0, at(-2, 0) - at(2, 0)),
                (at(0, 1) - at(0, -1)).mul_add(8.0, at(0, -2) - at(0, 2)),
            ),
            Self::Diagonal => {
                let (falling, rising) = (at(1, 1) - at(0, 0), at(1, 0) - at(0, 1));
                (falling + rising, falling - rising)
            }
            Self::Sobel => {
                let (falling, rising) = (at(1, 1) - at(-1, -1), at(1, -1) - at(-1, 1));
                (
                    (at(1, 0) - at(-1, 0)).mul_add(2.0, falling + rising),
                    (at(0, 1) - at(0, -1)).mul_add(2.0, falling - rising),
                )
            }
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gradient {
    pub tone: Tone,
    /// A kernel of odd length applied along both axes first, or nothing.
    pub smoothing: Vec<f32>,
    pub mask: Mask,
    pub binning: Binning,
}

impl Field for Gradient {
    fn binning(&self) -> Binning {
        self.binning
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let reach = self.mask.reach();
        let wider = columns.start - reach as isize..columns.end + reach as isize;
        let rows = open_smoothed(source, self.tone, wider.clone(), &self.smoothing);
        let most_rows = rows_at_once(rows.channels() * columns.len());
        Box::new(GradientRows {
            field: self,
            gain: self.mask.gain() / self.tone.white(),
            recent: RecentRows::for_rows(rows, wider.len(), reach, most_rows),
            most_rows,
            pitch: pitch(wider.len()),
        })
    }
}

struct GradientRows<'a> {
    field: &'a Gradient,
    gain: f32,
    recent: RecentRows<'a>,
    most_rows: usize,
    /// The distance between the channels of a row.
    pitch: usize,
}

impl VoteRows for GradientRows<'_> {
    fn most_rows(&self) -> usize {
        self.most_rows
    }

    fn vote(&mut self, rows: Range<isize>, votes: Votes) {
        self.recent.cover(rows.clone());
        with_constant!(CHANNELS in [1 3] = self.recent.channels() => {
            self.differentiate::<CHANNELS>(rows, votes)
        });
    }
}

impl GradientRows<'_> {
    fn differentiate<const CHANNELS: usize>(&self, rows: Range<isize>, votes: Votes) {
        // Each arm is compiled with its settings as constants.
        macro_rules! compiled_for {
            ($($pattern:pat => $settings:expr),+) => {
                match (self.field.mask, self.field.binning.signed) {
                    $($pattern => vectorised!(simd => {
                        self.cast::<_, CHANNELS>(simd, $settings, rows, votes)
                    }),)+
                }
            };
        }
        compiled_for! {
            (Mask::Centred, false) => (Mask::Centred, false),
            (Mask::Centred, true) => (Mask::Centred, true),
            (Mask::Uncentred, signed) => (Mask::Uncentred, signed),
            (Mask::Cubic, signed) => (Mask::Cubic, signed),
            (Mask::Diagonal, signed) => (Mask::Diagonal, signed),
            (Mask::Sobel, signed) => (Mask::Sobel, signed)
        }
    }

    #[inline(always)]
    fn cast<S: Simd, const CHANNELS: usize>(
        &self,
        simd: S,
        (mask, signed): (Mask, bool),
        rows: Range<isize>,
        votes: Votes,
    ) {
        let (pitch, width) = (self.pitch, votes.len + 2 * mask.reach());
        let mut caster =
            Caster::new(simd, Binning { signed, ..self.field.binning }, self.gain, votes);
        let (mut next, mut around) = (self.recent.rows(), [&[][..]; 5]);
        for row in &mut around[1..=2 * mask.reach()] {
            *row = next();
        }
        assert!((CHANNELS - 1) * pitch + width <= around[1].len());
        for _ in rows {
            around = [around[1], around[2], around[3], around[4], around[4]];
            around[2 * mask.reach()] = next();
            caster.row(
                #[inline(always)]
                |x| {
                    strongest::<S>(
                        CHANNELS,
                        #[inline(always)]
                        // SAFETY: rows are of one length, and the assertion covers the last column.
                        |channel| unsafe { gradient(simd, mask, around, channel * pitch + x) },
                    )
                },
            );
        }
        caster.finish();
    }
}

/// The dx, dy and squared length of the pixels whose mask starts at the column `left` of `rows`.
///
/// # Safety
/// Each row that the mask covers must hold a vector from the mask's last column.
#[inline(always)]
unsafe fn gradient<S: Simd>(simd: S, mask: Mask, rows: [&[f32]; 5], left: usize) -> [Floats<S>; 3] {
    let from_start = |offset: isize| mask.reach().wrapping_add_signed(offset);
    // SAFETY: the caller's promise.
    let (dx, dy) = mask.apply::<S>(
        #[inline(always)]
        |dx, dy| unsafe { load_unchecked(simd, rows[from_start(dy)], left + from_start(dx)) },
    );
    // Not fused, which would break the tie between (a, b) and (b, a).
    [dx, dy, dx * dx + dy * dy]
}
