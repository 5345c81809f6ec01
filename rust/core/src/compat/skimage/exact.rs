//! scikit-image's decisions, in its own arithmetic, for the few pixels where rounding settles them.

/// The bin of a gradient. An angle just below zero rounds to 180°, and then lies in none.
pub fn bin([dx, dy]: [f64; 2], bins: usize) -> Option<usize> {
    let angle = match dy.atan2(dx).to_degrees() {
        180.0 => 0.0,
        angle if angle < 0.0 => angle + 180.0,
        angle => angle,
    };
    let width = 180.0 / bins as f64;
    let nearest = (angle / width + 0.5) as usize;
    Some(nearest - usize::from(angle < width * nearest as f64)).filter(|&bin| bin < bins)
}

/// Whether `hypot` makes `a` longer than `b`, in single precision if `single`.
pub fn is_longer(a: [f64; 2], b: [f64; 2], single: bool) -> bool {
    let [a_squared, b_squared] = [a, b].map(|[dx, dy]| dx * dx + dy * dy);
    let rounding = 8.0 * if single { f32::EPSILON.into() } else { f64::EPSILON };
    if a == b || (a_squared - b_squared).abs() > rounding * b_squared {
        a_squared > b_squared
    } else if single {
        (a[1] as f32).hypot(a[0] as f32) > (b[1] as f32).hypot(b[0] as f32)
    } else {
        a[1].hypot(a[0]) > b[1].hypot(b[0])
    }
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
