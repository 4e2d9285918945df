//! Tests that cross crates.

mod algorithm;
mod nin_step;
mod readers;
mod resume;
mod saved_models;
mod seams;
mod training;

fn fixture(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}
