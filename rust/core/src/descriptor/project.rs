//! Linear combinations of neighbouring blocks' features, such as a learned basis (thesis 4.2.3).

use fearless_simd::f32x16;

use super::combine::{grouped_layout, within_limits};
use super::{Descriptor, FeatureRows, Layout, RecentBlocks, Region};
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

/// Outputs summed at once, for 16 blocks each. With the input they fill AVX2's registers.
const OUTPUTS: usize = 5;

pub struct Projected {
    inner: Box<dyn Descriptor>,
    count: Size,
    layout: Layout,
    /// For each few outputs, their weights side by side.
    panels: Vec<Vec<[f32; OUTPUTS]>>,
}

impl Projected {
    /// Each of `basis` weighs `count` inner blocks, as [row][column][feature], into one feature.
    pub fn new(inner: Box<dyn Descriptor>, count: Size, basis: &[Vec<f32>]) -> Result<Self> {
        let gathered = grouped_layout(inner.layout(), count, Size::new(1, 1))?;
        let inputs = gathered.features;
        ensure!(!basis.is_empty(), "the basis is empty");
        ensure!(basis.iter().all(|one| one.len() == inputs), "a basis vector has {inputs} values");
        let panel = |few: &[Vec<f32>]| {
            let side_by_side = |at| std::array::from_fn(|n| few.get(n).map_or(0.0, |one| one[at]));
            (0..inputs).map(side_by_side).collect()
        };
        let layout = within_limits(Layout { features: basis.len(), ..gathered })?;
        Ok(Self { inner, count, layout, panels: basis.chunks(OUTPUTS).map(panel).collect() })
    }
}

impl Descriptor for Projected {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn tones(&self) -> Vec<Tone> {
        self.inner.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let Size { width, height } = self.count;
        let grid = Size::new(region.grid.width + width - 1, region.grid.height + height - 1);
        let inner = RecentBlocks::new(&*self.inner, source, Region { grid, ..region }, height);
        Box::new(ProjectedRows { projected: self, inner, region, top: 0 })
    }
}

struct ProjectedRows<'a> {
    projected: &'a Projected,
    inner: RecentBlocks<'a>,
    region: Region,
    top: usize,
}

impl FeatureRows for ProjectedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        self.inner.read_to(self.top + self.projected.count.height);
        let pitch = self.region.pitch();
        for (panel, out) in self.projected.panels.iter().zip(out.chunks_mut(OUTPUTS * pitch)) {
            vectorised!(simd => for x in (0..self.region.grid.width).step_by(16) {
                for (sum, out) in self.sums(simd, panel, x).into_iter().zip(out.chunks_mut(pitch)) {
                    store(sum, out, x);
                }
            });
        }
        self.top += 1;
    }
}

impl ProjectedRows<'_> {
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, panel: &[[f32; OUTPUTS]], x: usize) -> [f32x16<S>; OUTPUTS] {
        let count = self.projected.count;
        let mut sums = [f32x16::splat(simd, 0.0); OUTPUTS];
        for (block, weights) in panel.chunks_exact(panel.len() / count.area()).enumerate() {
            let (row, at) = (self.top + block / count.width, x + block % count.width);
            for (plane, weights) in self.inner.row(row).chunks_exact(self.inner.pitch).zip(weights)
            {
                let values = f32x16::from_slice(simd, &plane[at..at + 16]);
                for (sum, &weight) in sums.iter_mut().zip(weights) {
                    *sum = values.mul_add(weight, *sum);
                }
            }
        }
        sums
    }
}
