//! OpenCV's `HOGDescriptor`: its levels, its order of windows and blocks, and its groupings.

mod borderline;
mod grouping;
mod mean_shift;
mod resize;
mod ties;
mod windows;

use serde::Deserialize;

pub use borderline::Plane;
pub use grouping::{Found, group_similar};
pub use mean_shift::group_by_mean_shift;
pub use resize::Resized;
pub use windows::Lattice;

use crate::classify::Template;
use crate::descriptor::field::{Field, Gradient};
use crate::descriptor::pool::{Histograms, Pooling};
use crate::descriptor::vote::Votes;
use crate::descriptor::{Descriptor, Norm, Normalised};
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
    usual: Normalised,
    window: Size,
}

impl Recipe {
    fn build(&self, field: impl Field + 'static) -> Result<Normalised> {
        let inner = Box::new(Histograms::new(Box::new(field), &self.pooling)?);
        Ok(Normalised { inner, steps: self.steps.clone() })
    }

    fn field(&self, image: Size, padding: Size) -> LastColumnsReversed {
        let columns = -(padding.width as isize)..(image.width + padding.width) as isize;
        LastColumnsReversed::new(self.gradient.clone(), columns)
    }
}

impl Hog {
    pub fn new(recipe: Recipe, window: Size) -> Result<Self> {
        Ok(Self { usual: recipe.build(recipe.gradient.clone())?, recipe, window })
    }

    /// The length of a window's descriptor.
    pub fn length(&self) -> usize {
        let layout = self.usual.layout();
        layout.grid(self.window).area() * layout.features
    }

    /// Whether a window of the lattice can cover the columns of [`LastColumnsReversed`].
    fn reaches_last_columns(&self, image: Image, lattice: Lattice) -> bool {
        let aligned = [self.window.width, lattice.stride.width].map(|n| n % ties::COLUMNS == 0);
        image.channels(Tone::default()) > 1 && aligned != [true; 2]
    }

    /// Calls `work` with the descriptor for a level of `image` whose size is `size`.
    fn with_descriptor<T>(
        &self,
        image: Image,
        size: Size,
        lattice: Lattice,
        work: impl FnOnce(&dyn Descriptor) -> Result<T>,
    ) -> Result<T> {
        if self.reaches_last_columns(image, lattice) {
            work(&self.recipe.build(self.recipe.field(size, lattice.padding))?)
        } else {
            work(&self.usual)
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
        self.with_descriptor(image, image.size(), lattice, |descriptor| {
            windows::describe_lattice(job, descriptor, image, self.window, lattice, out)
        })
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
        self.with_descriptor(image, image.size(), anywhere, |descriptor| {
            windows::describe_each(job, descriptor, image, self.window, corners, out)
        })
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
            let found = self.with_descriptor(image, levels[0].size, lattice, |descriptor| {
                let floor = floor - doubt;
                Scan { descriptor, templates, stride, padding, floor }.run(job, levels)
            })?;
            hits.extend(found.iter().map(|&hit| Hit { level: hit.level + first as u32, ..hit }));
            check_hits(hits.len())?;
        }
        let doubtful: Vec<_> = hits.iter_mut().filter(|hit| hit.score < floor + doubt).collect();
        if doubtful.len() <= borderline::MOST_WINDOWS {
            let rescored = job.map(doubtful, |hit| {
                let Level { source, size } = &levels[hit.level as usize];
                let field = CoarseAngles(self.recipe.field(*size, padding));
                hit.score = plane.score(&self.recipe.build(field)?, source, self.window, hit);
                Ok(())
            })?;
            rescored.into_iter().collect::<Result<()>>()?;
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
            rows.vote(y, Votes { position: &mut position, strength: &mut strength });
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
