//! Tests of mv-core through its public interface.

mod atomic_file;
mod model_file;
mod random;
