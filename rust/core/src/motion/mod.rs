//! The motion within windows of two frames, which the motion descriptors then describe.
//!
//! Flow is computed on the windows after they are resampled. So it costs nothing where there is no
//! window, and its lengths are in the window's pixels, as Fig. 6.9 asks of each pyramid level.

use crate::buffer::Buffer;
use crate::flow::{Method, Planes, fitting_error, optical_flow};
use crate::geometry::{Rect, Size};
use crate::image::{Colour, Gamma, Pyramid, Source, Tone};
use crate::simd::pitch;
use crate::{Job, Result};

/// The tone that both pyramids must hold.
pub const GREY: Tone = Tone { colour: Colour::Grey, gamma: Gamma::None };

/// What is worked out for each window, and how many planes that makes.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub size: Size,
    pub method: Option<Method>,
    pub with_error: bool,
}

impl Comparison {
    /// The two frames, with white as 1; then any flow's dx and dy; then any fitting error.
    pub fn planes(&self) -> usize {
        2 + self.method.map_or(0, |_| 2 + usize::from(self.with_error))
    }

    /// Compares an area of one frame with an area of another. `out` is [plane][row][column].
    pub fn write(&self, areas: [(&Pyramid, Rect); 2], job: &Job, out: &mut [f32]) -> Result<()> {
        let [first, second] =
            areas.map(|(pyramid, area)| self.read(&pyramid.crop(area, self.size)));
        let mut outs = out.chunks_exact_mut(self.size.area());
        let mut emit = |planes: &Planes, gain: f32| {
            for (channel, out) in (0..planes.channels()).zip(&mut outs) {
                for (y, out) in out.chunks_exact_mut(self.size.width).enumerate() {
                    out.iter_mut().zip(planes.row(y, channel)).for_each(|(out, v)| *out = v * gain);
                }
            }
        };
        emit(&first, GREY.white().recip());
        emit(&second, GREY.white().recip());
        if let Some(method) = self.method {
            let flow = optical_flow(&first, &second, method, job)?;
            emit(&flow, 1.0);
            if self.with_error {
                emit(&fitting_error(&first, &second, &flow, job)?, 1.0);
            }
        }
        Ok(())
    }

    fn read(&self, source: &dyn Source) -> Planes {
        let mut rows = source.open(GREY, 0..self.size.width as isize);
        let mut row = Buffer::zeroed(pitch(self.size.width));
        Planes::from_rows(self.size, 1, |y, _, out| {
            rows.read(y as isize, &mut row);
            out.copy_from_slice(&row[..out.len()]);
        })
    }
}
