//! OpenCV's `HOGDescriptor`: its levels, its order of windows and blocks, and its groupings.

mod borderline;
mod grouping;
mod mean_shift;
mod resize;
mod ties;
mod windows;

use std::sync::Arc;

use serde::Deserialize;

pub use borderline::Plane;
pub use grouping::{Found, group_similar};
pub use mean_shift::group_by_mean_shift;
pub use resize::Resized;
pub use windows::Lattice;

use crate::classify::Template;
use crate::descriptor::field::{Field, Gradient};
use crate::descriptor::pool::{Histograms, Pool, Pooling};
use crate::descriptor::vote::Votes;
use crate::descriptor::{Norm, Normalised};
use crate::geometry::Size;
use crate::image::{Border, Extended, Image, Octave, Tone};
use crate::scan::{Hit, Level, Scan, check_hits};
use crate::simd::padded;
use crate::{Job, Result, ensure};
use borderline::CoarseAngles;
use ties::LastColumnsReversed;

/// The parts of the descriptor, kept apart because its field can depend on the image's width.
#[derive(Deserialize)]
pub struct Recipe {
    gradient: Gradient,
    pooling: Pooling,
    steps: Vec<Norm>,
}

pub struct Hog {
    recipe: Recipe,
    pool: Arc<Pool>,
    window: Size,
}

impl Hog {
    pub fn new(recipe: Recipe, window: Size) -> Result<Self> {
        Ok(Self {
            pool: Arc::new(Pool::new(&recipe.pooling, recipe.gradient.binning)?),
            recipe,
            window,
        })
    }

    fn build(&self, field: impl Field + 'static) -> Normalised {
        let inner = Box::new(Histograms { field: Box::new(field), pool: self.pool.clone() });
        Normalised { inner, steps: self.recipe.steps.clone() }
    }

    fn field(&self, image: Size, padding: Size) -> LastColumnsReversed {
        let columns = -(padding.width as isize)..(image.width + padding.width) as isize;
        LastColumnsReversed::new(self.recipe.gradient.clone(), columns)
    }

    /// The length of a window's descriptor.
    pub fn length(&self) -> usize {
        let layout = self.pool.layout;
        layout.grid(self.window).area() * layout.features
    }

    /// Whether a window of the lattice can cover the columns of [`LastColumnsReversed`].
    fn reaches_last_columns(&self, image: Image, lattice: Lattice) -> bool {
        let aligned = [self.window.width, lattice.stride.width].map(|n| n % ties::COLUMNS == 0);
        image.channels(Tone::default()) > 1 && aligned != [true; 2]
    }

    /// The descriptor for a level of `image` whose size is `size`.
    fn descriptor(&self, image: Image, size: Size, lattice: Lattice) -> Normalised {
        if self.reaches_last_columns(image, lattice) {
            self.build(self.field(size, lattice.padding))
        } else {
            self.build(self.recipe.gradient.clone())
        }
    }

    /// Writes the descriptor of every window, row by row.
    pub fn compute(
        &self,
        job: &Job,
        image: Image,
        lattice: Lattice,
        out: &mut [f32],
    ) -> Result<()> {
        let descriptor = self.descriptor(image, image.size(), lattice);
        windows::describe_lattice(job, &descriptor, image, self.window, lattice, out)
    }

    /// Writes the descriptor of the window at each corner, or zeros where there is none.
    pub fn compute_at(
        &self,
        job: &Job,
        image: Image,
        padding: Size,
        corners: impl Iterator<Item = Option<[isize; 2]>> + Send,
        out: &mut [f32],
    ) -> Result<()> {
        let anywhere = Lattice { stride: Size::new(1, 1), padding };
        let descriptor = self.descriptor(image, image.size(), anywhere);
        windows::describe_each(job, &descriptor, image, self.window, corners, out)
    }

    /// The windows that score at least `floor` in the image resized to each of `sizes`.
    pub fn scan(
        &self,
        job: &Job,
        image: Image,
        sizes: &[Size],
        (templates, plane): (&[Template], Plane),
        lattice @ Lattice { stride, padding }: Lattice,
        floor: f32,
    ) -> Result<Vec<Hit>> {
        ensure!(plane.weights.len() == self.length(), "a window needs {} weights", self.length());
        let (octave, doubt) = (Octave::new(job, image, Tone::default())?, plane.doubt());
        let level = |&size| Level { source: Resized { octave: &octave, size }, size };
        let levels: Vec<_> = sizes.iter().map(level).collect();
        let together = if self.reaches_last_columns(image, lattice) { 1 } else { levels.len() };
        let mut hits = Vec::new();
        for (first, levels) in levels.chunks(together.max(1)).enumerate() {
            let (descriptor, floor) =
                (&self.descriptor(image, levels[0].size, lattice), floor - doubt);
            let found = Scan { descriptor, templates, stride, padding, floor }.run(job, levels)?;
            hits.extend(found.iter().map(|&hit| Hit { level: hit.level + first as u32, ..hit }));
            check_hits(hits.len())?;
        }
        let doubtful: Vec<_> = hits.iter_mut().filter(|hit| hit.score < floor + doubt).collect();
        if doubtful.len() <= borderline::MOST_WINDOWS {
            job.for_each(doubtful, |hit| {
                let Level { source, size } = &levels[hit.level as usize];
                let descriptor = self.build(CoarseAngles(self.field(*size, padding)));
                hit.score = plane.score(&descriptor, source, self.window, hit);
            })?;
        }
        hits.retain(|hit| hit.score >= floor);
        Ok(hits)
    }

    /// Writes each pixel's two votes and their bins, for `size` pixels that start `before` outside
    /// the image's top left corner.
    pub fn gradient(
        &self,
        job: &Job,
        image: Image,
        before: Size,
        size: Size,
        shares: &mut [f32],
        bins: &mut [u8],
    ) -> Result<()> {
        let (gradient, source) = (&self.recipe.gradient, Extended(image, Border::Reflect));
        let columns = -(before.width as isize)..size.width as isize - before.width as isize;
        let field = LastColumnsReversed::new(gradient.clone(), columns.clone());
        let (white, last) = (gradient.tone.white(), gradient.binning.bins as i32 - 1);
        let mut rows = field.open(&source, columns);
        let [mut position, mut strength] = [(); 2].map(|()| vec![0.0; padded(size.width)]);
        let shares = shares.as_chunks_mut::<2>().0.chunks_exact_mut(size.width);
        let bins = bins.as_chunks_mut::<2>().0.chunks_exact_mut(size.width);
        for (y, (shares, bins)) in (-(before.height as isize)..).zip(shares.zip(bins)) {
            job.check()?;
            rows.vote(y..y + 1, Votes::one_row(&mut position, &mut strength));
            let votes = position.iter().zip(&strength);
            for ((shares, bins), (position, &strength)) in shares.iter_mut().zip(bins).zip(votes) {
                // Lifted above zero, where truncating rounds down.
                let next = (position + 1.0) as i32;
                let upper = (position + 1.0 - next as f32) * strength;
                // OpenCV gives a flat pixel the angle 0, which lies between the last bin and the first.
                let bin = if strength == 0.0 || next == 0 { last } else { next - 1 };
                *shares = [(strength - upper) * white, upper * white];
                *bins = [bin as u8, if bin == last { 0 } else { (bin + 1) as u8 }];
            }
        }
        Ok(())
    }
}
