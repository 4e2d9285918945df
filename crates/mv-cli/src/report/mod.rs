//! The HTML report: one file with no script, which loads nothing. Commands put it together from sections.

mod confusions;
mod embeddings;
mod items;
mod mistakes;
mod request;
mod section;
mod settings;
mod tsne;
mod verification;
mod wording;

use std::path::Path;

use anyhow::Result;
use maud::{DOCTYPE, PreEscaped, html};

pub use self::confusions::confusions;
pub use self::embeddings::{Sample, maps, spectra, survey};
pub use self::items::{Items, Pictures};
pub use self::mistakes::{Mistake, mistakes, worst_neighbours, worst_pairs};
pub use self::request::ReportArg;
pub use self::section::{Section, Table};
pub use self::settings::{flattened, settings};
pub use self::verification::{Decisions, curves, histograms, pair_mistakes};
pub use self::wording::{class_caveats, compared, count, guessing, share};
use crate::plots::{self, Plot};

/// Holds the browser to the promise, whatever a label or a file name says.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

pub struct Page {
    pub title: &'static str,
    /// What was measured.
    pub subject: String,
    /// The result in plain words, a paragraph each.
    pub findings: Vec<String>,
    pub caveats: Vec<String>,
    pub sections: Vec<Section>,
}

impl Page {
    /// Writes the report, and beside it the plots, whose names start with `prefix`.
    pub fn write(self, file: &Path, prefix: &str) -> Result<()> {
        let html = self.html();
        let plots: Vec<Plot> = self.sections.into_iter().flat_map(|section| section.plots).collect();
        let folder = file.parent().unwrap_or(file);
        plots.iter().try_for_each(|plot| request::refuse_if_named(&plot.file(folder, prefix), 0))?;
        let earlier = std::fs::read_to_string(file).unwrap_or_default();
        plots::write(&plots, folder, prefix)?;
        mv_core::write_atomically(file, html.as_bytes())?;
        plots::remove_outdated(&earlier, &plots, folder, prefix);
        Ok(())
    }

    /// `cargo xtask reproduce` takes what is inside `main` into its own report.
    fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) ": " (self.subject) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header { h1 { (self.title) } p { (self.subject) } }
                    main {
                        section.finding {
                            @for finding in &self.findings { p { (finding) } }
                            h3 { "How far to trust it" }
                            ul { @for caveat in &self.caveats { li { (caveat) } } }
                        }
                        @for section in &self.sections { (section) }
                    }
                }
            }
        };
        page.into_string() + "\n"
    }
}
