//! One row of features for a window: several descriptors, each at its own resolution, and colour.

use std::sync::Arc;

use crate::buffer::Buffer;
use crate::descriptor::{Descriptor, Region, describe_into};
use crate::geometry::{Rect, Size};
use crate::image::{Colour, MAX_CHANNELS, Pyramid, Source, Tone};
use crate::simd::*;
use crate::{Result, ensure, vectorised};

/// Added to a pixel's brightness, as a share of white, so that noise in the dark is not colour.
const DARK: f32 = 0.1;

/// A descriptor of windows resampled to `size`.
struct Resampled {
    descriptor: Arc<dyn Descriptor>,
    size: Size,
    grid: Size,
}

impl Resampled {
    fn len(&self) -> usize {
        self.grid.area() * self.descriptor.layout().features
    }
}

pub struct WindowFeatures {
    views: Vec<Resampled>,
    thumbnail: Size,
    tone: Tone,
}

impl WindowFeatures {
    /// `views` are descriptors, each with the size to which a window is resampled for it.
    /// The `thumbnail`, which may be empty, is read in the first descriptor's tone.
    pub fn new(views: Vec<(Arc<dyn Descriptor>, Size)>, thumbnail: Size) -> Result<Self> {
        for (descriptor, size) in &views {
            let layout = descriptor.layout();
            ensure!(layout.grid(*size).area() > 0, "a {size} view holds no {} block", layout.block);
        }
        let tone = views.first().and_then(|(descriptor, _)| descriptor.tones().first().copied());
        ensure!(tone.is_some(), "a window needs a descriptor");
        let tone = tone.unwrap_or_default();
        ensure!(
            thumbnail.area() == 0 || tone.colour != Colour::Lab,
            "a thumbnail needs the first descriptor to read RGB or grey"
        );
        let views = views.into_iter().map(|(descriptor, size)| {
            let grid = descriptor.layout().grid(size);
            Resampled { descriptor, size, grid }
        });
        Ok(Self { views: views.collect(), thumbnail, tone })
    }

    pub fn tones(&self) -> Vec<Tone> {
        self.views.iter().flat_map(|view| view.descriptor.tones()).collect()
    }

    pub fn features(&self) -> usize {
        self.views.iter().map(Resampled::len).sum::<usize>() + 3 * self.thumbnail.area()
    }

    /// Writes a window's row: every view's blocks, then the thumbnail, as [row][column][feature].
    pub fn describe(&self, pyramid: &Pyramid, window: Rect, mut out: &mut [f32]) {
        for view in &self.views {
            let blocks = out.split_off_mut(..view.len()).expect("the row has room");
            describe_into(
                &*view.descriptor,
                &pyramid.crop(window, view.size),
                Region::at_origin(view.grid),
                blocks,
            );
        }
        if self.thumbnail.area() > 0 {
            self.colours(&pyramid.crop(window, self.thumbnail), out);
        }
    }

    fn colours(&self, source: &dyn Source, out: &mut [f32]) {
        let width = self.thumbnail.width;
        let mut rows = source.open(self.tone, 0..width as isize);
        let mut planes = Buffer::zeroed(MAX_CHANNELS * pitch(width));
        let step = if rows.channels() == 1 { 0 } else { pitch(width) };
        for (y, out) in out.chunks_exact_mut(3 * width).enumerate() {
            rows.read(y as isize, &mut planes);
            vectorised!(simd => opponents(simd, &planes, step, self.tone.white(), out));
        }
    }
}

/// Each pixel's brightness, and red and blue less green as shares of it. Channels are `step` apart.
#[inline(always)]
fn opponents<S: Simd>(simd: S, planes: &[f32], step: usize, white: f32, out: &mut [f32]) {
    for (group, out) in out.chunks_mut(3 * lanes::<S>()).enumerate() {
        let x = group * lanes::<S>();
        let green = load(simd, planes, x + step);
        let (red, blue) = (load(simd, planes, x) - green, load(simd, planes, x + 2 * step) - green);
        let brightness = (red + blue).mul_add(1.0 / 3.0, green);
        let lifted = brightness + DARK * white;
        let (brightness, red, blue) = (brightness / white, red / lifted, blue / lifted);
        for (lane, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            *out = [brightness[lane], red[lane], blue[lane]];
        }
    }
}
