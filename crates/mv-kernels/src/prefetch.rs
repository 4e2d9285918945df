//! Fetching the next piece of work into cache while the current one is computed.
//!
//! The processor's own prefetcher only runs a few lines ahead, and loses track among many short streams.

use crate::buffer::LINE;

/// Memory that will be needed next. It is never read or written, so it may lie anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    start: *const f32,
    lines: usize,
}

impl Ahead {
    pub const NOTHING: Self = Self { start: std::ptr::null(), lines: 0 };

    /// The `len` values from `values[at]` on, even if the slice ends before them.
    pub fn at(values: &[f32], at: usize, len: usize) -> Self {
        Self { start: values.as_ptr().wrapping_add(at), lines: len.div_ceil(LINE) }
    }

    /// As many values again, right after `values`.
    pub fn after(values: &[f32]) -> Self {
        Self::at(values, values.len(), values.len())
    }

    /// The lines to fetch at each of `turns` turns.
    #[inline(always)]
    pub fn pace(self, turns: usize) -> usize {
        self.lines.div_ceil(turns)
    }

    #[inline(always)]
    pub fn fetch(&mut self, lines: usize) {
        let lines = lines.min(self.lines);
        for _ in 0..lines {
            line(self.start);
            self.start = self.start.wrapping_add(LINE);
        }
        self.lines -= lines;
    }
}

/// Asks for the cache line at `place` to be brought into L2.
#[inline(always)]
pub(crate) fn line(place: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(place.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = place;
}
