//! Descriptors: field → vote → pool → normalise.
//!
//! A descriptor turns an image into a grid of blocks, each with the same features. It is a small
//! tree of stages, each of them a [`Descriptor`] itself, that streams one row of blocks at a time.
//! A row is planar, as [feature][block], so that lanes run across blocks in every later step.
//!
//! Angles run from the x axis towards the y axis, which points down. They are the directions of
//! gradients, so a vertical edge has angle 0.

mod abreast;
mod combine;
mod derivatives;
mod extract;
mod felzenszwalb;
pub mod field;
mod normalise;
pub mod pool;
mod project;
mod recent;
mod spec;
mod stored;
mod surround;
pub mod vote;
mod wavelets;

pub use abreast::{Shifted, describe_each};
pub use combine::{Grouped, Joined, grouped_layout};
pub use derivatives::Derivatives;
pub use extract::{describe, describe_into, row_strips};
pub use felzenszwalb::Felzenszwalb;
pub use normalise::{Norm, Normalised};
pub use project::Projected;
pub use recent::RecentBlocks;
pub use spec::Spec;
pub use stored::Stored;
pub use surround::Surrounded;
pub use wavelets::Wavelets;

use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::pitch;

/// The most features in a block, and pixels along its side: far above any useful descriptor.
pub const MAX_FEATURES: usize = 1 << 14;
pub const MAX_BLOCK: usize = 1 << 11;

pub trait Descriptor: Send + Sync {
    fn layout(&self) -> Layout;

    /// The tones in which it opens its source.
    fn tones(&self) -> Vec<Tone>;

    /// Whether its features lie within ±1 and fill a good part of that range.
    fn is_normalised(&self) -> bool {
        false
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a>;
}

pub trait FeatureRows {
    /// Writes the region's next row of blocks to `out`, one feature every [`Region::pitch`].
    /// What lies between the last block and the next feature is unspecified.
    fn next(&mut self, out: &mut [f32]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The pixels that a block stands for. Filters may read a little beyond them.
    pub block: Size,
    pub stride: Size,
    pub features: usize,
}

impl Layout {
    /// How many whole blocks fit in `size` pixels.
    pub fn grid(&self, size: Size) -> Size {
        let count =
            |len: usize, block, stride| len.checked_sub(block).map_or(0, |n| n / stride + 1);
        Size::new(
            count(size.width, self.block.width, self.stride.width),
            count(size.height, self.block.height, self.stride.height),
        )
    }
}

/// A grid of blocks, not empty, whose top left corner is at pixel (`x`, `y`).
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub x: isize,
    pub y: isize,
    pub grid: Size,
}

impl Region {
    pub fn at_origin(grid: Size) -> Self {
        Self { x: 0, y: 0, grid }
    }

    pub fn pitch(&self) -> usize {
        pitch(self.grid.width)
    }
}
