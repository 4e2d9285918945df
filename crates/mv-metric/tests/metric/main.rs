//! Tests of mv-metric through its public interface.

mod contract;
mod fitting;
mod likelihood_ratio;
mod saving;
mod support;
