//! Project tasks: fetching data, reproducing experiments and running the checks.

mod ci;
mod console;
mod dataset;
mod project;
mod reproduce;

use std::process::ExitCode;

use clap::Parser;

use crate::project::Project;

/// Tasks for working with the multiverse checkout
#[derive(Parser)]
#[command(name = "xtask", bin_name = "cargo xtask")]
enum Task {
    /// Run an experiment and tabulate its results beside the published ones
    #[command(
        after_help = "Examples:\n  cargo xtask reproduce\n  cargo xtask reproduce cifar100 --profile paper\n  cargo xtask reproduce lfw --source ~/faces"
    )]
    Reproduce(reproduce::Arguments),
    /// Download a data set into datasets/cache, or check a copy you already have
    #[command(after_help = "Examples:\n  cargo xtask fetch omniglot\n  cargo xtask fetch cifar100 --data ~/data")]
    Fetch(dataset::FetchArguments),
    /// Run the tests and every other check of .ci/run
    Ci,
}

/// A mistake on the command line that only shows once the manifests or recipes are read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

fn main() -> ExitCode {
    let project = Project::locate();
    let outcome = match Task::parse() {
        Task::Reproduce(arguments) => reproduce::run(&project, &arguments),
        Task::Fetch(arguments) => dataset::fetch(&project, &arguments),
        Task::Ci => ci::run(&project),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // Display, because anyhow's Debug form adds a backtrace under RUST_BACKTRACE.
            console::note(format!("error: {error:#}"));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}
