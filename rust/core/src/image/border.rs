//! An image at its own scale and full precision, continued past its edges.

use std::ops::Range;

use serde::Deserialize;

use super::{Image, MAX_CHANNELS, Rows, Source, Tone};
use crate::buffer::Buffer;
use crate::simd::pitch;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Border {
    /// `a a | a b c`
    #[default]
    Replicate,
    /// `c b | a b c`
    Reflect,
}

impl Border {
    /// The pixel that stands at `position` of a line of `len`.
    #[inline]
    pub fn index(self, position: isize, len: usize) -> usize {
        let last = len as isize - 1;
        match self {
            Self::Reflect if last > 0 && !(0..=last).contains(&position) => {
                (last - (position.rem_euclid(2 * last) - last).abs()) as usize
            }
            _ => position.clamp(0, last) as usize,
        }
    }
}

/// An image that is not empty, and the rule that continues it.
pub struct Extended<'a>(pub Image<'a>, pub Border);

impl Source for Extended<'_> {
    fn open(&self, tone: Tone, columns: Range<isize>) -> Box<dyn Rows + '_> {
        let &Extended(image, border) = self;
        let width = image.size().width;
        let start = columns.start.max(0).min(columns.end);
        let inside = start..columns.end.min(width as isize).max(start);
        let at = |x: isize| ((x - columns.start) as usize, border.index(x, width));
        let outside: Vec<_> =
            (columns.start..inside.start).chain(inside.end..columns.end).map(at).collect();
        let ends = inside.clone().take(1).chain(inside.clone().next_back()).map(at);
        let (first, last) = (ends.chain(outside.iter().copied()))
            .fold((width - 1, 0), |(first, last), (_, x)| (x.min(first), x.max(last)));
        let needed = first..last + 1;
        let fits =
            needed.len() == inside.len() && image.channels(tone) == image.channels(Tone::default());
        Box::new(ExtendedRows {
            image,
            border,
            tone,
            pitch: pitch(columns.len()),
            scratch: (!fits).then(|| Buffer::zeroed(MAX_CHANNELS * pitch(needed.len()))),
            inside: (at(inside.start).0, at(inside.start).1.clamp(first, last), inside.len()),
            outside,
            needed,
        })
    }
}

struct ExtendedRows<'a> {
    image: Image<'a>,
    border: Border,
    tone: Tone,
    pitch: usize,
    /// The image columns that the row is made of.
    needed: Range<usize>,
    /// Room for them, unless they can be read straight into their places.
    scratch: Option<Buffer<f32>>,
    /// The run within the image: its place in the row, its first image column, and its length.
    inside: (usize, usize, usize),
    /// Each other pixel's place in the row and image column.
    outside: Vec<(usize, usize)>,
}

impl Rows for ExtendedRows<'_> {
    fn channels(&self) -> usize {
        self.image.channels(self.tone)
    }

    fn read(&mut self, y: isize, out: &mut [f32]) {
        self.read_rows(y..y + 1, out, self.channels() * self.pitch);
    }

    fn read_rows(&mut self, rows: Range<isize>, out: &mut [f32], len: usize) {
        let Self { image, border, tone, pitch, inside: (place, column, inside), .. } = *self;
        let (first, out) = (self.needed.start, &mut out[..rows.len() * len]);
        let planes = rows.len() * image.channels(tone);
        let rows = rows.map(|y| border.index(y, image.size().height));
        let Some(scratch) = &mut self.scratch else {
            image.read(rows, self.needed.clone(), tone, &mut out[place..], pitch);
            for &(to, column) in &self.outside {
                let from = place + column - first;
                (0..planes).for_each(|plane| out[plane * pitch + to] = out[plane * pitch + from]);
            }
            return;
        };
        let scratch_pitch = scratch.len() / MAX_CHANNELS;
        for (y, out) in rows.zip(out.chunks_mut(len)) {
            image.read(y..y + 1, self.needed.clone(), tone, scratch, scratch_pitch);
            for (out, pixels) in out.chunks_mut(pitch).zip(scratch.chunks(scratch_pitch)) {
                out[place..][..inside].copy_from_slice(&pixels[column - first..][..inside]);
                self.outside.iter().for_each(|&(to, column)| out[to] = pixels[column - first]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn borders_continue_a_line_any_distance() {
        let line = |border: Border| (-5..8).map(|x| border.index(x, 3)).collect::<Vec<_>>();
        assert_eq!(line(Border::Replicate), [0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 2]);
        assert_eq!(line(Border::Reflect), [1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]);
        assert_eq!(Border::Reflect.index(-3, 1), 0);
    }
}
