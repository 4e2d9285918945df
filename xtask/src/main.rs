//! Project tasks: fetching data and reproducing experiments.
fn main() {}
