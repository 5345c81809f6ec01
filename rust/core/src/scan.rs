//! The dense scan of a pyramid (thesis Fig. 5.5), cut into tiles that threads share.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::classify::{Paired, ROWS_AT_ONCE, Strip, Template};
use crate::descriptor::{Descriptor, RecentBlocks, Region, row_strips};
use crate::geometry::Size;
use crate::image::{Pyramid, Source, View};
use crate::{Job, Result, ensure};

/// The widest tile, in pixels. A wider one's rows no longer fit the second cache.
const TILE_WIDTH: usize = 1100;
/// The most weights times windows across a tile, which bounds its memory and its time for a row.
const TILE_WEIGHTS: usize = 1 << 25;
/// The largest tile, in pixels.
const TILE_AREA: usize = 1 << 22;
/// The largest level, which takes half a minute to scan.
const MAX_LEVEL_PIXELS: f64 = 1e9;
/// More hits than this would exhaust memory, and mean a floor far too low.
const MAX_HITS: usize = 10_000_000;
/// The most passes: one for each shifted grid of each level.
const MAX_PASSES: usize = 1_000_000;
/// The most multiply-adds in a scan, where describing a pixel counts as [`PIXEL_WORK`] of them.
const MAX_WORK: f64 = 1e14;
const PIXEL_WORK: f64 = 100.0;

pub struct Level<S> {
    pub source: S,
    pub size: Size,
}

impl<'a> Level<View<'a>> {
    /// The pyramid's image shrunk by `scale`.
    pub fn of(pyramid: &'a Pyramid, scale: f64) -> Result<Self> {
        let Size { width, height } = pyramid.size();
        let [width, height] = [width, height].map(|side| (side as f64 / scale).round());
        ensure!(scale > 0.0, "a scale must be positive, not {scale}");
        ensure!(
            width * height <= MAX_LEVEL_PIXELS && width.max(height) <= MAX_LEVEL_PIXELS,
            "upsampling the {} image to {width}×{height} passes the limit of {} megapixels",
            pyramid.size(),
            MAX_LEVEL_PIXELS / 1e6
        );
        Ok(Self { source: pyramid.level(scale), size: Size::new(width as usize, height as usize) })
    }
}

/// A window that scored at least the floor. (`x`, `y`) is its corner, in its level's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub level: u32,
    pub template: u32,
    pub x: i32,
    pub y: i32,
    pub score: f32,
}

/// Windows start `padding` outside each level's top left corner, and lie `stride` apart.
pub struct Scan<'a> {
    pub descriptor: &'a dyn Descriptor,
    pub templates: &'a [Template],
    pub stride: Size,
    pub padding: Size,
    pub floor: f32,
}

/// Some windows of one grid of blocks, by the blocks at their top left corners.
struct Tile {
    level: usize,
    /// The whole grid. A stride finer than the blocks' needs several, shifted against each other.
    region: Region,
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Scan<'_> {
    /// The hits, by level, template, row and column.
    pub fn run<S: Source>(&self, job: &Job, levels: &[Level<S>]) -> Result<Vec<Hit>> {
        ensure!(self.stride.width > 0 && self.stride.height > 0, "the stride must be at least 1");
        self.check_work(levels)?;
        let count = AtomicUsize::new(0);
        let tiles = job.map(self.tiles(levels, job.threads()), |tile| {
            self.scan_tile(job, &levels[tile.level], &tile, &count)
        })?;
        let mut hits = tiles.into_iter().collect::<Result<Vec<_>>>()?.concat();
        for level in hits.chunk_by_mut(|a, b| a.level == b.level) {
            job.check()?;
            level.sort_unstable_by_key(|hit| (hit.template, hit.y, hit.x));
        }
        Ok(hits)
    }

    fn check_work<S>(&self, levels: &[Level<S>]) -> Result<()> {
        let step = self.descriptor.layout().stride;
        let grids = shifts(step.width, self.stride.width).count()
            * shifts(step.height, self.stride.height).count();
        let pixels: f64 = levels.iter().map(|level| self.padded(level.size).area() as f64).sum();
        let work =
            pixels * grids as f64 * (PIXEL_WORK + self.weights() as f64 / step.area() as f64);
        ensure!(
            grids * levels.len() <= MAX_PASSES && work <= MAX_WORK,
            "this scan needs {} passes and {work:.0e} operations, and the limits are {MAX_PASSES} \
             and {MAX_WORK:e}: use a longer stride, or fewer or smaller levels",
            grids * levels.len()
        );
        Ok(())
    }

    /// How many weights the templates have in all.
    fn weights(&self) -> usize {
        let blocks: usize = self.templates.iter().map(|template| template.grid.area()).sum();
        blocks * self.descriptor.layout().features
    }

