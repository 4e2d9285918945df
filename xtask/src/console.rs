//! Output that, unlike `println!`, does not panic when the reader has gone.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Writes a line of results to stdout.
pub fn result(line: impl AsRef<str>) -> Result<()> {
    match writeln!(io::stdout(), "{}", line.as_ref()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to stdout"),
    }
}

/// Writes a line of progress or a warning to stderr.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", line.as_ref());
}

/// The path as the user would type it: relative, when it lies below the current folder.
pub fn short_path(path: &Path) -> &Path {
    let relative = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    relative.filter(|relative| !relative.as_os_str().is_empty()).unwrap_or(path)
}
