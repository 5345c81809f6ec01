//! Sums over the 5×5 window about each pixel, of rows that arrive from the top down.
//!
//! The thesis uses integral images. At this size plain sums are quicker, and lose no precision.

use super::lines::*;
use super::planes::Planes;
use crate::geometry::Size;
use crate::simd::*;

/// Sums `N` quantities at once. Pixels outside the image count as zero.
pub struct Window<S: Simd, const N: usize> {
    /// For each vector of a row, the last four rows' values, in a ring.
    history: Vec<[[Floats<S>; N]; 4]>,
    rows_added: usize,
    /// Sums down the last five rows.
    columns: Planes,
}

impl<S: Simd, const N: usize> Window<S, N> {
    #[inline(always)]
    pub fn new(simd: S, width: usize) -> Self {
        let history = vec![[[splat(simd, 0.0); N]; 4]; width.div_ceil(lanes::<S>())];
        Self { history, rows_added: 0, columns: Planes::unfilled(Size::new(width, 1), N) }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.columns.size().width
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Entry<'_, S, N> {
        let (oldest, width) = (self.rows_added % 4, self.width());
        self.rows_added += 1;
        Entry { history: &mut self.history, oldest, columns: self.columns.split_mut(0), width }
    }

    /// Adds a row from below the image.
    #[inline(always)]
    pub fn add_nothing(&mut self, simd: S) {
        let mut entry = self.next_row();
        for x in columns::<S>(entry.width) {
            entry.add(x, [splat(simd, 0.0); N]);
        }
        entry.finish();
    }

    /// The sums about the row two above the last one added.
    #[inline(always)]
    pub fn sums(&self) -> Sums<'_, N> {
        Sums(self.columns.split(0))
    }
}

/// A row being added to a [`Window`].
pub struct Entry<'a, S: Simd, const N: usize> {
    history: &'a mut [[[Floats<S>; N]; 4]],
    oldest: usize,
    columns: [&'a mut [f32]; N],
    width: usize,
}

impl<S: Simd, const N: usize> Entry<'_, S, N> {
    #[inline(always)]
    pub fn add(&mut self, x: usize, values: [Floats<S>; N]) {
        let ring = &mut self.history[x / lanes::<S>()];
        // Always from the oldest row on, so that rounding does not depend on where a strip began.
        let [a, b, c, d] = [0, 1, 2, 3].map(|age| (self.oldest + age) % 4);
        for (n, line) in self.columns.iter_mut().enumerate() {
            put::<S>((ring[a][n] + ring[b][n]) + (ring[c][n] + ring[d][n]) + values[n], line, x);
        }
        ring[a] = values;
    }

    #[inline(always)]
    pub fn finish(self) {
        for line in self.columns {
            set_margins(line, self.width, 0.0, 0.0);
        }
    }
}

pub struct Sums<'a, const N: usize>([&'a [f32]; N]);

impl<const N: usize> Sums<'_, N> {
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, x: usize) -> [Floats<S>; N] {
        let mut sums = [splat(simd, 0.0); N];
        for (sum, line) in sums.iter_mut().zip(self.0) {
            let left = near(simd, line, x, -2) + near(simd, line, x, -1);
            let right = near(simd, line, x, 1) + near(simd, line, x, 2);
            *sum = left + right + get(simd, line, x);
        }
        sums
    }
}
