//! The gradient of each pixel's strongest channel (thesis 4.3.2).

use std::ops::Range;

use serde::Deserialize;

use super::{Field, VoteRows};
use crate::descriptor::vote::{Binning, Votes, measure};
use crate::image::{RecentRows, Source, Tone, open_smoothed};
use crate::simd::*;
use crate::vectorised;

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
    fn bins(&self) -> usize {
        self.binning.bins
    }

    fn interpolates(&self) -> bool {
        self.binning.interpolate
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let reach = self.mask.reach();
        let wider = columns.start - reach as isize..columns.end + reach as isize;
        let rows = open_smoothed(source, self.tone, wider.clone(), &self.smoothing);
        Box::new(GradientRows {
            field: self,
            gain: self.mask.gain() / self.tone.white(),
            recent: RecentRows::new(rows, wider.len(), reach),
        })
    }
}

struct GradientRows<'a> {
    field: &'a Gradient,
    gain: f32,
    recent: RecentRows<'a>,
}

impl VoteRows for GradientRows<'_> {
    fn vote(&mut self, y: isize, mut votes: Votes) {
        self.recent.centre_on(y);
        match self.recent.channels() {
            1 => differentiate::<1>(self.field.mask, &self.recent, y, &mut votes),
            _ => differentiate::<3>(self.field.mask, &self.recent, y, &mut votes),
        }
        self.field.binning.cast(self.gain, votes);
    }
}

fn differentiate<const CHANNELS: usize>(
    mask: Mask,
    recent: &RecentRows,
    y: isize,
    out: &mut Votes,
) {
    // Each arm is compiled with its mask as a constant.
    vectorised!(simd => match mask {
        Mask::Centred => strongest::<_, CHANNELS>(simd, Mask::Centred, recent, y, out),
        Mask::Uncentred => strongest::<_, CHANNELS>(simd, Mask::Uncentred, recent, y, out),
        Mask::Cubic => strongest::<_, CHANNELS>(simd, Mask::Cubic, recent, y, out),
        Mask::Diagonal => strongest::<_, CHANNELS>(simd, Mask::Diagonal, recent, y, out),
        Mask::Sobel => strongest::<_, CHANNELS>(simd, Mask::Sobel, recent, y, out),
    })
}

/// On a tie the first channel wins.
#[inline(always)]
fn strongest<S: Simd, const CHANNELS: usize>(
    simd: S,
    mask: Mask,
    recent: &RecentRows,
    y: isize,
    out: &mut Votes,
) {
    let reach = mask.reach() as isize;
    let mut rows: [[&[f32]; 5]; CHANNELS] = [[&[]; 5]; CHANNELS];
    for (channel, rows) in rows.iter_mut().enumerate() {
        for dy in -reach..=reach {
            rows[(reach + dy) as usize] =
                &recent.row(y + dy, channel)[..out.bin.len() + 2 * mask.reach()];
        }
    }
    measure(
        simd,
        out,
        #[inline(always)]
        |x| {
            let mut best = [splat(simd, 0.0); 3];
            for (channel, rows) in rows.iter().enumerate() {
                let (dx, dy) = mask.apply::<S>(
                    #[inline(always)]
                    |dx, dy| {
                        let (row, at) = (rows[(reach + dy) as usize], x + (reach + dx) as usize);
                        // SAFETY: a mask stays within its reach, and rows are that much wider than `out`.
                        unsafe { load_unchecked(simd, row, at) }
                    },
                );
                // Not fused, which would break the tie between (a, b) and (b, a).
                let energy = dx * dx + dy * dy;
                best = if channel == 0 {
                    [dx, dy, energy]
                } else {
                    let wins = energy.simd_gt(best[2]);
                    [wins.select(dx, best[0]), wins.select(dy, best[1]), energy.max(best[2])]
                };
            }
            best
        },
    );
}
