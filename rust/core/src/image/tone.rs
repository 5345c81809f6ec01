//! Colour space and gamma compression (thesis 4.3.1).

use serde::Deserialize;

use crate::simd::math::{exp, ln};
use crate::simd::*;
use crate::vectorised;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Colour {
    /// Luma, by the weights of ITU-R BT.601.
    Grey,
    #[default]
    Rgb,
    /// CIE L*a*b* of sRGB under D65.
    Lab,
}

/// Compression of each channel's magnitude, after the change of colour space.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Gamma {
    #[default]
    None,
    Sqrt,
    /// ln(1 + v), which keeps black at 0.
    Log,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub struct Tone {
    pub colour: Colour,
    pub gamma: Gamma,
}

impl Tone {
    /// The value of a white pixel. Plain pixels run to 255, not 1, so that 8-bit values and their
    /// differences are exact, and a tie between two channels stays a tie.
    pub fn white(self) -> f32 {
        let white: f32 = if self.colour == Colour::Lab { 100.0 } else { 255.0 };
        match self.gamma {
            Gamma::None => white,
            Gamma::Sqrt => white.sqrt(),
            Gamma::Log => white.ln_1p(),
        }
    }

    /// Whether its colour space leaves an image of this many channels as it is.
    #[inline]
    pub(super) fn keeps(self, channels: usize) -> bool {
        matches!((self.colour, channels), (Colour::Rgb, _) | (Colour::Grey, 1))
    }

    /// Converts `width` pixels of grey or RGB planes in place.
    #[inline(never)]
    pub(super) fn apply(self, planes: &mut [f32], channels: usize, pitch: usize, width: usize) {
        if self == Self::default() {
            return;
        }
        vectorised!(simd => {
            match (self.colour, channels) {
                (Colour::Grey, 3) => to_grey(simd, planes, pitch, width),
                (Colour::Lab, 3) => to_lab(simd, planes, pitch, width),
                (Colour::Lab, _) => to_lightness(simd, &mut planes[..width]),
                _ => {}
            }
            if self.gamma != Gamma::None {
                for channel in 0..if self.colour == Colour::Grey { 1 } else { channels } {
                    compress(simd, self.gamma, &mut planes[channel * pitch..][..width]);
                }
            }
        });
    }
}

#[inline(always)]
fn to_grey<S: Simd>(simd: S, planes: &mut [f32], pitch: usize, width: usize) {
    for x in (0..width).step_by(lanes::<S>()) {
        let green = load(simd, planes, pitch + x);
        // As differences from green, so that a grey pixel keeps its exact value.
        let red = load(simd, planes, x) - green;
        let blue = load(simd, planes, 2 * pitch + x) - green;
        store(red.mul_add(0.299, blue.mul_add(0.114, green)), planes, x);
    }
}

#[inline(always)]
fn to_lab<S: Simd>(simd: S, planes: &mut [f32], pitch: usize, width: usize) {
    for x in (0..width).step_by(lanes::<S>()) {
        let green = linear_light(simd, load(simd, planes, pitch + x));
        let red = linear_light(simd, load(simd, planes, x)) - green;
        let blue = linear_light(simd, load(simd, planes, 2 * pitch + x)) - green;
        // Each row of the sRGB to XYZ matrix, divided by the white point, sums to one.
        let fx = perceived(simd, red.mul_add(0.433_950, blue.mul_add(0.189_840, green)));
        let fy = perceived(simd, red.mul_add(0.212_673, blue.mul_add(0.072_175, green)));
        let fz = perceived(simd, red.mul_add(0.017_757, blue.mul_add(0.872_775, green)));
        store(fy.mul_add(116.0, -16.0), planes, x);
        store((fx - fy) * 500.0, planes, pitch + x);
        store((fy - fz) * 200.0, planes, 2 * pitch + x);
    }
}

#[inline(always)]
fn to_lightness<S: Simd>(simd: S, plane: &mut [f32]) {
    for x in (0..plane.len()).step_by(lanes::<S>()) {
        let fy = perceived(simd, linear_light(simd, load(simd, plane, x)));
        store(fy.mul_add(116.0, -16.0), plane, x);
    }
}

#[inline(always)]
fn linear_light<S: Simd>(simd: S, value: Floats<S>) -> Floats<S> {
    let value = value * (1.0 / 255.0);
    let curve = exp(simd, ln(simd, value.max(0.0).mul_add(1.0 / 1.055, 0.055 / 1.055)) * 2.4);
    value.simd_gt(0.04045).select(curve, value * (1.0 / 12.92))
}

#[inline(always)]
fn perceived<S: Simd>(simd: S, light: Floats<S>) -> Floats<S> {
    const KNEE: f32 = 216.0 / 24389.0;
    let root = exp(simd, ln(simd, light.max(KNEE)) * (1.0 / 3.0));
    light.simd_gt(KNEE).select(root, light.mul_add(841.0 / 108.0, 4.0 / 29.0))
}

#[inline(always)]
fn compress<S: Simd>(simd: S, gamma: Gamma, plane: &mut [f32]) {
    for x in (0..plane.len()).step_by(lanes::<S>()) {
        let value = load(simd, plane, x);
        let magnitude = match gamma {
            Gamma::None => value,
            Gamma::Sqrt => value.abs().sqrt(),
            Gamma::Log => ln(simd, value.abs() + 1.0),
        };
        store(magnitude.copysign(value), plane, x);
    }
}