    fn tiles<S>(&self, levels: &[Level<S>], threads: usize) -> Vec<Tile> {
        let layout = self.descriptor.layout();
        let smallest = |side: fn(&Template) -> usize| self.templates.iter().map(side).min();
        let (Some(narrowest), Some(lowest)) =
            (smallest(|t| t.grid.width), smallest(|t| t.grid.height))
        else {
            return Vec::new();
        };
        // Strips repeat a window's height of work, so only levels too big for one thread are cut.
        let total: usize = levels.iter().map(|level| level.size.area()).sum();
        let share = if threads == 1 { TILE_AREA } else { (total / threads).clamp(1, TILE_AREA) };
        let most_columns = TILE_WEIGHTS / (self.weights() + ROWS_AT_ONCE * layout.features);
        let mut tiles = Vec::new();
        for (level, size) in levels.iter().map(|level| self.padded(level.size)).enumerate() {
            for y in shifts(layout.stride.height, self.stride.height) {
                for x in shifts(layout.stride.width, self.stride.width) {
                    let grid = layout.grid(Size::new(
                        size.width.saturating_sub(x),
                        size.height.saturating_sub(y),
                    ));
                    let (x, y) = (
                        x as isize - self.padding.width as isize,
                        y as isize - self.padding.height as isize,
                    );
                    let across = (grid.width + 1).saturating_sub(narrowest);
                    let down = (grid.height + 1).saturating_sub(lowest);
                    let side_by_side = size.width.div_ceil(TILE_WIDTH).max(1);
                    let width = across.div_ceil(side_by_side).min(most_columns);
                    let width = width.max(1).next_multiple_of(16);
                    for rows in
                        row_strips(down, (levels[level].size.area() / side_by_side).div_ceil(share))
                    {
                        tiles.extend((0..across).step_by(width).map(|left| Tile {
                            level,
                            region: Region { x, y, grid },
                            columns: left..across.min(left + width),
                            rows: rows.clone(),
                        }));
                    }
                }
            }
        }
        tiles
    }

    fn padded(&self, size: Size) -> Size {
        Size::new(size.width + 2 * self.padding.width, size.height + 2 * self.padding.height)
    }

    /// `count` is the hits so far in all tiles.
    fn scan_tile(
        &self,
        job: &Job,
        level: &Level<impl Source>,
        tile: &Tile,
        count: &AtomicUsize,
    ) -> Result<Vec<Hit>> {
        let tally = |new: usize| -> Result<()> {
            check_hits(count.fetch_add(new, Relaxed) + new)?;
            job.check()
        };
        tally(0)?;
        let step = self.descriptor.layout().stride;
        let largest =
            |side: fn(&Template) -> usize| self.templates.iter().map(side).max().unwrap_or(1);
        let (widest, tallest) = (largest(|t| t.grid.width), largest(|t| t.grid.height));
        let region = Region {
            x: tile.region.x + (tile.columns.start * step.width) as isize,
            y: tile.region.y + (tile.rows.start * step.height) as isize,
            grid: Size::new(
                (tile.columns.len() + widest - 1).min(tile.region.grid.width - tile.columns.start),
                (tile.rows.len() + tallest - 1).min(tile.region.grid.height - tile.rows.start),
            ),
        };
        let paired = Paired::of(self.descriptor);
        let descriptor = paired.as_ref().map_or(self.descriptor, |paired| paired);
        let mut blocks =
            RecentBlocks::new(descriptor, &level.source, region, tallest + ROWS_AT_ONCE - 1);
        for end in (0..tallest.min(region.grid.height)).step_by(ROWS_AT_ONCE).skip(1) {
            blocks.read_to(end);
            job.check()?;
        }
        let mut hits = Vec::new();
        for top in (0..tile.rows.len()).step_by(ROWS_AT_ONCE) {
            let end = region.grid.height.min(top + tallest + ROWS_AT_ONCE - 1);
            blocks.read_to(end);
            for (index, template) in self.templates.iter().enumerate() {
                let fitting = |blocks: usize, covered: usize| (blocks + 1).saturating_sub(covered);
                let windows = Size::new(
                    fitting(region.grid.width, template.grid.width).min(tile.columns.len()),
                    fitting(end - top, template.grid.height).min(tile.rows.len() - top),
                );
                if windows.area() == 0 {
                    continue;
                }
                // The last row stands in for those below it, under windows that are not wanted.
                let covered = top..top + template.grid.height + ROWS_AT_ONCE - 1;
                let rows: Vec<_> = covered.map(|row| blocks.row(row.min(end - 1))).collect();
                let strip =
                    Strip { rows: &rows, pitch: blocks.pitch, paired: paired.is_some(), windows };
                let before = hits.len();
                template.score(strip, self.floor, &mut |column, row, score| {
                    let x = region.x + (column * step.width) as isize;
                    let y = region.y + ((top + row) * step.height) as isize;
                    if self.wants(level.size, template.window, x, y) {
                        let (level, template) = (tile.level as u32, index as u32);
                        hits.push(Hit { level, template, x: x as i32, y: y as i32, score });
                    }
                });
                tally(hits.len() - before)?;
            }
        }
        Ok(hits)
    }

    /// Whether a window lies on the stride and within the padded level.
    fn wants(&self, level: Size, window: Size, x: isize, y: isize) -> bool {
        let (x, y) =
            (self.padding.width.wrapping_add_signed(x), self.padding.height.wrapping_add_signed(y));
        let size = self.padded(level);
        x.is_multiple_of(self.stride.width)
            && y.is_multiple_of(self.stride.height)
            && x + window.width <= size.width
            && y + window.height <= size.height
    }
}

pub(crate) fn check_hits(count: usize) -> Result<()> {
    ensure!(count <= MAX_HITS, "over {MAX_HITS} windows pass the threshold");
    Ok(())
}

/// The shifts of a grid of blocks that between them put a block at every multiple of `stride`.
fn shifts(block_stride: usize, stride: usize) -> impl Iterator<Item = usize> {
    let later = (1..).map(move |n| n * (stride % block_stride) % block_stride);
    std::iter::once(0).chain(later.take_while(|&shift| shift != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifted_grids_reach_every_stride() {
        let of = |stride| shifts(8, stride).collect::<Vec<_>>();
        assert_eq!((of(8), of(16), of(4), of(12)), (vec![0], vec![0], vec![0, 4], vec![0, 4]));
        assert_eq!(of(3), [0, 3, 6, 1, 4, 7, 2, 5]);
    }
}
