//! Errors and warnings in the words of the command line. The libraries name causes and settings; flags are added here.

use std::fmt;
use std::io::Write;

use clap::{Arg, ArgMatches, Command};
use multiverse::mv_core::{Warning, printable};
use multiverse::{Error, Setting};

use crate::passwords::without_passwords;

/// A mistake in the command line that no library could see.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

pub fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<UsageError>() || error.downcast_ref().is_some_and(Error::is_usage)
}

/// The flags of the command that runs, each with the name of its setting. Advice to use any other would not help.
#[derive(Clone)]
pub struct Flags(Vec<(String, String)>);

impl Flags {
    pub fn of(command: &Command, matches: &ArgMatches) -> Self {
        let spelt = |flag: &Arg| {
            let long = flag.get_long().map(|long| (long.replace('-', "_"), format!("--{long}")));
            long.or(flag.get_short().map(|short| (short.into(), format!("-{short}"))))
        };
        let inner =
            matches.subcommand().and_then(|(name, matches)| Some(Self::of(command.find_subcommand(name)?, matches)));
        Self(command.get_arguments().filter_map(spelt).chain(inner.into_iter().flat_map(|flags| flags.0)).collect())
    }

    pub fn describe(&self, error: &anyhow::Error) -> String {
        let Some(error) = error.downcast_ref::<Error>() else { return format!("{error:#}") };
        let message = match error.root() {
            Error::Conflict { setting, conflict } => format!("--{} {conflict}", setting.replace('_', "-")),
            Error::NotBuilt { feature } => {
                format!("this binary was built without {feature}; build it with `--features {feature}`")
            }
            _ => error.to_string(),
        };
        self.appended(message, &error.settings())
    }

    pub fn describe_warning(&self, warning: &dyn Warning) -> String {
        self.appended(warning.to_string(), &warning.settings())
    }

    fn appended(&self, message: String, settings: &[Setting]) -> String {
        let spelt = |Setting { name, value, .. }: &Setting| {
            let (_, flag) = self.0.iter().find(|(own, _)| own == name)?;
            Some(value.as_ref().map_or_else(|| flag.clone(), |value| format!("{flag} {value}")))
        };
        match Vec::from_iter(settings.iter().filter_map(spelt)).join(", ") {
            flags if flags.is_empty() => message,
            flags if message.contains('\n') => format!("{message}\nSee {flags}"),
            flags => format!("{message} ({flags})"),
        }
    }
}

/// All that goes to stderr comes this way, so that no label or file name can steer the terminal.
pub fn say(text: &str) {
    // A closed stderr is no reason to abandon the work.
    // It is one write, or the lines of several processes would run together.
    let _ = std::io::stderr().write_all((printable_lines(text) + "\n").as_bytes());
}

pub fn printable_lines(text: &str) -> String {
    Vec::from_iter(without_passwords(text).split('\n').map(printable)).join("\n")
}
