//! `cargo xtask results`: keeps the records of experiments, and writes the part of a page that follows from them.

mod claims;
mod places;
mod record;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use self::places::{END, PAGE, RECORDS, START};
use self::record::Record;
use crate::console;
use crate::project::{Project, prepare_folder};
use crate::reproduce::{JSON_FILE, Results};

#[derive(clap::Args)]
pub struct Arguments {
    /// Results folders of `reproduce` to record first. Each replaces any record of its experiment and profile
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    let results = arguments.folders.iter().map(|folder| read::<Results>(&folder.join(JSON_FILE)));
    for record in results.collect::<Result<Vec<_>>>()?.into_iter().map(Record::from) {
        prepare_folder(&project.path(RECORDS))?;
        let text = serde_json::to_string_pretty(&record)? + "\n";
        let file = project.path(RECORDS).join(record.file_name()?);
        ensure!(
            !read::<Record>(&file).is_ok_and(|old| old.runs.len() > record.runs.len()),
            "{} has more runs than these results; repeat the experiment without --only, or delete that record",
            file.display()
        );
        mv_core::write_atomically(file, text.as_bytes())?;
    }
    let page = project.path(PAGE);
    mv_core::write_atomically(&page, regenerated(&page, &project.path(RECORDS))?.as_bytes())?;
    console::result(format!("Wrote {}", page.display()))
}

fn regenerated(page: &Path, records: &Path) -> Result<String> {
    let text = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let parts = text.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.with_context(|| format!("{} needs these two lines:\n{START}{END}", page.display()))?;
    let entries = records.exists().then(|| fs::read_dir(records)).transpose();
    let entries = entries.with_context(|| format!("cannot list {}", records.display()))?.into_iter().flatten();
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    let section = |file: &PathBuf| {
        let record: Record = read(file)?;
        let Record { title, command, .. } = &record;
        Ok(format!("\n### {title}\n\n```sh\n{command}\n```\n\n{}{}", record.table(), claims::tables(&record)))
    };
    Ok(format!("{before}{START}{}\n{END}{after}", files.iter().map(section).collect::<Result<String>>()?))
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
        let (page, records) = (project.path(PAGE), project.path(RECORDS));
        assert!(
            regenerated(&page, &records).unwrap() == fs::read_to_string(&page).unwrap(),
            "run `cargo xtask results`"
        );
    }
}
