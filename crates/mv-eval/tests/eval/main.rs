//! Tests of mv-eval through its public interface.

mod bootstrap;
mod calibration;
mod cancelling;
mod estimates;
mod figures;
mod fitted;
mod knn;
mod retrieval;
mod sampling;
mod support;
mod verification;

use proptest::test_runner::{Config, RngSeed};

fn quick() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
