//! Each pixel's bin and strength: by the pipeline's arctangent, and exactly where that is in doubt.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use super::exact::{self, Edges};
use super::gradients::Gradients;
use super::samples::{Raw, Real};
use crate::descriptor::field::{Field, VoteRows};
use crate::descriptor::vote::{Binning, Caster, Strength, Votes};
use crate::geometry::Size;
use crate::image::{Source, Tone, rows_at_once};
use crate::simd::*;
use crate::{vectorised, with_constant};

/// An angle this many radians from a bin's edge may lie on its other side.
const DOUBT: f32 = 2e-5;
/// The longest gradient whose square leaves room for sums.
const LONGEST: f32 = 1e15;

pub struct Bins {
    pub binning: Binning,
    edges: Edges,
    /// Many gradients lie exactly along an axis or a diagonal, and so perhaps on an edge. These are
    /// the middles of their bins, for dy = 0, dx = 0, dx = dy and dx = −dy.
    stand_ins: [[f32; 2]; 4],
}

impl Bins {
    pub fn new(bins: usize) -> Self {
        let middle = |eighths: f64| {
            let bin = exact::bin(eighths * std::f64::consts::FRAC_PI_4, bins).unwrap_or(0);
            let angle = (bin as f32 + 0.5) * PI / bins as f32;
            [angle.cos(), angle.sin()]
        };
        let strength = Strength::Magnitude;
        Self {
            binning: Binning { bins, signed: false, centre: 0.5, interpolate: false, strength },
            edges: Edges::new(bins),
            stand_ins: [0.0, 2.0, 1.0, 3.0].map(middle),
        }
    }
}

/// The pixels that cast no vote.
#[derive(Default)]
pub struct Withheld {
    /// The row and column of those whose gradient is too long or not finite.
    pub spoilt: Vec<[usize; 2]>,
    /// The cell and strength of those that lie on an edge, and their gradients.
    pub(super) open: Vec<(usize, f32)>,
    pub dx: Vec<f64>,
    pub dy: Vec<f64>,
}

impl Withheld {
    fn append(&mut self, other: &mut Self) {
        // The longer keeps its memory, so that one thread's share is never copied.
        if self.open.len() < other.open.len() {
            std::mem::swap(self, other);
        }
        self.spoilt.append(&mut other.spoilt);
        self.open.append(&mut other.open);
        self.dx.append(&mut other.dx);
        self.dy.append(&mut other.dy);
    }
}

/// The field of the caller's own samples, which reads no source. It ends at the image's edges.
pub struct Ballots<'a> {
    pub raw: Raw<'a>,
    pub bins: &'a Bins,
    pub cell: Size,
    pub withheld: &'a Mutex<Withheld>,
}

impl Ballots<'_> {
    fn rows<R: Real>(&self, columns: Range<usize>) -> Box<dyn VoteRows + '_> {
        let most_rows = rows_at_once(self.raw.channels * columns.len()).max(4);
        let gradients = Gradients::<R>::new(self.raw, columns.clone(), most_rows);
        Box::new(BallotRows {
            ballots: self,
            gradients,
            most_rows,
            columns,
            withheld: Withheld::default(),
        })
    }
}

impl Field for Ballots<'_> {
    fn binning(&self) -> Binning {
        self.bins.binning
    }

    fn tones(&self) -> Vec<Tone> {
        Vec::new()
    }

    fn open<'a>(&'a self, _: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let columns = columns.start as usize..columns.end as usize;
        if self.raw.is_whole() || self.raw.is_single() {
            self.rows::<f32>(columns)
        } else {
            self.rows::<f64>(columns)
        }
    }
}

struct BallotRows<'a, R> {
    ballots: &'a Ballots<'a>,
    gradients: Gradients<'a, R>,
    most_rows: usize,
    columns: Range<usize>,
    withheld: Withheld,
}

impl<R> Drop for BallotRows<'_, R> {
    fn drop(&mut self) {
        if let Ok(mut all) = self.ballots.withheld.lock() {
            all.append(&mut self.withheld);
        }
    }
}

