//! Rectified box filters, in each position's strongest channel (thesis 4.2.1).

use serde::Deserialize;

use super::combine::{take_every, within_limits};
use super::{Descriptor, FeatureRows, Layout, MAX_BLOCK, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{RecentRows, Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

/// The most boxes along a filter's side.
const MAX_BOXES: usize = 3;

/// Filters that each weigh the mean values of a square of `boxes` × `boxes` boxes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wavelets {
    pub tone: Tone,
    pub boxes: usize,
    /// A box's side, and the distance between filters, in pixels.
    pub side: usize,
    pub stride: usize,
    /// Each filter's weights, from the top left, with zeros where it has fewer boxes.
    pub masks: Vec<[[f32; MAX_BOXES]; MAX_BOXES]>,
}

impl Wavelets {
    pub fn checked(self) -> Result<Self> {
        ensure!((1..=MAX_BOXES).contains(&self.boxes), "a filter is 1 to {MAX_BOXES} boxes wide");
        for pixels in [self.side, self.stride] {
            ensure!((1..=MAX_BLOCK).contains(&pixels), "boxes and strides are 1 to {MAX_BLOCK} px");
        }
        ensure!(!self.masks.is_empty(), "there are no filters");
        within_limits(self.layout())?;
        Ok(self)
    }

    fn span(&self) -> usize {
        self.boxes * self.side
    }
}

impl Descriptor for Wavelets {
    fn layout(&self) -> Layout {
        let (block, stride) = (self.span(), self.stride);
        let features = self.masks.len();
        Layout { block: Size::new(block, block), stride: Size::new(stride, stride), features }
    }

    fn tones(&self) -> Vec<Tone> {
        vec![self.tone]
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let width = (region.grid.width - 1) * self.stride + self.span();
        let rows = source.open(self.tone, region.x..region.x + width as isize);
        Box::new(WaveletRows {
            wavelets: self,
            pixels: RecentRows::new(rows, width, self.span() / 2),
            down: Buffer::zeroed(pitch(width)),
            across: Buffer::zeroed(pitch(width) + self.stride),
            sums: Buffer::zeroed(MAX_BOXES * MAX_BOXES * region.pitch()),
            width,
            region,
        })
    }
}

struct WaveletRows<'a> {
    wavelets: &'a Wavelets,
    pixels: RecentRows<'a>,
    /// One row of boxes at every pixel: summed down, then across too.
    down: Buffer<f32>,
    across: Buffer<f32>,
    /// As [box][position].
    sums: Buffer<f32>,
    width: usize,
    /// Its top moves down with each row.
    region: Region,
}

impl FeatureRows for WaveletRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        self.pixels.centre_on(self.region.y + self.wavelets.span() as isize / 2);
        out.fill(0.0);
        for channel in 0..self.pixels.channels() {
            vectorised!(simd => {
                self.sum_boxes(channel);
                self.respond(simd, out);
            });
        }
        self.region.y += self.wavelets.stride as isize;
    }
}

impl WaveletRows<'_> {
    #[inline(always)]
    fn sum_boxes(&mut self, channel: usize) {
        let Wavelets { boxes, side, stride, .. } = *self.wavelets;
        let (pitch, starts) = (self.region.pitch(), self.width + 1 - side);
        for (row, sums) in self.sums.chunks_exact_mut(MAX_BOXES * pitch).take(boxes).enumerate() {
            let rows = (self.region.y + (row * side) as isize..).take(side);
            add_up(rows.map(|y| self.pixels.row(y, channel)), &mut self.down[..padded(self.width)]);
            add_up((0..side).map(|x| &self.down[x..]), &mut self.across[..padded(starts)]);
            for (column, sums) in sums.chunks_exact_mut(pitch).take(boxes).enumerate() {
                take_every(
                    stride,
                    &self.across[column * side..],
                    &mut sums[..self.region.grid.width],
                );
            }
        }
    }

    /// Raises `out` to each filter's rectified response.
    #[inline(always)]
    fn respond<S: Simd>(&self, simd: S, out: &mut [f32]) {
        let (Wavelets { tone, side, masks, .. }, pitch) = (self.wavelets, self.region.pitch());
        let gain = (tone.white() * (side * side) as f32).recip();
        for x in (0..self.region.grid.width).step_by(lanes::<S>()) {
            let mut sums = [splat(simd, 0.0); MAX_BOXES * MAX_BOXES];
            for (sum, plane) in sums.iter_mut().zip(self.sums.chunks_exact(pitch)) {
                *sum = load(simd, plane, x);
            }
            for (mask, out) in masks.iter().zip(out.chunks_exact_mut(pitch)) {
                let mut response = splat(simd, 0.0);
                for (sum, &weight) in sums.iter().zip(mask.as_flattened()) {
                    response = sum.mul_add(weight, response);
                }
                store((response.abs() * gain).max(load(simd, out, x)), out, x);
            }
        }
    }
}

#[inline(always)]
fn add_up<'a>(mut rows: impl Iterator<Item = &'a [f32]>, out: &mut [f32]) {
    out.copy_from_slice(&rows.next().expect("a box is not empty")[..out.len()]);
    for row in rows {
        out.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
}
