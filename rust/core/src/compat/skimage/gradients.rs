//! The gradient of each pixel's strongest channel, as scikit-image picks it.

use std::ops::Range;

use super::samples::{Band, Raw, Real};
use crate::buffer::Buffer;
use crate::simd::*;
use crate::vectorised;

/// Squared lengths within this many roundings of each other may swap places in `hypot`.
const CLOSE: f32 = 8.0;
/// Below this squared length, `hypot` gives whole-number gradients of one length one result.
const SHORT: f32 = 1024.0;

/// The gradients of a band, one row every `pitch`.
pub struct Gradients<'a, R> {
    raw: Raw<'a>,
    band: Band<'a, R>,
    pub pitch: usize,
    dx: Buffer<R>,
    dy: Buffer<R>,
    /// Whether the last channel came too close to the best for squares to tell.
    close: Buffer<u8>,
}

impl<'a, R: Real> Gradients<'a, R> {
    pub fn new(raw: Raw<'a>, columns: Range<usize>, most_rows: usize) -> Self {
        let band = Band::new(raw, columns, most_rows);
        let len = padded(most_rows * band.pitch) + MAX_LANES;
        let [dx, dy] = [len; 2].map(Buffer::zeroed);
        Self { raw, pitch: band.pitch, band, dx, dy, close: Buffer::zeroed(len) }
    }

    pub fn find(&mut self, rows: Range<usize>) {
        self.band.read(rows);
        let [left, right, above, below] = self.band.around(0);
        let axes = [(left, right, &mut *self.dx), (above, below, &mut *self.dy)];
        vectorised!(_simd => for (from, to, out) in axes {
            for (out, (&from, &to)) in out.iter_mut().zip(from.iter().zip(to)) {
                *out = to - from;
            }
        });
        for channel in 1..self.raw.channels {
            let trusted = R::from(if self.raw.is_whole() { SHORT } else { 0.0 });
            let around = self.band.around(channel);
            let (dx, dy, close) = (&mut *self.dx, &mut *self.dy, &mut *self.close);
            if vectorised!(_simd => challenge(around, trusted, dx, dy, close)) {
                self.settle(channel);
            }
        }
    }

    /// Lets `hypot` choose where `channel` came close.
    fn settle(&mut self, channel: usize) {
        let [left, right, above, below] = self.band.around(channel);
        for (group, &close) in self.close[..left.len()].as_chunks().0.iter().enumerate() {
            for at in ones(u64::from_le_bytes(close)).map(|bit| 8 * group + bit / 8) {
                let rival = [right[at] - left[at], below[at] - above[at]];
                let length = |[dx, dy]: [R; 2]| match self.raw.is_single() {
                    true => dy.single().hypot(dx.single()).into(),
                    false => f64::hypot(dy.into(), dx.into()),
                };
                if length(rival) > length([self.dx[at], self.dy[at]]) {
                    [self.dx[at], self.dy[at]] = rival;
                }
            }
        }
    }

    pub fn exact(&self, at: usize) -> [f64; 2] {
        [self.dx[at].into(), self.dy[at].into()]
    }

    /// The dx and dy from `at` on.
    #[inline(always)]
    pub fn from(&self, at: usize) -> [&[R]; 2] {
        [&self.dx[at..], &self.dy[at..]]
    }
}

/// Replaces the gradients that a channel's clearly exceed. True if any came close instead.
#[inline(always)]
fn challenge<R: Real>(
    [left, right, above, below]: [&[R]; 4],
    trusted: R,
    xs: &mut [R],
    ys: &mut [R],
    close: &mut [u8],
) -> bool {
    let (len, mut any) = (left.len(), 0);
    let (right, above, below) = (&right[..len], &above[..len], &below[..len]);
    let (xs, ys, close) = (&mut xs[..len], &mut ys[..len], &mut close[..len]);
    for at in 0..len {
        let (x, y, dx, dy) = (xs[at], ys[at], right[at] - left[at], below[at] - above[at]);
        let (best, rival) = (x * x + y * y, dx * dx + dy * dy);
        let is_same = (x.abs() == dx.abs()) & (y.abs() == dy.abs());
        let is_turned = (x.abs() == dy.abs()) & (y.abs() == dx.abs());
        let is_near = (rival - best).abs() < best * (R::EPSILON * R::from(CLOSE));
        let is_close = is_near & (best > trusted) & !(is_same | is_turned);
        // What is not a number wins, as it does in `argmax`.
        let wins = (rival > best) & !is_near | rival.is_nan();
        (xs[at], ys[at]) = (if wins { dx } else { x }, if wins { dy } else { y });
        close[at] = is_close.into();
        any |= u8::from(is_close);
    }
    any != 0
}
