//! OpenCV takes a row's gradients four at a time, and gives a tie between channels to the first.
//! The loop that finishes the row gives it to the last, which can move a feature by several percent.

use std::ops::Range;

use crate::descriptor::field::{Field, Gradient, VoteRows};
use crate::descriptor::vote::{Binning, Votes};
use crate::image::{Rows, Source, Tone};
use crate::simd::{MAX_LANES, pitch};

pub const COLUMNS: usize = 4;
/// Rows of the last columns that are voted at once, to spread the cost of opening them.
const ROWS: usize = 16;

/// A gradient whose channels are taken in reverse in the columns that a row has left over.
pub struct LastColumnsReversed {
    gradient: Gradient,
    last: Range<isize>,
}

impl LastColumnsReversed {
    /// `row` is the columns of the padded image.
    pub fn new(gradient: Gradient, row: Range<isize>) -> Self {
        Self { gradient, last: row.end - (row.len() % COLUMNS) as isize..row.end }
    }
}

impl Field for LastColumnsReversed {
    fn binning(&self) -> Binning {
        self.gradient.binning
    }

    fn tones(&self) -> Vec<Tone> {
        self.gradient.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let last = self.last.start.max(columns.start)..self.last.end.min(columns.end);
        let usual = self.gradient.open(source, columns.clone());
        if last.is_empty() {
            return usual;
        }
        let offset = (last.start - columns.start) as usize;
        let (gradient, patches) = (&self.gradient, [[0.0; ROWS * MAX_LANES]; 2]);
        Box::new(PatchedRows { usual, gradient, source, last, offset, patches, held: 0..0 })
    }
}

struct PatchedRows<'a> {
    usual: Box<dyn VoteRows + 'a>,
    gradient: &'a Gradient,
    source: &'a dyn Source,
    last: Range<isize>,
    offset: usize,
    /// The positions and strengths of the last columns, for the rows `held`.
    patches: [[f32; ROWS * MAX_LANES]; 2],
    held: Range<isize>,
}

impl VoteRows for PatchedRows<'_> {
    fn most_rows(&self) -> usize {
        self.usual.most_rows().min(ROWS)
    }

    fn vote(&mut self, rows: Range<isize>, mut votes: Votes) {
        if rows.start < self.held.start || rows.end > self.held.end {
            self.held = rows.start..rows.start + ROWS as isize;
            let (source, [position, strength]) = (Reversed(self.source), &mut self.patches);
            let patches = Votes { position, strength, len: MAX_LANES, pitch: MAX_LANES };
            self.gradient.open(&source, self.last.clone()).vote_all(self.held.clone(), patches);
        }
        self.usual.vote(rows.clone(), votes.below(0));
        for (row, y) in rows.enumerate() {
            let (start, len) = ((y - self.held.start) as usize * MAX_LANES, self.last.len());
            for (out, patches) in <[_; 2]>::from(votes.row(row)).into_iter().zip(&self.patches) {
                out[self.offset..][..len].copy_from_slice(&patches[start..][..len]);
            }
        }
    }
}

struct Reversed<'a>(&'a dyn Source);

impl Source for Reversed<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        Box::new(ReversedRows { pitch: pitch(columns.len()), rows: self.0.open(tone, columns) })
    }
}

struct ReversedRows<'a> {
    rows: Box<dyn Rows + 'a>,
    pitch: usize,
}

impl Rows for ReversedRows<'_> {
    fn channels(&self) -> usize {
        self.rows.channels()
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.rows.read(y, out);
        if self.channels() == 3 {
            let (first, rest) = out.split_at_mut(self.pitch);
            first.swap_with_slice(&mut rest[self.pitch..][..self.pitch]);
        }
    }
}
