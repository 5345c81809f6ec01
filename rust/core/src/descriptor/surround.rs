//! Centre-surround normalisation (thesis 4.1.4): each cell by the energy of the cells around it.

use super::{Descriptor, FeatureRows, Layout, Norm, RecentBlocks, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

const MAX_TAPS: usize = 65;

pub struct Surrounded {
    cells: Box<dyn Descriptor>,
    kernel: Vec<f32>,
    step: Norm,
}

impl Surrounded {
    /// The sum in `step`'s norm runs over the neighbours too, weighted by `kernel` on both axes.
    pub fn new(cells: Box<dyn Descriptor>, kernel: Vec<f32>, step: Norm) -> Result<Self> {
        let taps = kernel.len();
        ensure!(taps % 2 == 1 && taps <= MAX_TAPS, "a surround is odd, up to {MAX_TAPS} cells");
        Ok(Self { cells, kernel, step })
    }
}

impl Descriptor for Surrounded {
    fn layout(&self) -> Layout {
        self.cells.layout()
    }

    fn tones(&self) -> Vec<Tone> {
        self.cells.tones()
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let (reach, stride) = (self.kernel.len() / 2, self.layout().stride);
        let wider = Region {
            x: region.x - (reach * stride.width) as isize,
            y: region.y - (reach * stride.height) as isize,
            grid: Size::new(region.grid.width + 2 * reach, region.grid.height + 2 * reach),
        };
        Box::new(SurroundedRows {
            stage: self,
            cells: RecentBlocks::new(&*self.cells, source, wider, reach + 1),
            energies: vec![Buffer::zeroed(wider.pitch()); self.kernel.len()],
            region,
            read: 0,
        })
    }
}

struct SurroundedRows<'a> {
    stage: &'a Surrounded,
    cells: RecentBlocks<'a>,
    /// Of each cell in the last few rows, from the top.
    energies: Vec<Buffer<f32>>,
    region: Region,
    read: usize,
}

impl FeatureRows for SurroundedRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        for _ in 0..if self.read == 0 { self.energies.len() } else { 1 } {
            self.read += 1;
            self.cells.read_to(self.read);
            self.energies.rotate_left(1);
            vectorised!(simd => self.measure(simd));
        }
        vectorised!(simd => self.normalise(simd, out));
    }
}

impl SurroundedRows<'_> {
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S) {
        let last = self.energies.len() - 1;
        for x in (0..self.region.grid.width + last).step_by(lanes::<S>()) {
            let mut energy = splat(simd, 0.0);
            for plane in self.cells.row(self.read - 1).chunks_exact(self.cells.pitch) {
                let value = load(simd, plane, x);
                energy +=
                    if let Norm::L1 { .. } = self.stage.step { value.abs() } else { value * value };
            }
            store(energy, &mut self.energies[last], x);
        }
    }

    #[inline(always)]
    fn normalise<S: Simd>(&self, simd: S, out: &mut [f32]) {
        let Surrounded { kernel, step, .. } = self.stage;
        let reach = kernel.len() / 2;
        let centres = self.cells.row(self.read - 1 - reach).chunks_exact(self.cells.pitch);
        for x in (0..self.region.grid.width).step_by(lanes::<S>()) {
            let mut energy = splat(simd, 0.0);
            for (row, down) in self.energies.iter().zip(kernel) {
                for (column, across) in kernel.iter().enumerate() {
                    energy = load(simd, row, x + column).mul_add(down * across, energy);
                }
            }
            let scale = step.scale(energy);
            for (plane, out) in centres.clone().zip(out.chunks_exact_mut(self.region.pitch())) {
                store(step.shape(load(simd, plane, x + reach) * scale), out, x);
            }
        }
    }
}
