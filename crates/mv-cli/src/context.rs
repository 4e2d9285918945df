//! What every command runs with, and how it prints its result.

use std::fmt::Display;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use multiverse::Output;
use multiverse::mv_core::is_steering;
use serde::Serialize;

use crate::messages::{Flags, printable_lines};
use crate::passwords::without_passwords;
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
    /// Let an output replace a file of another kind
    #[arg(long, global = true)]
    force: bool,
}

pub struct Context {
    pub is_json: bool,
    pub seed: u64,
    pub progress: Progress,
    force: bool,
    arguments: Vec<String>,
}

impl Global {
    pub fn into_context(self, flags: Flags, arguments: &[std::ffi::OsString]) -> Result<Context> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()
            .context("cannot start the worker threads")?;
        let progress = Progress::new(self.quiet, flags)?;
        let arguments = arguments.iter().skip(1).map(|word| without_passwords(&word.to_string_lossy())).collect();
        Ok(Context { is_json: self.json, seed: self.seed, progress, force: self.force, arguments })
    }
}

impl Context {
    pub fn output(&self, path: PathBuf) -> Output {
        Output { path, force: self.force }
    }

    /// The arguments as they were typed, for a report to show.
    pub fn command(&self) -> Option<Vec<String>> {
        Some(self.arguments.clone())
    }

    /// Prints a result as JSON or as its own text.
    pub fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        self.print_either(result, result)
    }

    /// Prints `json` for scripts, or `text` for people.
    pub fn print_either(&self, json: &impl Serialize, text: impl Display) -> Result<()> {
        let output = match self.is_json {
            true => escaped(&serde_json::to_string(json)?),
            false => printable_lines(text.to_string().trim_end()),
        };
        Ok(writeln!(std::io::stdout(), "{output}")?)
    }
}

/// Escapes every character that could steer a terminal, of which JSON insists on only some. The value stays the same.
fn escaped(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        if is_steering(letter) { escaped += &format!("\\u{:04x}", u32::from(letter)) } else { escaped.push(letter) }
    }
    escaped
}
