//! The results folder: what is written to it, and the pictures that the binary left there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use mv_report::html::Page;
use mv_report::plot::Plot;
use mv_report::{FileKind, Files};
use serde::Serialize;

use super::markdown;
use crate::console;
use crate::project::prepare_folder;

pub const JSON_FILE: &str = "results.json";
const MARKDOWN_FILE: &str = "results.md";
const REPORT_FILE: &str = "report.html";
/// Where the report's own plots go.
const PLOT_FOLDER: &str = "plots/";

/// An experiment's results for people.
pub struct Publication<'a> {
    /// The title, the table and what is needed to read it, as Markdown.
    pub summary: String,
    pub commands: &'a [String],
    /// A heading, and the binary's pictures that `results.md` shows under it.
    pub pictures: (&'a str, &'a [PathBuf]),
    pub page: Page,
}

/// Proves that the results can be written, before the work that fills them.
pub fn prepare_results_folder(out: &Path) -> Result<()> {
    prepare_folder(out)
        .and_then(|()| Ok(FileKind::Report.check(out.join(REPORT_FILE))?))
        .map_err(|cause| anyhow!("{cause:#}\nChoose another folder with --out DIR."))
}

/// An SVG file that the binary drew.
pub fn read_plot(file: &Path) -> Result<Plot> {
    let svg = fs::read_to_string(file).with_context(|| format!("cannot read the plot {}", file.display()))?;
    Ok(Plot { name: file.file_stem().unwrap_or_default().to_string_lossy().into(), svg })
}

impl Publication<'_> {
    /// Saves the two tables and the report, then prints the summary and where everything is.
    pub fn publish(&self, out: &Path, results: &impl Serialize) -> Result<()> {
        let (heading, pictures) = self.pictures;
        let document =
            self.summary.clone() + &markdown::commands(self.commands) + &markdown::pictures(heading, pictures);
        Files::new()
            .text(out.join(JSON_FILE), serde_json::to_string_pretty(results)? + "\n")
            .text(out.join(MARKDOWN_FILE), document)
            .page(out.join(REPORT_FILE), PLOT_FOLDER, &self.page)
            .write(false)
            .context("the runs are saved, but the table is not; repeat the command once it can be written")?;

        console::result(&self.summary)?;
        for file in [MARKDOWN_FILE, JSON_FILE] {
            console::result(format!("Table: {}", out.join(file).display()))?;
        }
        for picture in pictures {
            console::result(format!("Plot:  {}", out.join(picture).display()))?;
        }
        console::result(format!("Report: {}\n", out.join(REPORT_FILE).display()))
    }
}
