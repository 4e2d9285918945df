//! The `multiverse` command: flags, progress and printing. The work is the `multiverse` crate's.

mod args;
mod commands;
mod context;
mod distributed;
mod help;
mod interrupt;
mod messages;
mod passwords;
mod progress;
mod sheet;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::{CommandFactory, FromArgMatches, Parser};
use multiverse::mv_core::is_steering;

use crate::commands::Command;
use crate::context::Global;
use crate::messages::{Flags, say};

/// Learn embeddings and similarity measures that hold up on classes never seen in training.
#[derive(Parser)]
#[command(name = "multiverse", version)]
#[command(
    after_help = "Start with `multiverse demo`. `multiverse COMMAND -h` shows a command's own flags, and `--help` all of them."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// Runs the command, and gives its exit code. It takes over the process: its signals, its threads, and for help or a
/// mistake its exit. The first of the `arguments` is the program's name.
pub fn run(arguments: Vec<OsString>) -> u8 {
    passwords::note_addresses(&arguments);
    let mut parser = definition();
    let matches = parser.try_get_matches_from_mut(&arguments).unwrap_or_else(|error| exit_with(&error, &arguments));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let flags = Flags::of(&parser, &matches);
    // This must come before the first thread starts.
    if matches!(cli.command, Command::Serve(_)) {
        mv_kernels::share_one_heap();
    }
    let context = cli.global.into_context(flags.clone(), &arguments);
    let outcome = context.and_then(|context| cli.command.run(&context, definition));
    let Err(error) = outcome else { return 0 };
    // The reader of our output has all that it wants, as with `| head`.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return 0;
    }
    say(&format!("error: {}", flags.describe(&error)));
    if messages::is_usage(&error) { 2 } else { 1 }
}

/// The whole command line, as clap sees it.
fn definition() -> clap::Command {
    help::arranged(Cli::command())
}

/// clap quotes arguments as they are. One may hold a password, and a shell's pattern can bring in any file's name.
fn exit_with(error: &clap::Error, arguments: &[OsString]) -> ! {
    let steers = arguments.iter().any(|word| word.to_string_lossy().contains(is_steering));
    if error.use_stderr() && (steers || passwords::has_addresses()) {
        say(error.to_string().trim_end());
        std::process::exit(error.exit_code());
    }
    error.exit()
}
