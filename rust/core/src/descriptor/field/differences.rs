//! Vectors that are weighted sums of nearby values: every motion field of thesis 6.2.
//!
//! The source's first two channels hold the values, such as flow's dx and dy. The third tells how
//! much each pixel's vote counts.

use std::ops::Range;

use serde::Deserialize;

use super::{Field, VoteRows};
use crate::buffer::Buffer;
use crate::descriptor::vote::{Binning, Votes};
use crate::image::{RecentRows, Source, Tone};
use crate::simd::*;
use crate::vectorised;

const TRUST: usize = 2;

/// One term of a sum: a channel at an offset from the pixel.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Addend {
    pub channel: usize,
    pub dx: i8,
    pub dy: i8,
    pub weight: f32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Differences {
    pub x: Vec<Addend>,
    pub y: Vec<Addend>,
    /// The offset of the pixel whose trust weighs the vote.
    pub voter: (i8, i8),
    pub binning: Binning,
}

impl Differences {
    fn reach(&self) -> usize {
        let offsets = self.x.iter().chain(&self.y).flat_map(|addend| [addend.dx, addend.dy]);
        let farthest = offsets.chain([self.voter.0, self.voter.1]).map(i8::unsigned_abs).max();
        farthest.unwrap_or(0).into()
    }
}

impl Field for Differences {
    fn binning(&self) -> Binning {
        self.binning
    }

    fn tones(&self) -> Vec<Tone> {
        vec![Tone::default()]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, columns: Range<isize>) -> Box<dyn VoteRows + 'a> {
        let reach = self.reach();
        // Wide enough for whole vectors to be loaded at any offset.
        let (left, width) = (columns.start - reach as isize, padded(columns.len()) + 2 * reach);
        let rows = source.open(Tone::default(), left..left + width as isize);
        let recent = RecentRows::new(rows, width, reach);
        Box::new(DifferenceRows {
            field: self,
            reach,
            recent,
            vectors: [padded(columns.len()); 2].map(Buffer::zeroed),
        })
    }
}

struct DifferenceRows<'a> {
    field: &'a Differences,
    reach: usize,
    recent: RecentRows<'a>,
    /// The row's x and y.
    vectors: [Buffer<f32>; 2],
}

impl VoteRows for DifferenceRows<'_> {
    fn vote(&mut self, Range { start: y, .. }: Range<isize>, votes: Votes) {
        self.recent.centre_on(y);
        vectorised!(simd => self.sum(simd, y));
        // Both the values and the trust are read as if 1 were white.
        let (gain, [xs, ys]) = (Tone::default().white().powi(-2), &self.vectors);
        vectorised!(simd => self.field.binning.cast(simd, gain, votes, #[inline(always)] |at| {
            let (x, y) = (load(simd, xs, at), load(simd, ys, at));
            [x, y, x.mul_add(x, y * y)]
        }));
    }
}

impl DifferenceRows<'_> {
    #[inline(always)]
    fn sum<S: Simd>(&mut self, simd: S, y: isize) {
        let Self { field, reach, recent, vectors: [xs, ys] } = self;
        let len = xs.len();
        let line = |channel: usize, dx: i8, dy: i8| {
            let row = recent.row(y + dy as isize, channel.min(recent.channels() - 1));
            &row[reach.wrapping_add_signed(dx.into())..][..len]
        };
        let trust = line(TRUST, field.voter.0, field.voter.1);
        for (addends, out) in [(&field.x, &mut **xs), (&field.y, &mut **ys)] {
            out.fill(0.0);
            for addend in addends {
                let values = line(addend.channel, addend.dx, addend.dy);
                for x in (0..len).step_by(lanes::<S>()) {
                    store(load(simd, values, x).mul_add(addend.weight, load(simd, out, x)), out, x);
                }
            }
            for x in (0..len).step_by(lanes::<S>()) {
                store(load(simd, out, x) * load(simd, trust, x), out, x);
            }
        }
    }
}
