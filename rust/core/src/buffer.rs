//! Zeroed storage that starts on a cache line, so that vector loads do not straddle two.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

pub const CACHE_LINE: usize = 64;

/// It skips to a line within a plain allocation, which is several times quicker to get than an
/// aligned one.
pub struct Buffer<T> {
    values: Vec<T>,
    start: usize,
}

/// The payload with which a thread unwinds when there is no memory for this many bytes.
pub struct OutOfMemory(pub usize);

impl OutOfMemory {
    pub fn unwind(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

impl<T: Pod> Buffer<T> {
    /// Unwinds with [`OutOfMemory`] where a `Vec` would abort the process.
    pub fn zeroed(len: usize) -> Self {
        let mut values = Vec::<T>::new();
        if values.try_reserve_exact(len.saturating_add(CACHE_LINE / size_of::<T>())).is_err() {
            OutOfMemory(len.saturating_mul(size_of::<T>())).unwind();
        }
        let start = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        values.resize(start + len, T::zeroed());
        Self { values, start }
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
