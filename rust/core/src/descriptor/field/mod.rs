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

use super::vote::{Binning, Votes};
use crate::image::{Source, Tone};

pub trait Field: Send + Sync {
    fn binning(&self) -> Binning;

    /// The tones in which it opens its source.
    fn tones(&self) -> Vec<Tone>;

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a>;
}

pub trait VoteRows {
    /// Casts the votes of row `y`. The slices hold the columns, padded to whole SIMD vectors.
    fn vote(&mut self, y: isize, votes: Votes);

    /// Casts `len` votes of each of `rows`, one row every `pitch`. In a narrow image, a field that
    /// does this in one go saves much of its time.
    fn vote_rows(&mut self, rows: Range<isize>, len: usize, votes: Votes, pitch: usize) {
        for (y, start) in rows.zip((0..).step_by(pitch)) {
            let (position, strength) =
                (&mut votes.position[start..start + len], &mut votes.strength[start..start + len]);
            self.vote(y, Votes { position, strength });
        }
    }
}
