//! Vectors computed from each pixel's 3×3 neighbourhood, in its strongest channel.

use std::ops::Range;

use crate::descriptor::vote::Vectors;
use crate::image::{RecentRows, Source, Tone, open_smoothed};
use crate::simd::*;
use crate::vectorised;

pub trait Stencil {
    /// A vector, and any measure of its strength. `at(dx, dy)` gives the pixels at an offset.
    fn respond<S: Simd>(simd: S, at: impl Fn(isize, isize) -> Floats<S>) -> [Floats<S>; 3];

    /// What the strongest channel's response stands for.
    #[inline(always)]
    fn finish<S: Simd>(_: S, [x, y, _]: [Floats<S>; 3]) -> [Floats<S>; 2] {
        [x, y]
    }
}

pub struct StencilRows<'a> {
    recent: RecentRows<'a>,
    vectors: Vectors,
}

impl<'a> StencilRows<'a> {
    pub fn new(
        source: &'a dyn Source,
        tone: Tone,
        smoothing: &'a [f32],
        columns: Range<isize>,
    ) -> Self {
        let rows = open_smoothed(source, tone, columns.start - 1..columns.end + 1, smoothing);
        let recent = RecentRows::new(rows, columns.len() + 2, 1);
        Self { recent, vectors: Vectors::new(columns.len()) }
    }

    pub fn row<T: Stencil>(&mut self, y: isize) -> &Vectors {
        self.recent.centre_on(y);
        vectorised!(simd => match self.recent.channels() {
            1 => self.strongest::<_, T, 1>(simd, y),
            _ => self.strongest::<_, T, 3>(simd, y),
        });
        &self.vectors
    }

    /// On a tie the first channel wins.
    #[inline(always)]
    fn strongest<S: Simd, T: Stencil, const CHANNELS: usize>(&mut self, simd: S, y: isize) {
        let (out_x, out_y) = (&mut *self.vectors.x, &mut *self.vectors.y);
        let rows: [[&[f32]; 3]; CHANNELS] = std::array::from_fn(|channel| {
            [-1, 0, 1].map(|dy| &self.recent.row(y + dy, channel)[..out_x.len() + 2])
        });
        for x in (0..out_x.len()).step_by(lanes::<S>()) {
            let mut best = [splat(simd, 0.0); 3];
            for (channel, rows) in rows.iter().enumerate() {
                let response = T::respond(
                    simd,
                    #[inline(always)]
                    |dx, dy| load(simd, rows[(1 + dy) as usize], x + (1 + dx) as usize),
                );
                let wins = response[2].simd_gt(best[2]);
                for (best, value) in best.iter_mut().zip(response) {
                    *best = if channel == 0 { value } else { wins.select(value, *best) };
                }
            }
            let [along_x, along_y] = T::finish(simd, best);
            store(along_x, out_x, x);
            store(along_y, out_y, x);
        }
    }
}
