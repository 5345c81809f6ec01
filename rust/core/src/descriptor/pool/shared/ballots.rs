//! Votes as ballots, each for one bin, with lanes across tiles.
//!
//! A vote falls between an even bin and an odd one. So it is two ballots, and each of those need
//! be compared with only half of the bins.

use super::queue::Run;
use crate::buffer::Buffer;
use crate::compiled;
use crate::simd::math::ROUNDER;
use crate::simd::shuffle::load_columns;
use crate::simd::*;

/// The columns of a tile that are dealt at once.
pub const COLUMNS: usize = 4;

/// The ballots of a few columns, as [row][column][parity], each a vector of bins and one of shares.
pub struct Ballots<S> {
    simd: S,
    values: Buffer<f32>,
    bins: usize,
}

/// The even or the odd ballots of one column.
#[derive(Clone, Copy)]
pub struct Column<'a>(&'a [f32]);

impl Column<'_> {
    /// A row's bins and shares.
    ///
    /// # Safety
    /// It must be one of the rows that the ballots were made for.
    #[inline(always)]
    pub unsafe fn row<S: Simd>(self, simd: S, row: usize) -> [Floats<S>; 2] {
        let at = row * COLUMNS * 4 * lanes::<S>();
        // SAFETY: the caller's promise.
        unsafe {
            [load_unchecked(simd, self.0, at), load_unchecked(simd, self.0, at + lanes::<S>())]
        }
    }
}

impl<S: Simd> Ballots<S> {
    pub fn new(simd: S, bins: usize, rows: usize) -> Self {
        Self { simd, values: Buffer::zeroed(rows * COLUMNS * 4 * lanes::<S>()), bins }
    }

    #[inline(always)]
    pub fn columns(&self, parity: usize) -> impl Iterator<Item = Column<'_>> {
        let values = &*self.values;
        (0..COLUMNS).map(move |column| Column(&values[(4 * column + 2 * parity) * lanes::<S>()..]))
    }

    /// Takes the columns from `first` of each tile of a run.
    pub fn deal(&mut self, run: Run, first: usize) {
        // With the usual width compiled in, the addresses of a run need no registers.
        match run.tile_width {
            8 => compiled!(self.simd => self.split(Run { tile_width: 8, ..run }, first)),
            _ => compiled!(self.simd => self.split(run, first)),
        }
    }

    #[inline(always)]
    fn split(&mut self, run: Run, first: usize) {
        let (simd, n, bins) = (self.simd, lanes::<S>(), self.bins as f32);
        for (row, ballots) in self.values.chunks_exact_mut(COLUMNS * 4 * n).enumerate() {
            let at = row * run.pitch + first;
            let positions = load_columns(simd, &run.position[at..], run.tile_width);
            let strengths = load_columns(simd, &run.strength[at..], run.tile_width);
            for (column, (position, strength)) in positions.into_iter().zip(strengths).enumerate() {
                let position = position.simd_lt(0.0).select(position + bins, position);
                let even = (position + 2.0 * ROUNDER) - 2.0 * ROUNDER;
                let offset = position - even;
                let (odd, share) =
                    (even + splat(simd, 1.0).copysign(offset), strength * offset.abs());
                store_all([even, strength - share, odd, share], ballots, 4 * column * n);
            }
        }
    }
}
