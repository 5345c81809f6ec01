//! scikit-image's decisions, in its own arithmetic, for the few pixels where rounding settles them.

use std::f64::consts::PI;

/// Within this many radians of a bin's edge, the last bits of the arctangent decide.
const ON_EDGE: f64 = 1e-13;

/// The bin of an angle in radians. One just below zero rounds to 180°, and then lies in none.
pub fn bin(angle: f64, bins: usize) -> Option<usize> {
    let angle = angle.to_degrees();
    // By arithmetic, since a branch on the sign would be a toss-up.
    let angle = angle + 180.0 * f64::from(i8::from(angle < 0.0) - i8::from(angle == 180.0));
    let width = 180.0 / bins as f64;
    let nearest = (angle / width + 0.5) as usize;
    Some(nearest - usize::from(angle < width * nearest as f64)).filter(|&bin| bin < bins)
}

/// The sine and cosine of each edge of the bins, from 0° to 180°.
pub struct Edges(Vec<(f64, f64)>);

impl Edges {
    pub fn new(bins: usize) -> Self {
        Self((0..=bins).map(|edge| (edge as f64 * PI / bins as f64).sin_cos()).collect())
    }

    /// The bin of a gradient that lies near `edge`, unless it lies too near to tell.
    pub fn bin_beside(&self, edge: usize, [dx, dy]: [f64; 2]) -> Option<usize> {
        let (sine, cosine) = self.0[edge];
        let beyond = (dy * cosine - dx * sine) * dy.signum();
        (beyond.abs() > ON_EDGE * (dx.abs() + dy.abs())).then(|| edge - usize::from(beyond < 0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_holds_its_lower_edge() {
        let of = |[dx, dy]: [f64; 2]| bin(dy.atan2(dx), 4);
        assert_eq!([[1.0, 0.0], [-1.0, 0.0], [1.0, 1.0]].map(of), [Some(0), Some(0), Some(1)]);
        assert_eq!([[0.0, -1.0], [1.0, -1.0], [1.0, -1e-20]].map(of), [Some(2), Some(3), None]);
    }

    #[test]
    fn only_a_gradient_on_an_edge_is_left_open() {
        let beside = |gradient| Edges::new(4).bin_beside(1, gradient);
        let gradients = [[1.0, 1.000001], [-1.0, -0.999999], [3.0, 3.0]];
        assert_eq!(gradients.map(beside), [Some(1), Some(0), None]);
    }
}
