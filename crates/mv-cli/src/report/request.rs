//! The flag that asks for a report.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Page;
use crate::args::{Context, usage};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArg {
    /// Also write a self-contained HTML report, with its plots beside it as SVG files
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl ReportArg {
    pub fn is_wanted(&self) -> bool {
        self.report.is_some()
    }

    /// Proves that the report can be written, before the work that fills it.
    pub fn prepare(&self) -> Result<()> {
        let Some(file) = &self.report else { return Ok(()) };
        refuse_if_named(file, 1)?;
        // Any other name could be that of someone's data, or of an image within an input folder.
        if !file.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm")) {
            return Err(usage(format!("{} is not named like a web page; end --report in .html", file.display())));
        }
        output::prepare_file(file)
    }

    /// Makes the page only if it was asked for.
    pub fn write(&self, context: &Context, page: impl FnOnce() -> Result<Page>) -> Result<()> {
        let Some(file) = &self.report else { return Ok(()) };
        page()?.write(file, &format!("{}-", file.file_stem().unwrap_or_default().to_string_lossy()))?;
        context.progress.note(&format!("The report is {}", file.display()));
        Ok(())
    }
}

/// Refuses a file that the command line names more than `allowed` times, which covers the inputs of every flag.
pub(super) fn refuse_if_named(file: &Path, allowed: usize) -> Result<()> {
    let Ok(existing) = file.canonicalize() else { return Ok(()) };
    let names_it = |word: &std::ffi::OsString| {
        let value = word.to_str().and_then(|word| word.strip_prefix("--")?.split_once('=')).map(|(_, value)| value);
        value.map_or(Path::new(word), Path::new).canonicalize().is_ok_and(|path| path == existing)
    };
    if std::env::args_os().skip(1).filter(names_it).count() > allowed {
        return Err(usage(format!("{} is an input of this command; give the report another name", file.display())));
    }
    Ok(())
}
