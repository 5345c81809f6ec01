//! Zeroed storage that starts on a cache line, so that vector loads do not straddle two.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

#[derive(Clone)]
pub struct Buffer<T> {
    lines: Vec<CacheLine>,
    len: usize,
    element: PhantomData<T>,
}

/// The payload with which a thread unwinds when there is no memory for this many bytes.
pub struct OutOfMemory(pub usize);

impl<T: Pod> Buffer<T> {
    /// Unwinds with [`OutOfMemory`] where a `Vec` would abort the process.
    pub fn zeroed(len: usize) -> Self {
        let (bytes, mut lines) = (len.saturating_mul(size_of::<T>()), Vec::new());
        if lines.try_reserve_exact(bytes.div_ceil(64)).is_err() {
            std::panic::resume_unwind(Box::new(OutOfMemory(bytes)));
        }
        lines.resize(bytes.div_ceil(64), CacheLine::zeroed());
        Self { lines, len, element: PhantomData }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}
