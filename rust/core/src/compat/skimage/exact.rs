//! scikit-image's decisions, in its own arithmetic, for the few pixels where rounding settles them.

/// The bin of a gradient. An angle just below zero rounds to 180°, and then lies in none.
pub fn bin([dx, dy]: [f64; 2], bins: usize) -> Option<usize> {
    let angle = dy.atan2(dx).to_degrees().rem_euclid(180.0);
    let width = 180.0 / bins as f64;
    let nearest = (angle / width).round();
    let bin = if angle < width * nearest { nearest - 1.0 } else { nearest } as usize;
    (bin < bins).then_some(bin)
}

/// The first of the longest gradients. Lengths are rounded to single precision if `single`.
pub fn strongest(gradients: impl Iterator<Item = [f64; 2]>, single: bool) -> [f64; 2] {
    let length = |[dx, dy]: [f64; 2]| {
        if single { (dy as f32).hypot(dx as f32).into() } else { dy.hypot(dx) }
    };
    gradients
        .reduce(|best, next| if length(next) > length(best) { next } else { best })
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_holds_its_lower_edge() {
        let of = |gradient| bin(gradient, 4);
        assert_eq!([[1.0, 0.0], [-1.0, 0.0], [1.0, 1.0]].map(of), [Some(0), Some(0), Some(1)]);
        assert_eq!([[0.0, -1.0], [1.0, -1.0], [1.0, -1e-20]].map(of), [Some(2), Some(3), None]);
    }
}
