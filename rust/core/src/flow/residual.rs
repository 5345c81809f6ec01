//! How well a flow field predicts the second image (thesis 6.4).

use std::ops::Range;

use super::lines::*;
use super::planes::Planes;
use super::sampling::{Warper, lane_numbers};
use super::window::Window;
use super::{WHITE, check_pair};
use crate::geometry::Size;
use crate::simd::*;
use crate::{Job, Result, ensure, vectorised};

/// The root mean square, over each pixel's 5×5 window and the channels, of `first` less `second`
/// where `flow` points, as a share of white. Flow that leaves the image reads its edge.
pub fn fitting_error(first: &Planes, second: &Planes, flow: &Planes, job: &Job) -> Result<Planes> {
    check_pair(first, second)?;
    ensure!(
        flow.size() == first.size() && flow.channels() == 2,
        "the flow does not fit the images"
    );
    Planes::by_strips(first.size(), 1, job, |rows, out| {
        vectorised!(simd => error_of_strip(simd, [first, second, flow], rows, out));
    })
}

#[inline(always)]
fn error_of_strip<S: Simd>(
    simd: S,
    [first, second, flow]: [&Planes; 3],
    rows: Range<usize>,
    out: &mut [f32],
) {
    let (Size { width, height }, channels) = (first.size(), first.channels());
    let mut warper = Warper::new(second);
    let mut warped = Planes::unfilled(Size::new(width, 1), channels);
    let mut window = Window::<S, 1>::new(simd, width);
    let mut out = out.chunks_exact_mut(line_len(width));
    for y in rows.start.saturating_sub(2)..rows.end + 2 {
        if y < height {
            warper.row(simd, y, flow.split(y), warped.lines_mut(0..1));
            let (own, seen) = (first.lines(y..y + 1), warped.lines(0..1));
            let mut entry = window.next_row();
            for x in columns::<S>(width) {
                let mut squares = splat(simd, 0.0);
                for at in (0..channels).map(|channel| channel * line_len(width) + x) {
                    let difference = get(simd, seen, at) - get(simd, own, at);
                    squares = difference.mul_add(difference, squares);
                }
                entry.add(x, [squares]);
            }
            entry.finish();
        } else {
            window.add_nothing(simd);
        }
        if y >= rows.start + 2 {
            let (line, sums) = (out.next().expect("one for each row"), window.sums());
            let tall = (y + 1).min(height) - y.saturating_sub(4);
            for x in columns::<S>(width) {
                let column = lane_numbers(simd) + x as f32;
                let wide = (column + 3.0).min(width as f32) - (column - 2.0).max(0.0);
                let [squares] = sums.at(simd, x);
                put::<S>(
                    (squares / (wide * (tall * channels) as f32)).sqrt() * WHITE.recip(),
                    line,
                    x,
                );
            }
            extend_edges(line, width);
        }
    }
}
