//! Classifiers of windows: a linear one for every window, and stronger ones for a chosen few.

mod gaussian;
mod linear;
mod matrix;
mod paired;
mod trees;
mod window;

pub use gaussian::GaussianSvm;
pub use linear::{ROWS_AT_ONCE, Strip, Template};
pub use matrix::Matrix;
pub use paired::Paired;
pub use trees::{Split, Trees};
pub use window::WindowFeatures;
