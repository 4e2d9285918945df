//! The comparison as Markdown. `Results` is the content of `results.json`.

use std::path::PathBuf;

use serde::Serialize;

use super::paired::Difference;
use super::runs::Run;
use crate::markdown;

#[derive(Serialize)]
pub struct Results<'a> {
    pub experiment: &'a str,
    pub title: &'a str,
    pub notes: Vec<String>,
    pub tables: Vec<TableResults<'a>>,
    pub commands: Vec<String>,
    /// Relative to the results folder, so that it can be moved.
    pub plots: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct TableResults<'a> {
    pub name: &'a str,
    /// Absent under cross-validation.
    pub test_rows: Option<usize>,
    pub runs: Vec<MethodResult<'a>>,
}

#[derive(Serialize)]
pub struct MethodResult<'a> {
    pub method: &'a str,
    #[serde(flatten)]
    pub run: Run,
    /// From the baseline, which has none.
    pub difference: Option<Difference>,
}

impl Results<'_> {
    pub fn summary(&self) -> String {
        let methods = self.tables[0].runs.iter().map(|result| result.method);
        let mut lines = vec![["Data"].into_iter().chain(methods).map(String::from).collect()];
        for table in &self.tables {
            lines.push([table.name.to_owned()].into_iter().chain(table.runs.iter().map(MethodResult::cell)).collect());
        }
        format!("# {}\n\n{}\n{}", self.title, markdown::table(lines), markdown::list(&self.notes))
    }

    pub fn document(&self) -> String {
        self.summary() + &markdown::commands(&self.commands) + &markdown::pictures("The geometries", &self.plots)
    }
}

impl MethodResult<'_> {
    /// The accuracy, and after a space any difference.
    pub fn cell(&self) -> String {
        let accuracy = 100.0 * self.run.accuracy;
        match &self.difference {
            Some(Difference { mean, standard_error }) => {
                // Adding zero turns a rounded -0.0 into 0.0.
                let points = (1000.0 * mean).round() / 10.0 + 0.0;
                format!("{accuracy:.1} ({points:+.1} ± {:.1})", 100.0 * standard_error)
            }
            None => format!("{accuracy:.1}"),
        }
    }
}
