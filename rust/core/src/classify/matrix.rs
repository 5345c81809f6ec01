//! Products of a fixed matrix with rows of features.

use crate::simd::*;
use crate::{Result, ensure, vectorised};

/// Rows of the matrix, and of the features, taken together so that each load serves several sums.
const DOWN: usize = 4;
const ACROSS: usize = 2;

pub struct Matrix {
    values: Vec<f32>,
    columns: usize,
}

impl Matrix {
    pub fn new(values: Vec<f32>, columns: usize) -> Result<Self> {
        let whole = !values.is_empty() && values.len().is_multiple_of(columns);
        ensure!(whole, "{} values do not make rows of {columns}", values.len());
        Ok(Self { values, columns })
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// For each row of `features`, writes its product with every row of the matrix.
    pub fn apply(&self, features: &[f32], out: &mut [f32]) {
        let (len, outputs) = (self.columns, self.rows().len());
        for (down, own) in self.values.chunks(DOWN * len).enumerate() {
            for (given, out) in features.chunks(ACROSS * len).zip(out.chunks_mut(ACROSS * outputs))
            {
                let (own, given) = (some_rows(own, len), some_rows(given, len));
                let sums = vectorised!(simd => products(simd, own, given));
                for (out, sums) in out.chunks_mut(outputs).zip(sums) {
                    out[down * DOWN..].iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
                }
            }
        }
    }
}

/// The rows of `values`, the last repeated to make up the count.
fn some_rows<const N: usize>(values: &[f32], len: usize) -> [&[f32]; N] {
    std::array::from_fn(|row| &values[(row * len).min(values.len() - len)..][..len])
}

#[inline(always)]
fn products<S: Simd>(
    simd: S,
    own: [&[f32]; DOWN],
    given: [&[f32]; ACROSS],
) -> [[f32; DOWN]; ACROSS] {
    let len = own[0].len();
    assert!(own.iter().chain(&given).all(|row| row.len() == len));
    let whole = len - len % lanes::<S>();
    let mut sums = [[splat(simd, 0.0); DOWN]; ACROSS];
    for at in (0..whole).step_by(lanes::<S>()) {
        for (sums, given) in sums.iter_mut().zip(given) {
            for (sum, own) in sums.iter_mut().zip(own) {
                // SAFETY: every row is `len` long, and a vector at `at` ends by `whole`.
                let (own, given): (Floats<S>, Floats<S>) =
                    unsafe { (load_unchecked(simd, own, at), load_unchecked(simd, given, at)) };
                *sum = own.mul_add(given, *sum);
            }
        }
    }
    let mut totals = [[0.0; DOWN]; ACROSS];
    for ((totals, sums), given) in totals.iter_mut().zip(sums).zip(given) {
        for ((total, sum), own) in totals.iter_mut().zip(sums).zip(own) {
            let rest = own[whole..].iter().zip(&given[whole..]).map(|(a, b)| a * b);
            *total = sum.to_array().into_iter().chain(rest).sum();
        }
    }
    totals
}
