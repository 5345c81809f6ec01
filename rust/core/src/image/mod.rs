//! From the caller's pixels to planar rows of floats, at any scale.

mod border;
mod pixels;
mod pyramid;
mod resample;
mod smooth;
mod source;
mod tone;
mod unpack;

pub use border::{Border, Extended};
pub use pixels::{Image, Samples};
pub use pyramid::{Octave, Pyramid, View};
pub use resample::{Finish, Resampler, Tap};
pub use smooth::open_smoothed;
pub use source::{Blank, MAX_CHANNELS, MOST_ROWS, RecentRows, Rows, Source, rows_at_once};
pub use tone::{Colour, Gamma, Tone};
