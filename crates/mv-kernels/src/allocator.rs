//! Setting up the system's allocator for a process that runs for months.

/// Makes all threads that start from now on share one heap. It does nothing except with glibc.
///
/// glibc gives threads up to eight heaps for each core, and each keeps the most that it ever held. Where large jobs
/// run on ever new threads, as in a server, memory then creeps up to many times what is in use.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets one of the allocator's numbers, under its own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
