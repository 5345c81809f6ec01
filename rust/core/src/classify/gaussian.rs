//! The Gaussian-kernel SVM (thesis 4.3.7).

use super::Matrix;
use crate::{Result, ensure};

/// Scores x as `bias` + Σ `weights`ᵢ exp(−`gamma` ‖x − `vectors`ᵢ‖²).
pub struct GaussianSvm {
    vectors: Matrix,
    energies: Vec<f32>,
    weights: Vec<f32>,
    gamma: f32,
    bias: f32,
}

impl GaussianSvm {
    pub fn new(vectors: Matrix, weights: Vec<f32>, gamma: f32, bias: f32) -> Result<Self> {
        ensure!(weights.len() == vectors.rows().len(), "each support vector needs one weight");
        Ok(Self { energies: vectors.rows().map(energy).collect(), vectors, weights, gamma, bias })
    }

    pub fn features(&self) -> usize {
        self.vectors.columns()
    }

    /// Scores several rows at once, for reading the vectors costs more than multiplying by them.
    pub fn score(&self, rows: &[f32], out: &mut [f32]) {
        let mut products = vec![0.0; out.len() * self.weights.len()];
        self.vectors.apply(rows, &mut products);
        let rows = rows.chunks(self.features()).zip(products.chunks(self.weights.len()));
        for ((row, products), out) in rows.zip(out) {
            let own = energy(row);
            let terms = products.iter().zip(&self.energies).zip(&self.weights);
            *out = terms.fold(self.bias, |sum, ((product, energy), weight)| {
                sum + weight * (-self.gamma * (own + energy - 2.0 * product).max(0.0)).exp()
            });
        }
    }
}

fn energy(row: &[f32]) -> f32 {
    row.iter().map(|&value| f64::from(value * value)).sum::<f64>() as f32
}
