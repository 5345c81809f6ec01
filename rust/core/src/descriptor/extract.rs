//! Whole feature maps, as [row][column][feature].

use std::ops::Range;

use super::{Descriptor, Layout, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::Source;
use crate::simd::shuffle::store_columns;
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
    // An even height keeps in their places the squares of fields that are found for 2×2 pixels.
    let height = rows.div_ceil(parts.max(1)).max(1).next_multiple_of(2);
    (0..rows).step_by(height).map(move |top| top..rows.min(top + height))
}

/// Describes `region` on all of the job's threads. `out` has exactly the room for it.
pub fn describe<T: From<f32> + Send>(
    job: &Job,
    descriptor: &dyn Descriptor,
    source: &dyn Source,
    region: Region,
    out: &mut [T],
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
pub(super) fn describe_rows<T: From<f32>>(
    job: &Job,
    descriptor: &dyn Descriptor,
    source: &dyn Source,
    region: Region,
    out: &mut [T],
) {
    let is_long = work(descriptor.layout(), region.grid) > SMALLEST_STRIP;
    let features = descriptor.layout().features;
    let mut rows = descriptor.open(source, region);
    let mut planar = Buffer::zeroed(features * region.pitch());
    for out in out.chunks_exact_mut(region.grid.width * features) {
        if is_long && job.check().is_err() {
            return;
        }
        prefetch_all(out, 0..out.len());
        rows.next(&mut planar);
        Planar { values: &planar, pitch: region.pitch() }.interleave(0..region.grid.width, out);
    }
}

/// A row of blocks, with one feature every `pitch` values.
#[derive(Clone, Copy)]
pub(super) struct Planar<'a> {
    pub values: &'a [f32],
    pub pitch: usize,
}

impl Planar<'_> {
    /// Writes the features of each of `blocks` together.
    pub fn interleave<T: From<f32>>(self, blocks: Range<usize>, out: &mut [T]) {
        vectorised!(simd => self.interleave_with(simd, blocks, out))
    }

    #[inline(always)]
    fn interleave_with<S: Simd, T: From<f32>>(self, simd: S, blocks: Range<usize>, out: &mut [T]) {
        let (Self { values, pitch }, n) = (self, lanes::<S>());
        let features = values.len() / pitch;
        if features < 4 {
            for (feature, plane) in values.chunks_exact(pitch).enumerate() {
                let outs = out[feature..].iter_mut().step_by(features);
                outs.zip(&plane[blocks.clone()]).for_each(|(out, &value)| *out = value.into());
            }
            return;
        }
        for x in blocks.clone().step_by(n) {
            let (count, out) = (n.min(blocks.end - x), &mut out[(x - blocks.start) * features..]);
            // The last four step back to overlap those before, rather than run over.
            for first in (0..features).step_by(4).map(|first| first.min(features - 4)) {
                let planes = &values[first * pitch + x..][..3 * pitch + n];
                let columns = [
                    load(simd, planes, 0),
                    load(simd, planes, pitch),
                    load(simd, planes, 2 * pitch),
                    load(simd, planes, 3 * pitch),
                ];
                // A whole vector's count is compiled in, which spares a test for each lane.
                match count == n {
                    true => store_columns::<S, T>(columns, n, &mut out[first..], features),
                    false => store_columns::<S, T>(columns, count, &mut out[first..], features),
                }
            }
        }
    }
}
