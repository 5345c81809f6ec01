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
    /// How many rows it takes at a call. In a narrow image, several save much of the time.
    fn most_rows(&self) -> usize {
        1
    }

    /// Casts the votes of at most [`VoteRows::most_rows`].
    fn vote(&mut self, rows: Range<isize>, votes: Votes);

    /// Casts the votes of any number of rows.
    fn vote_all(&mut self, rows: Range<isize>, mut votes: Votes) {
        let (mut top, step) = (rows.start, self.most_rows() as isize);
        while top < rows.end {
            self.vote(top..rows.end.min(top + step), votes.below((top - rows.start) as usize));
            top += step;
        }
    }
}
