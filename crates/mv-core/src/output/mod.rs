//! Writing results so that no failure, and no other run, spoils what is there.

mod atomic_file;
mod claim;
mod scratch;

pub use atomic_file::{AtomicFile, write_atomically, write_together};
pub use claim::Claim;
pub use scratch::remove_scratch_files;
