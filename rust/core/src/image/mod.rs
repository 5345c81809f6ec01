//! From the caller's pixels to planar rows of floats, at any scale.

mod pixels;
mod tone;

pub use pixels::{Image, Samples};
pub use tone::{Colour, Gamma, Tone};
