//! Fields: what each pixel votes with.

mod bars;
mod coarse;
mod differences;
mod gradient;
mod stencil;

use std::ops::Range;

pub use bars::Bars;
pub use differences::Differences;
pub use gradient::{Gradient, Mask};
pub use stencil::{Neighbours, Stencil};

use super::vote::Votes;
use crate::image::{Source, Tone};

pub trait Field: Send + Sync {
    fn bins(&self) -> usize;

    /// False promises that every vote goes whole to its `lower` bin, and leaves `upper` unread.
    fn interpolates(&self) -> bool {
        true
    }

    /// The tones in which it opens its source.
    fn tones(&self) -> Vec<Tone>;

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a>;
}

pub trait VoteRows {
    /// Casts the votes of row `y`. The slices hold the columns, padded to whole SIMD vectors.
    fn vote(&mut self, y: isize, votes: Votes);
}
