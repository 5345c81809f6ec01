//! The normaliser of Felzenszwalb, Girshick, McAllester and Ramanan's HOG (UoCTTI).
//!
//! A cell is normalised by each of the four 2×2 blocks that hold it, and clipped. The results are
//! summed over blocks, for signed and for unsigned bins, and over signed bins for each block.

use super::{Descriptor, FeatureRows, Layout, RecentBlocks, Region};
use crate::buffer::Buffer;
use crate::geometry::Size;
use crate::image::{Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

const CLIP: f32 = 0.2;

pub struct Felzenszwalb {
    cells: Box<dyn Descriptor>,
    epsilon: f32,
}

impl Felzenszwalb {
    /// `cells` gives one signed histogram a block.
    pub fn new(cells: Box<dyn Descriptor>, epsilon: f32) -> Result<Self> {
        ensure!(cells.layout().features.is_multiple_of(2), "signed bins come in opposite pairs");
        ensure!(epsilon > 0.0, "epsilon must be positive");
        Ok(Self { cells, epsilon })
    }
}

impl Descriptor for Felzenszwalb {
    fn layout(&self) -> Layout {
        let cells = self.cells.layout();
        Layout { features: cells.features / 2 * 3 + 4, ..cells }
    }

    fn tones(&self) -> Vec<Tone> {
        self.cells.tones()
    }

    fn is_normalised(&self) -> bool {
        true
    }

    fn open<'a>(&'a self, source: &'a dyn Source, region: Region) -> Box<dyn FeatureRows + 'a> {
        let Layout { stride, features, .. } = self.cells.layout();
        let surrounded = Region {
            x: region.x - stride.width as isize,
            y: region.y - stride.height as isize,
            grid: Size::new(region.grid.width + 2, region.grid.height + 2),
        };
        Box::new(CellRows {
            cells: RecentBlocks::new(&*self.cells, source, surrounded, 2),
            energies: [(); 2].map(|()| Buffer::zeroed(surrounded.pitch())),
            scales: [(); 2].map(|()| Buffer::zeroed(surrounded.pitch())),
            half: features / 2,
            floor: self.epsilon * self.epsilon,
            region,
            read: 0,
        })
    }
}

struct CellRows<'a> {
    cells: RecentBlocks<'a>,
    /// Of the last two rows of cells, and of the last two rows of 2×2 blocks.
    energies: [Buffer<f32>; 2],
    scales: [Buffer<f32>; 2],
    /// The number of unsigned bins.
    half: usize,
    floor: f32,
    region: Region,
    read: usize,
}

impl FeatureRows for CellRows<'_> {
    fn next(&mut self, out: &mut [f32]) {
        for _ in 0..if self.read == 0 { 3 } else { 1 } {
            self.read += 1;
            self.cells.read_to(self.read);
            self.energies.swap(0, 1);
            self.scales.swap(0, 1);
            vectorised!(simd => self.measure(simd));
        }
        vectorised!(simd => self.normalise(simd, out));
    }
}

impl CellRows<'_> {
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S) {
        let (pitch, width) = (self.cells.pitch, self.region.grid.width + 2);
        let (forward, backward) = self.cells.row(self.read - 1).split_at(self.half * pitch);
        let [above, below] = &mut self.energies;
        for x in (0..width).step_by(lanes::<S>()) {
            let mut energy = splat(simd, 0.0);
            for (forward, backward) in forward.chunks_exact(pitch).zip(backward.chunks_exact(pitch))
            {
                let unsigned = load(simd, forward, x) + load(simd, backward, x);
                energy = unsigned.mul_add(unsigned, energy);
            }
            store(energy, below, x);
        }
        for x in (0..width - 1).step_by(lanes::<S>()) {
            let left = load(simd, above, x) + load(simd, below, x);
            let right = load(simd, above, x + 1) + load(simd, below, x + 1);
            store((left + right + self.floor).sqrt().recip(), &mut self.scales[1], x);
        }
    }

    #[inline(always)]
    fn normalise<S: Simd>(&self, simd: S, out: &mut [f32]) {
        let (half, pitch, out_pitch) = (self.half, self.cells.pitch, self.region.pitch());
        let (cells, [above, below]) = (self.cells.row(self.read - 2), &self.scales);
        for x in (0..self.region.grid.width).step_by(lanes::<S>()) {
            let scales = [
                load(simd, above, x),
                load(simd, above, x + 1),
                load(simd, below, x),
                load(simd, below, x + 1),
            ];
            let mut textures = [splat(simd, 0.0); 4];
            for bin in 0..half {
                let forward = load(simd, cells, bin * pitch + x + 1);
                let backward = load(simd, cells, (half + bin) * pitch + x + 1);
                for (kind, value) in [forward, backward, forward + backward].into_iter().enumerate()
                {
                    let mut sum = splat(simd, 0.0);
                    for (&scale, texture) in scales.iter().zip(&mut textures) {
                        let clipped = (value * scale).min(CLIP);
                        sum += clipped;
                        if kind < 2 {
                            *texture += clipped;
                        }
                    }
                    store(sum * 0.5, out, (kind * half + bin) * out_pitch + x);
                }
            }
            for (block, texture) in textures.into_iter().enumerate() {
                store(
                    texture * (2.0 * half as f32).sqrt().recip(),
                    out,
                    (3 * half + block) * out_pitch + x,
                );
            }
        }
    }
}