impl<R: Real> VoteRows for BallotRows<'_, R> {
    fn most_rows(&self) -> usize {
        self.most_rows
    }

    fn vote(&mut self, rows: Range<isize>, mut votes: Votes) {
        let rows = rows.start as usize..rows.end as usize;
        self.gradients.find(rows.clone());
        let stand_ins = match self.ballots.bins.binning.bins % 4 {
            1 | 3 => 1,
            // Only whole numbers that are equal in single precision were equal before.
            0 if self.ballots.raw.is_whole() => 4,
            _ => 2,
        };
        with_constant!(COUNT in [1 2 4] = stand_ins => {
            vectorised!(simd => self.cast::<_, COUNT>(simd, rows.clone(), votes.below(0)))
        });
        vectorised!(simd => self.check(simd, rows, votes));
    }
}

impl<R: Real> BallotRows<'_, R> {
    /// Votes with the first `COUNT` of the stand-ins in use.
    #[inline(always)]
    fn cast<S: Simd, const COUNT: usize>(&self, simd: S, rows: Range<usize>, votes: Votes) {
        let &Bins { binning, stand_ins, .. } = self.ballots.bins;
        let mut caster = Caster::new(simd, Binning { signed: false, ..binning }, 1.0, votes);
        for (row, y) in rows.enumerate() {
            // Asked for here, the next band's samples arrive while there is other work to do.
            let (coming, pixel) = self.ballots.raw.bytes_from(y + self.most_rows + 1);
            let [xs, ys] = self.gradients.from(row * self.gradients.pitch);
            caster.row(
                #[inline(always)]
                |at| {
                    prefetch_all(coming, at * pixel..(at + lanes::<S>()) * pixel);
                    let (dx, dy) = (R::load_singles(simd, xs, at), R::load_singles(simd, ys, at));
                    let (mut x, mut y) = (dx, dy);
                    for (off, [across, down]) in
                        [dy, dx, dx - dy, dx + dy].into_iter().zip(stand_ins).take(COUNT)
                    {
                        let on = off.simd_eq(0.0);
                        (x, y) =
                            (on.select(splat(simd, across), x), on.select(splat(simd, down), y));
                    }
                    [x, y, dx.mul_add(dx, dy * dy)]
                },
            );
        }
        caster.finish();
    }

    /// Finds the votes that lie near an edge or are too strong, and has them cast again.
    #[inline(always)]
    fn check<S: Simd>(&mut self, simd: S, rows: Range<usize>, mut votes: Votes) {
        let (n, inside) = (lanes::<S>(), 0.5 - DOUBT / self.ballots.bins.binning.width());
        for (row, y) in rows.enumerate() {
            let (positions, strengths) = votes.row(row);
            let vectors = positions.chunks_exact_mut(n).zip(strengths.chunks_exact_mut(n));
            for (index, (positions, strengths)) in vectors.enumerate() {
                let position = load(simd, positions, 0);
                let is_inside = (position - position.round_ties_even()).abs().simd_le(inside);
                let doubtful = !(is_inside & load(simd, strengths, 0).simd_lt(LONGEST));
                if doubtful.any_true() {
                    self.recount(doubtful.to_bitmask(), row, [y, index * n], positions, strengths);
                }
            }
        }
    }

    /// Casts the `doubtful` lanes' votes again, in the vector from `x` of the band's `row`.
    #[cold]
    fn recount(
        &mut self,
        doubtful: u64,
        row: usize,
        [y, x]: [usize; 2],
        positions: &mut [f32],
        strengths: &mut [f32],
    ) {
        let &Ballots { raw, cell, .. } = self.ballots;
        let first_cell = y / cell.height * (raw.size.width / cell.width);
        for lane in ones(doubtful) {
            let pixel = [y, self.columns.start + x + lane];
            let gradient = self.gradients.exact(row * self.gradients.pitch + x + lane);
            let edge = (positions[lane] + 1.0) as usize;
            if pixel[1] >= self.columns.end {
                // Even with no weight, a spare lane's vote must be a number.
            } else if strengths[lane].is_nan() || strengths[lane] >= LONGEST {
                self.withheld.spoilt.push(pixel);
            } else if let Some(bin) = self.ballots.bins.edges.bin_beside(edge, gradient) {
                positions[lane] = bin as f32;
                continue;
            } else {
                self.withheld.open.push((first_cell + pixel[1] / cell.width, strengths[lane]));
                self.withheld.dx.push(gradient[0]);
                self.withheld.dy.push(gradient[1]);
            }
            (positions[lane], strengths[lane]) = (0.0, 0.0);
        }
    }
}
