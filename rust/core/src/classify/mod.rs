//! Classifiers of windows.

mod linear;

pub use linear::{ROWS_AT_ONCE, Template};
