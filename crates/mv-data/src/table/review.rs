//! Signs that a table which reads without error is not what its owner meant.

use std::collections::{HashMap, HashSet};

use mv_linalg::{Embeddings, Labels};

use super::columns::Columns;
use super::header::Header;
use crate::text::{is_missing, quoted};

/// With fewer rows, or smaller classes, the patterns below arise by chance.
const MIN_ROWS: usize = 10;
const MIN_CLASS_SIZE: usize = 5;

pub(super) fn warnings(embeddings: &Embeddings, header: &Header<'_>, columns: &Columns) -> Vec<String> {
    let mut warnings = Vec::new();
    let rows = embeddings.rows();
    for (feature, &column) in columns.features.iter().enumerate() {
        let counts = |row| embeddings.row(row)[feature] == embeddings.row(0)[feature] + row as f64;
        let sign = if rows >= MIN_ROWS && (0..rows).all(counts) {
            "counts the rows"
        } else if ["index", "level_0", "level_1"].contains(&header.names[column].as_str()) {
            "has the name that pandas gives an index"
        } else {
            continue;
        };
        let (name, number) = (header.describe(column), column + 1);
        warnings.push(format!("{name} {sign} but is read as a feature; consider --id-column {number}"));
    }
    let mut seen = HashSet::new();
    if let Some(id) = embeddings.ids().and_then(|ids| ids.iter().find(|&id| !seen.insert(id))) {
        warnings.push(format!("several rows have the id {}; choose other ids with --id-column", quoted(id)));
    }
    if let Some(labels) = embeddings.labels() {
        review_labels(labels, header.record.is_some(), &mut warnings);
    }
    warnings
}

fn review_labels(labels: &Labels, has_header: bool, warnings: &mut Vec<String>) {
    let (rows, names) = (labels.len(), labels.class_names());
    if let Some(name) = names.iter().find(|name| is_missing(name)) {
        warnings.push(format!("the label {} is read as a class; remove its rows if it means unknown", quoted(name)));
    }
    let mut by_lower_case = HashMap::new();
    if let Some((first, second)) = names
        .iter()
        .filter(|name| name.len() > 1)
        .find_map(|name| Some((by_lower_case.insert(name.to_lowercase(), name)?, name)))
    {
        warnings.push(format!("the labels {} and {} are read as different classes", quoted(first), quoted(second)));
    }
    if rows < MIN_CLASS_SIZE * names.len() {
        return;
    }
    let classes = labels.indices();
    for (row, end, suspect) in [(0, "first", "a header"), (rows - 1, "last", "a total")] {
        if (row > 0 || !has_header) && classes.iter().filter(|&&class| class == classes[row]).count() == 1 {
            let name = quoted(labels.name_of(row));
            warnings.push(format!("only the {end} row has the label {name}; remove that row if it is {suspect}"));
        }
    }
}
