//! The tiles whose votes are cast and not yet pooled.

use std::ops::Range;

use crate::buffer::Buffer;
use crate::descriptor::pool::Voters;
use crate::geometry::Size;
use crate::simd::*;

/// Bands of votes laid end to end, so that a run of tiles can pass from one band into the next.
pub struct Queue<'a> {
    voters: Voters<'a>,
    tile: Size,
    position: Buffer<f32>,
    strength: Buffer<f32>,
    pitch: usize,
    /// The tiles in the queue.
    held: Range<usize>,
}

/// Votes from the top left of a run's first tile. Rows are `pitch` apart.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub position: &'a [f32],
    pub strength: &'a [f32],
    pub pitch: usize,
    pub tile_width: usize,
}

impl<'a> Queue<'a> {
    pub fn new(voters: Voters<'a>, tile: Size) -> Self {
        let (tiles, rows) = (voters.tiles, voters.rows.len());
        let pitch = pitch((tiles + MAX_LANES).min(tiles * rows.div_ceil(tile.height)) * tile.width);
        // The last run's spare lanes read on into the next row, or past the last.
        let len = tile.height.min(rows) * pitch + (MAX_LANES + 1) * tile.width;
        let [position, strength] = [len; 2].map(Buffer::zeroed);
        Self { voters, tile, position, strength, pitch, held: 0..0 }
    }

    /// The next `count` tiles, at most a vector's lanes. Any past the last band are meaningless.
    pub fn take(&mut self, count: usize) -> Run<'_> {
        if self.held.len() < count && !self.voters.rows.is_empty() {
            self.move_to_front();
            while self.held.len() < count && !self.voters.rows.is_empty() {
                self.vote_band();
            }
        }
        let start = self.held.start * self.tile.width;
        self.held.start += count;
        Run {
            position: &self.position[start..],
            strength: &self.strength[start..],
            pitch: self.pitch,
            tile_width: self.tile.width,
        }
    }

    fn move_to_front(&mut self) {
        let columns = self.held.start * self.tile.width..self.held.end * self.tile.width;
        if !columns.is_empty() {
            for plane in [&mut self.position, &mut self.strength] {
                for row in plane.chunks_exact_mut(self.pitch).take(self.tile.height) {
                    row.copy_within(columns.clone(), 0);
                }
            }
        }
        self.held = 0..self.held.len();
    }

    fn vote_band(&mut self) {
        let start = self.held.end * self.tile.width;
        let (position, strength) = (&mut self.position[start..], &mut self.strength[start..]);
        self.voters.vote(self.tile.height, position, strength, self.pitch);
        self.held.end += self.voters.tiles;
    }
}
