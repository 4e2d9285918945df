//! The `multiverse` command.

mod args;
mod columns;
mod commands;
mod compare;
mod embedder;
mod figures;
mod input;
mod interrupt;
mod output;
mod pairs;
mod plots;
mod progress;
mod report;
mod sheet;
mod transfer;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Global, UsageError};
use crate::commands::Command;

/// Learn embeddings and similarity measures that hold up on classes never seen in training.
#[derive(Parser)]
#[command(name = "multiverse", version, after_help = "Start with:\n  multiverse demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let Err(error) = cli.global.into_context().and_then(|context| cli.command.run(&context)) else {
        return ExitCode::SUCCESS;
    };
    // The reader of our output has all that it wants, as with `| head`.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // If stderr is gone too, the exit code is all that is left to say.
    let _ = writeln!(std::io::stderr(), "error: {}", describe(&error));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

/// The chain of causes on one line, without those that a message has already quoted, and without the backtrace
/// that candle adds when `RUST_BACKTRACE` is set.
fn describe(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message.split("\n   0: ").next().unwrap_or_default().to_owned()
}
