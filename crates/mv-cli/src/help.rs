//! Help that can be taken in at a glance: commands by job, and a short form without the flags that most commands share.

use std::collections::HashSet;
use std::fmt::Write;

use clap::builder::StyledStr;
use clap::{Arg, Args, Command, Id};

use crate::args::{InputArgs, ModelArgs};
use crate::context::Global;

/// Every command, under the job that it serves.
const JOBS: [(&str, &[&str]); 7] = [
    ("Start", &["demo", "sample-data", "inspect"]),
    ("Verify: same or not?", &["compare", "same", "fit", "score"]),
    ("Identify: who or what is this?", &["enrol", "identify", "gallery", "serve", "search", "classify"]),
    ("Group and tidy", &["cluster", "audit"]),
    ("Train and embed", &["train", "embed", "faces", "project", "export"]),
    ("Measure", &["eval", "transfer", "spectrum", "diagnose"]),
    ("Tools", &["bench", "check-device", "draw", "completions"]),
];
/// These flags are shared too, but are wanted so often that the short help keeps them.
const ALWAYS_SHOWN: [&str; 2] = ["faces", "json"];

/// The definition of the command line, with its help arranged.
pub fn arranged(definition: Command) -> Command {
    let mut template = StyledStr::new();
    // Writing to a string cannot fail.
    let _ =
        write!(template, "{{about}}\n\n{{usage-heading}} {{usage}}\n{}{{after-help}}", commands_by_job(&definition));
    with_short_help(definition.help_template(template), &shared_flags())
}

fn commands_by_job(definition: &Command) -> String {
    let heading = definition.get_styles().get_header();
    let literal = definition.get_styles().get_literal();
    let mut text = String::new();
    for (job, names) in JOBS {
        text += &format!("\n{heading}{job}{heading:#}\n");
        for command in names.iter().filter_map(|name| definition.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            text += &format!("  {literal}{:14}{literal:#}{about}\n", command.get_name());
        }
    }
    text.trim_end().into()
}

/// The flags that say how to read data and how to run a model, and those of every command.
fn shared_flags() -> HashSet<Id> {
    let groups = [Global::augment_args, InputArgs::augment_args, ModelArgs::augment_args];
    let all = groups.into_iter().fold(Command::new("shared"), |command, add_flags| add_flags(command));
    let ids = all.get_arguments().map(Arg::get_id);
    ids.filter(|id| !ALWAYS_SHOWN.contains(&id.as_str())).cloned().collect()
}

/// Leaves the `shared` flags out of `-h`, for this command and all below it.
fn with_short_help(command: Command, shared: &HashSet<Id>) -> Command {
    let hide_if_shared = |flag: Arg| {
        let is_shared = !flag.is_positional() && shared.contains(flag.get_id());
        flag.hide_short_help(is_shared)
    };
    command.mut_args(hide_if_shared).mut_subcommands(|inner| with_short_help(inner, shared))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_under_one_job() {
        let definition = crate::definition();
        let mut commands = Vec::from_iter(definition.get_subcommands().map(Command::get_name));
        let mut listed = JOBS.map(|(_, names)| names).concat();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(commands, listed);
    }

    #[test]
    fn only_the_long_help_has_the_shared_flags() {
        let mut definition = crate::definition();
        definition.build();
        let identify = definition.find_subcommand_mut("identify").unwrap();
        let short = identify.render_help().to_string();
        let long = identify.render_long_help().to_string();
        for flag in ["--false-matches", "--model", "--faces", "--json"] {
            assert!(short.contains(flag), "{flag}: {short}");
        }
        for flag in ["--label-column", "--input-mean", "--threads"] {
            assert!(long.contains(flag) && !short.contains(flag), "{flag}: {short}");
        }
    }
}
