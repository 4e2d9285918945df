//! Tests of mv-linalg through its public interface.

mod eigen;
mod embeddings;
mod ensemble;
mod projection;
mod spectra;
mod statistics;
mod support;
mod theorems;
