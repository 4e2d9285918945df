//! Results on stdout, and the places that files are written to.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints a command's result: `value` for scripts, or `text` for people.
    pub fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let output = match self {
            Self::Json => serde_json::to_string(value)?,
            Self::Text => text(),
        };
        Ok(writeln!(std::io::stdout(), "{}", output.trim_end())?)
    }
}

/// A table that lines up in a terminal and is Markdown too. The first column is set left and the others right.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<Vec<String>> =
        [header.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).max(3);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let rule = |(column, &width): (usize, &usize)| "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
    rows.insert(1, widths.iter().enumerate().map(rule).collect());
    let line = |row: &Vec<String>| {
        let pad =
            |(column, (cell, &width))| if column == 0 { format!("{cell:<width$}") } else { format!("{cell:>width$}") };
        format!("| {} |\n", row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join(" | "))
    };
    rows.iter().map(line).collect()
}

/// Named values, one to a line.
pub fn facts(facts: &[(&str, String)]) -> String {
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    facts.iter().map(|(name, value)| format!("{name:<width$}  {value}\n")).collect()
}

/// A rate to three places, or a dash where there is none.
pub fn rate(value: impl Into<Option<f64>>) -> String {
    value.into().map_or_else(|| "-".into(), |value| format!("{value:.3}"))
}

/// Makes the folders on the way to `file` and proves that it can be written, before the work that fills it.
pub fn prepare_file(file: &Path) -> Result<()> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder {} for {}", folder.display(), file.display()))?;
    }
    Ok(mv_core::AtomicFile::create(file).map(drop)?)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(mv_core::write_atomically(path, (serde_json::to_string_pretty(value)? + "\n").as_bytes())?)
}

/// Refuses an `out` that is one of the inputs, or that exists within an input folder and is not of a kind we write;
/// and the weights of a pretrained model, which a saved file may build on.
pub fn refuse_to_overwrite(out: &Path, inputs: &[&Path]) -> Result<()> {
    let Ok(existing) = out.canonicalize() else { return Ok(()) };
    if out.ends_with("model.safetensors")
        && out.with_file_name("config.json").is_file()
        && mv_core::ModelFile::open(out).is_err()
    {
        return Err(crate::args::usage(format!(
            "{} is a pretrained model, and could be an input; give --out another name",
            out.display()
        )));
    }
    let could_be_ours = existing.extension().is_some_and(|extension| extension == "safetensors" || extension == "npz");
    let mut inputs = inputs.iter().filter_map(|input| input.canonicalize().ok());
    if inputs.any(|input| existing == input || (existing.starts_with(input) && !could_be_ours)) {
        return Err(crate::args::usage(format!(
            "{} is an input of this command; give --out another name",
            out.display()
        )));
    }
    Ok(())
}

/// A model under such a name would replace someone's data, and could not be read back.
pub fn refuse_data_name(out: &Path) -> Result<()> {
    let extension = out.extension().unwrap_or_default();
    if ["npz", "npy", "csv", "tsv", "txt", "zip", "rec"].iter().any(|data| extension.eq_ignore_ascii_case(data))
        || image::ImageFormat::from_extension(extension).is_some()
    {
        return Err(crate::args::usage(format!(
            "{} is named like a data file; end --out in .safetensors",
            out.display()
        )));
    }
    Ok(())
}
