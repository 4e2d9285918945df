//! Tests of mv-core through its public interface.

mod atomic_file;
mod claim;
mod model_file;
mod pipeline;
mod random;
