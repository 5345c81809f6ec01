//! scikit-image's `hog`, whose votes go whole to one bin.
//!
//! With hard bins, the last bit of a sample can move a whole vote. Rows of floats would lose that
//! bit, so [`Ballots`] casts the votes from the caller's own samples, and [`Cast`] hands them on to
//! the pipeline's pooling and normalisation.

mod ballots;
mod exact;
mod samples;

use std::ops::Range;

use serde::Deserialize;

pub use ballots::Ballots;
pub use samples::Raw;

use crate::buffer::Buffer;
use crate::descriptor::field::{Field, VoteRows};
use crate::descriptor::pool::{Histograms, Pooling};
use crate::descriptor::vote::{Binning, Votes};
use crate::descriptor::{Descriptor, Grouped, Norm, Normalised};
use crate::geometry::Size;
use crate::image::{Rows, Source, Tone};
use crate::simd::pitch;
use crate::{Result, vectorised};

#[derive(Deserialize)]
pub struct Recipe {
    pub bins: usize,
    pooling: Pooling,
    /// A block's size in cells.
    block: Size,
    steps: Vec<Norm>,
}

impl Recipe {
    /// A descriptor whose source must be [`Ballots`].
    pub fn build(self) -> Result<Box<dyn Descriptor>> {
        let cells = Box::new(Histograms::new(Box::new(Cast { bins: self.bins }), &self.pooling)?);
        let inner = Box::new(Grouped::new(cells, self.block, Size::new(1, 1))?);
        Ok(Box::new(Normalised { inner, steps: self.steps }))
    }
}

/// Turns the single-precision numbers in the second half of `memory` into doubles that fill it.
pub fn widen(memory: &mut [f32]) {
    const RUN: usize = 256;
    let (len, mut singles) = (memory.len() / 2, [0.0; RUN]);
    vectorised!(_simd => for start in (0..len).step_by(RUN) {
        let singles = &mut singles[..RUN.min(len - start)];
        singles.copy_from_slice(&memory[len + start..][..singles.len()]);
        for (double, &single) in memory[2 * start..].as_chunks_mut().0.iter_mut().zip(&*singles) {
            *double = bytemuck::cast::<f64, [f32; 2]>(single.into());
        }
    })
}

/// The field of a source whose two channels are each pixel's strength and the bits of its bin.
struct Cast {
    bins: usize,
}

impl Field for Cast {
    fn binning(&self) -> Binning {
        ballots::binning(self.bins)
    }

    fn tones(&self) -> Vec<Tone> {
        vec![Tone::default()]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let planes = Buffer::zeroed(2 * pitch(columns.len()));
        Box::new(CastRows { rows: source.open(Tone::default(), columns), planes })
    }
}

struct CastRows<'a> {
    rows: Box<dyn Rows + 'a>,
    planes: Buffer<f32>,
}

impl VoteRows for CastRows<'_> {
    fn vote(&mut self, y: isize, Votes { position, strength }: Votes) {
        self.rows.read(y, &mut self.planes);
        let (strengths, bins) = self.planes.split_at(self.planes.len() / 2);
        strength.copy_from_slice(&strengths[..strength.len()]);
        position.copy_from_slice(&bins[..position.len()]);
    }
}
