//! Flags that several commands share, and their resolution into checked settings.

mod choice;
mod classes;
mod cohort;
mod device;
mod embedding;
mod fitting;
mod loss;
mod model;
mod scorer;
mod table;
mod training;

use std::fmt;
use std::num::NonZeroUsize;

use anyhow::{Context as _, Result};

pub use self::classes::select_classes;
pub use self::cohort::CohortArgs;
pub use self::device::DeviceArg;
pub use self::embedding::EmbeddingArgs;
pub use self::fitting::{FitArgs, Kind, Recipe, false_accept_rate};
pub use self::model::ModelArgs;
pub use self::scorer::{ScorerArgs, ScorerSource};
pub use self::table::TableArgs;
pub use self::training::{IMAGE_NETWORK, NetworkArgs, TrainingArgs};
use crate::output::Format;
use crate::progress::Progress;

/// Flags of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Fixes everything random
    #[arg(long, global = true, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// Worker threads [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Show warnings but no progress
    #[arg(long, short, global = true)]
    quiet: bool,
}

/// What every command runs with.
pub struct Context {
    pub format: Format,
    pub seed: u64,
    pub progress: Progress,
}

impl Global {
    pub fn into_context(self) -> Result<Context> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()
            .context("cannot start the worker threads")?;
        let format = if self.json { Format::Json } else { Format::Text };
        Ok(Context { format, seed: self.seed, progress: Progress::new(self.quiet) })
    }
}

/// A mistake in the command line, which exits with 2.
#[derive(Debug)]
pub struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

pub fn usage(message: impl fmt::Display) -> anyhow::Error {
    UsageError(message.to_string()).into()
}
