//! Whole feature maps, as [row][column][feature].

use std::ops::Range;

use fearless_simd::f32x8;

use super::pool::ROW_ALIGNMENT;
use super::{Descriptor, Layout, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::Source;
use crate::simd::shuffle::transpose;
use crate::simd::*;
use crate::{Job, Result, vectorised};

/// Below this many pixels a strip is done before another thread could wake.
const SMALLEST_STRIP: usize = 1 << 16;
/// Above this many, a strip would keep Ctrl-C waiting.
pub(super) const LARGEST_STRIP: usize = 1 << 22;

/// The cost of a grid of blocks, counted as the pixels of R-HOG that would take as long.
pub(super) fn work(layout: Layout, grid: Size) -> usize {
    grid.area() * layout.stride.area().max(layout.features).max(layout.block.area() / 4)
}

/// Cuts `rows` rows of blocks into about `parts` strips, in a way that changes no result.
pub fn row_strips(rows: usize, parts: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let height = rows.div_ceil(parts.max(1)).max(1).next_multiple_of(ROW_ALIGNMENT);
    (0..rows).step_by(height).map(move |top| top..rows.min(top + height))
}

/// Describes `region` on all of the job's threads. `out` has exactly the room for it.
pub fn describe(
    job: &Job,
    descriptor: &dyn Descriptor,
    source: &dyn Source,
    region: Region,
    out: &mut [f32],
) -> Result<()> {
    let layout = descriptor.layout();
    let pixels = work(layout, region.grid);
    let parts = job.threads().min(pixels / SMALLEST_STRIP).max(pixels.div_ceil(LARGEST_STRIP));
    let mut rest = out;
    let strips = row_strips(region.grid.height, parts).map(|rows| {
        let mut strip = region;
        strip.y += (rows.start * layout.stride.height) as isize;
        strip.grid.height = rows.len();
        (strip, rest.split_off_mut(..strip.grid.area() * layout.features).expect("`out` has room"))
    });
    job.for_each(strips, |(strip, out)| describe_rows(job, descriptor, source, strip, out))
}

/// [`describe`] on the calling thread.
pub fn describe_into(
    descriptor: &dyn Descriptor,
    source: &dyn Source,
    region: Region,
    out: &mut [f32],
) {
    describe_rows(&Job::serial(), descriptor, source, region, out);
}

/// One task of `job`, which it leaves unfinished if the job stops.
pub(super) fn describe_rows(
    job: &Job,
    descriptor: &dyn Descriptor,
    source: &dyn Source,
    region: Region,
    out: &mut [f32],
) {
    let is_long = work(descriptor.layout(), region.grid) > SMALLEST_STRIP;
    let features = descriptor.layout().features;
    let mut rows = descriptor.open(source, region);
    let mut planar = Buffer::zeroed(features * region.pitch());
    for out in out.chunks_exact_mut(region.grid.width * features) {
        if is_long && job.check().is_err() {
            return;
        }
        rows.next(&mut planar);
        vectorised!(simd => interleave(simd, &planar, region.pitch(), features, out));
    }
}

#[inline(always)]
fn interleave<S: Simd>(simd: S, planar: &[f32], pitch: usize, features: usize, out: &mut [f32]) {
    if features < 8 {
        for (feature, plane) in planar.chunks_exact(pitch).enumerate() {
            out.chunks_exact_mut(features)
                .zip(plane)
                .for_each(|(block, &value)| block[feature] = value);
        }
        return;
    }
    for (group, out) in out.chunks_mut(8 * features).enumerate() {
        // The last square steps back to overlap the one before, rather than run over.
        for first in (0..features).step_by(8).map(|first| first.min(features - 8)) {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (feature, values) in square.iter_mut().enumerate() {
                *values =
                    f32x8::from_slice(simd, &planar[(first + feature) * pitch + 8 * group..][..8]);
            }
            for (block, values) in transpose(square).into_iter().enumerate() {
                if let Some(out) = out.get_mut(block * features + first..)
                    && out.len() >= 8
                {
                    store(values, out, 0);
                }
            }
        }
    }
}
