use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Values in a cache line.
pub(crate) const LINE: usize = 16;

/// Cache-line aligned memory that returns to its [`Cpu`](crate::Cpu) when dropped.
///
/// A training step asks for the same sizes every time, and fresh pages from the system cost a fault each.
pub struct Buffer {
    storage: Vec<f32>,
    start: usize,
    len: usize,
    pool: Arc<Pool>,
}

#[derive(Default)]
pub(crate) struct Pool {
    free: Mutex<Vec<Vec<f32>>>,
}

impl Pool {
    pub(crate) fn take(self: &Arc<Self>, len: usize) -> Buffer {
        let needed = len + LINE;
        let storage = self.reuse(needed).unwrap_or_else(|| vec![0.0; needed]);
        let start = storage.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        Buffer { storage, start, len, pool: Arc::clone(self) }
    }

    /// The smallest free allocation that is large enough, unless most of it would lie idle.
    fn reuse(&self, needed: usize) -> Option<Vec<f32>> {
        let mut free = self.free();
        let fitting = free.iter().enumerate().filter(|(_, storage)| (needed..=4 * needed).contains(&storage.len()));
        let (index, _) = fitting.rev().min_by_key(|(_, storage)| storage.len())?;
        Some(free.remove(index))
    }

    fn free(&self) -> MutexGuard<'_, Vec<Vec<f32>>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.free().push(std::mem::take(&mut self.storage));
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} values)", self.len)
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool({} free)", self.free().len())
    }
}
