//! Labels from text, and from a file of their own.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use mv_linalg::{Embeddings, Labels};

use crate::file::has_extension;
use crate::table::is_reserved_name;
use crate::text::{Record, Records, Separator, listed, normalized, quoted, read_text};
use crate::{Error, Result, arrays};

/// Where every label is a whole number, `1`, `1.0` and NumPy's `1.000e+00` are one class. `01` stays as it is.
pub(crate) fn labels_from_text(cells: &[impl AsRef<str>]) -> Labels {
    let labels = Labels::from_names(cells);
    let respell = |name: &String| {
        let value = name.replace(',', ".").parse::<f64>().ok().filter(|value| value.fract() == 0.0)?;
        Some(if name.contains(['.', ',']) { (value + 0.0).to_string() } else { name.clone() })
    };
    let names = labels.class_names().iter().map(respell).collect::<Option<Vec<_>>>();
    let names = names.unwrap_or_else(|| labels.class_names().iter().map(|name| normalized(name)).collect());
    if names == labels.class_names() {
        return labels;
    }
    Labels::from_names(labels.indices().iter().map(|&class| &names[class as usize]))
}

/// Gives the `embeddings` read from `data` the labels in `file`.
pub(crate) fn attach(file: &Path, data: &Path, mut embeddings: Embeddings) -> Result<Embeddings> {
    let rows = embeddings.rows();
    let (mut ids, mut labels) =
        if has_extension(file, &["npy"]) { (None, arrays::read_labels(file)?) } else { read_lines(file, rows)? };
    if let Some((own, ids)) = embeddings.ids().zip(ids.as_ref()) {
        labels = join(file, own, ids, &labels)?;
    }
    // A row without an id goes by its number, so lines that list every number name the rows, in whatever order.
    let names_rows = |ids: &mut Vec<String>| {
        let numbers: HashSet<usize> = ids
            .iter()
            .filter_map(|id| id.parse().ok().filter(|row: &usize| *row < rows && row.to_string() == *id))
            .collect();
        embeddings.ids().is_none() && numbers.len() == rows && ids.len() == rows
    };
    if let Some(ids) = ids.take_if(names_rows) {
        labels = join(file, &Vec::from_iter((0..rows).map(|row| row.to_string())), &ids, &labels)?;
    }
    if labels.len() != rows {
        let problem = format!("it has {} labels, but {} has {rows} rows", labels.len(), data.display());
        return Err(Error::unusable(file, problem, "give one label for each row, in the same order"));
    }
    let invalid = |cause| Error::Invalid { path: file.into(), cause };
    if let Some(ids) = ids.filter(|_| embeddings.ids().is_none()) {
        embeddings = embeddings.with_ids(ids).map_err(invalid)?;
    }
    embeddings.with_labels(labels_from_text(&labels)).map_err(invalid)
}

/// The ids, if the lines have them, and the labels.
fn read_lines(file: &Path, rows: usize) -> Result<(Option<Vec<String>>, Vec<String>)> {
    let text = read_text(file)?;
    let split = |separator| {
        let mut records = Vec::from_iter(Records::new(&text, separator));
        // Where the count is already right, `#1` and `y` are labels.
        if records.len() != rows {
            records.retain(|record| !record.has_comment_mark());
        }
        let is_header =
            |record: &Record<'_>| record.cells.iter().any(|cell| is_reserved_name(cell) || cell == "labels");
        if records.len() != rows && records.first().is_some_and(is_header) {
            records.remove(0);
        }
        records
    };
    for separator in [Separator::Tab, Separator::Semicolon, Separator::Comma, Separator::Spaces] {
        let records = split(separator);
        let is_pair = |record: &Record<'_>| record.cells.len() > 1;
        let distinct = HashSet::<&str>::from_iter(records.iter().map(|record| record.cell(0))).len();
        // Labels such as `Iris setosa` repeat their first word, and ids do not, but for a slip.
        if 10 * distinct.min(records.iter().filter(|record| is_pair(record)).count()) <= 9 * records.len() {
            continue;
        }
        let mut seen = HashSet::new();
        for record in &records {
            let fault = match record.cells.len() {
                1 => "has no label",
                3.. if separator != Separator::Spaces => "has more than an id and a label",
                _ if !seen.insert(record.cell(0)) => "repeats an id",
                _ => continue,
            };
            let problem = format!("line {}, starting {}, {fault}", record.line, quoted(record.cell(0)));
            return Err(Error::unusable(file, problem, "give `id label` on every line, or only labels"));
        }
        let ids = records.iter().map(|record| record.cell(0).to_owned()).collect();
        return Ok((Some(ids), records.iter().map(|record| record.cells[1..].join(" ")).collect()));
    }
    Ok((None, split(Separator::Tab).iter().map(|record| record.cells.join("\t")).collect()))
}

fn join(file: &Path, own: &[String], ids: &[String], labels: &[String]) -> Result<Vec<String>> {
    let by_id: HashMap<_, _> = ids.iter().zip(labels).collect();
    own.iter().map(|id| by_id.get(id).map(|&label| label.clone())).collect::<Option<_>>().ok_or_else(|| {
        let missing = listed(own.iter().filter(|id| !by_id.contains_key(id)).map(|id| quoted(id)));
        Error::unusable(file, format!("it has no label for the ids {missing}"), "add a line for each")
    })
}
