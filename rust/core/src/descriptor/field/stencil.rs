//! Responses to each pixel's 3×3 neighbourhood, in its strongest channel.

use crate::image::{MAX_CHANNELS, RecentRows, Rows};
use crate::simd::*;

/// As [row][column], with the pixels themselves in the middle.
pub type Neighbours<S> = [[Floats<S>; 3]; 3];

/// Of one or three channels' vectors and strengths, the strongest. On a tie the first channel wins.
#[inline(always)]
pub fn strongest<S: Simd>(channels: usize, of: impl Fn(usize) -> [Floats<S>; 3]) -> [Floats<S>; 3] {
    let mut best = of(0);
    if channels > 1 {
        for channel in 1..MAX_CHANNELS {
            let [x, y, strength] = of(channel);
            let wins = strength.simd_gt(best[2]);
            best = [wins.select(x, best[0]), wins.select(y, best[1]), strength.max(best[2])];
        }
    }
    best
}

pub struct Stencil<'a>(RecentRows<'a>);

impl<'a> Stencil<'a> {
    /// `rows` hold `width` pixels, and one more on each side.
    pub fn new(rows: Box<dyn Rows + 'a>, width: usize) -> Self {
        Self(RecentRows::new(rows, width + 2, 1))
    }

    pub fn row(&mut self, y: isize) -> StencilRow<'_> {
        self.0.centre_on(y);
        let channels = self.0.channels();
        let around = |channel| [y - 1, y, y + 1].map(|y| self.0.row(y, channel % channels));
        StencilRow { rows: std::array::from_fn(around), channels }
    }
}

pub struct StencilRow<'a> {
    rows: [[&'a [f32]; 3]; MAX_CHANNELS],
    channels: usize,
}

impl StencilRow<'_> {
    /// `respond` gives a vector and then its strength.
    #[inline(always)]
    pub fn strongest<S: Simd>(
        &self,
        simd: S,
        x: usize,
        respond: impl Fn(Neighbours<S>) -> [Floats<S>; 3],
    ) -> [Floats<S>; 3] {
        strongest::<S>(
            self.channels,
            #[inline(always)]
            |channel| respond(self.neighbours(simd, channel, x)),
        )
    }

    #[inline(always)]
    fn neighbours<S: Simd>(&self, simd: S, channel: usize, x: usize) -> Neighbours<S> {
        let mut neighbours = [[splat(simd, 0.0); 3]; 3];
        for (values, row) in neighbours.iter_mut().zip(self.rows[channel]) {
            let run = &row[x..][..lanes::<S>() + 2];
            *values = [load(simd, run, 0), load(simd, run, 1), load(simd, run, 2)];
        }
        neighbours
    }
}
