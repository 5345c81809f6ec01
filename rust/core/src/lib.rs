//! Gradient histograms, pyramid scanning, optical flow and fusion, with no Python and no files.
//!
//! Coordinates are on pixel edges, with x to the right and y down: pixel (0, 0) covers the unit
//! square, and its centre is (0.5, 0.5). Each group of modules uses only the groups above it.

pub mod buffer;
pub mod error;
pub mod geometry;
pub mod job;
pub mod simd;

pub mod image;

pub mod flow;
pub mod fusion;

pub mod descriptor;

pub mod classify;
pub mod motion;

pub mod scan;

pub mod compat;

pub use error::{Error, Result};
pub use job::Job;
