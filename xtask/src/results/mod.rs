//! `cargo xtask results`: keeps the records of experiments, and writes the part of a page that follows from them.

mod claims;
mod places;
mod record;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mv_report::transfer::DataSummary;
use serde::de::DeserializeOwned;

use self::places::{END, IMAGES, IMAGES_FROM_PAGE, PAGE, RECORDS, START};
use self::record::Record;
use crate::project::{Project, prepare_folder};
use crate::reproduce::{CaptionedPlot, JSON_FILE, Results};
use crate::{console, sweep};

#[derive(clap::Args)]
pub struct Arguments {
    /// Results folders of `reproduce` to record first. Each replaces any record of its experiment and profile, or
    /// after `--only` is added to it
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    record(project, &arguments.folders)
}

/// Records the results in these `folders`, and writes the page afresh.
pub fn record(project: &Project, folders: &[PathBuf]) -> Result<()> {
    // All are read first, so that one bad folder changes nothing.
    let mut records = Vec::new();
    for folder in folders {
        records.push(Record::from(read::<Results>(&folder.join(JSON_FILE))?));
    }
    for (record, folder) in records.into_iter().zip(folders) {
        save(project, record, folder)?;
    }
    let page = project.path(PAGE);
    mv_core::write_atomically(&page, regenerated(&page, &project.path(RECORDS))?.as_bytes())?;
    console::result(format!("Wrote {}", page.display()))
}

/// The record of this `name`, if there is one. It is an error if it was made by another `command`, or if any of its
/// calls had other `arguments`, since one table would then compare runs that are not alike.
pub fn earlier_record(
    project: &Project,
    name: &str,
    command: &str,
    arguments: &BTreeMap<String, String>,
) -> Result<Option<Record>> {
    let file = record_file(project, name);
    if !file.exists() {
        return Ok(None);
    }
    let record: Record = read(&file)?;
    ensure!(
        record.command == command,
        "{} is a record of `{}`, to which runs on other data cannot be added; delete it to start a new one",
        file.display(),
        record.command
    );
    if let Some(call) = record.outdated_call(arguments) {
        bail!(
            "{} has the call `{call}` with `{}`, which is no longer in the recipe; delete it to start a new one",
            file.display(),
            record.arguments[call]
        );
    }
    Ok(Some(record))
}

fn record_file(project: &Project, name: &str) -> PathBuf {
    project.path(RECORDS).join(format!("{name}.json"))
}

/// Writes a record with its plots, which are in the results `folder`. A partial record is added to any earlier one.
fn save(project: &Project, mut record: Record, folder: &Path) -> Result<()> {
    let name = record.name()?;
    let earlier =
        if record.is_partial() { earlier_record(project, &name, &record.command, &record.arguments)? } else { None };
    for figure in &record.figures {
        let plot = folder.join(&figure.file);
        let svg = fs::read(&plot).with_context(|| format!("cannot read the figure {}", plot.display()))?;
        save_image(project, &image_name(&name, figure), &svg)?;
    }
    if let Some(earlier) = earlier {
        record = earlier.updated_with(record);
    }
    if !record.gains.is_empty() {
        save_image(project, &format!("{name}.svg"), sweep::plot(&record.gains)?.svg.as_bytes())?;
    }
    prepare_folder(&project.path(RECORDS))?;
    let json = serde_json::to_string_pretty(&record)? + "\n";
    Ok(mv_core::write_atomically(record_file(project, &name), json.as_bytes())?)
}

fn save_image(project: &Project, name: &str, svg: &[u8]) -> Result<()> {
    prepare_folder(&project.path(IMAGES))?;
    Ok(mv_core::write_atomically(project.path(IMAGES).join(name), svg)?)
}

/// The name under which a figure is kept, such as `lfw-cpu-claims-tsne.svg`.
fn image_name(record_name: &str, figure: &CaptionedPlot) -> String {
    format!("{record_name}-{}", figure.file.to_string_lossy().replace(['/', '\\'], "-"))
}

/// The text of the `page`, with its generated part written afresh from the folder of `records`.
fn regenerated(page: &Path, records: &Path) -> Result<String> {
    let text = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let advice = || format!("{} needs these two lines:\n{START}{END}", page.display());
    let (before, rest) = text.split_once(START).with_context(advice)?;
    let (_, after) = rest.split_once(END).with_context(advice)?;
    let mut sections = String::new();
    for file in record_files(records)? {
        sections += &section(&read(&file)?)?;
    }
    Ok(format!("{before}{START}{sections}\n{END}{after}"))
}

/// The records in a folder, in the order of the page.
fn record_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "json") {
            files.push(file);
        }
    }
    // The paper's own network has the first word on its claims. Without the extension, `paper` precedes `paper-sgd`.
    files.sort_by_key(|file| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        (!name.contains("-paper"), name)
    });
    Ok(files)
}

fn section(record: &Record) -> Result<String> {
    let title = &record.title;
    let command = record.repeating_command();
    let name = record.name()?;
    let mut section = format!("\n### {title}\n\n```sh\n{command}\n```\n\n");
    if let Some(DataSummary { rows, classes, .. }) = &record.source {
        section += &format!("The source has {rows} images of {classes} classes.\n\n");
    }
    if record.is_partial() {
        section += &format!("These of its calls have not been made: `{}`.\n\n", record.missing_calls.join("`, `"));
    }
    section += &record.table();
    if record.gains.is_empty() {
        section += &claims::tables(record);
    } else {
        section += &format!("\n![The gains of the table above]({IMAGES_FROM_PAGE}/{name}.svg)\n");
    }
    // Captions open with the paper's numbers, so their order is the paper's.
    let mut figures = Vec::from_iter(&record.figures);
    figures.sort_by_key(|figure| &figure.caption);
    for figure in figures {
        let caption = &figure.caption;
        section += &format!("\n![{caption}]({IMAGES_FROM_PAGE}/{})\n\n*{caption}*\n", image_name(&name, figure));
    }
    Ok(section)
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is not from a transfer experiment of this version", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_agrees_with_the_records() {
        let project = Project::locate();
        let page = project.path(PAGE);
        let records = project.path(RECORDS);
        assert!(
            regenerated(&page, &records).unwrap() == fs::read_to_string(&page).unwrap(),
            "run `cargo xtask results`"
        );
    }

    #[test]
    fn a_profile_of_the_paper_comes_before_its_variants_and_the_other_profiles() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["b-paper.json", "b-paper-sgd.json", "a-cpu.json"].map(|name| folder.path().join(name));
        for file in &files {
            fs::write(file, "").unwrap();
        }
        assert_eq!(record_files(folder.path()).unwrap(), files);
    }
}
