//! Text tables. The first rows settle the layout and the role of each column; one pass then reads the values.

mod body;
mod columns;
mod header;
mod review;
mod sample;

use std::path::Path;

use self::columns::Columns;
use self::header::Header;
use self::sample::Sample;
use crate::text::{DecimalMark, listed, read_text};
use crate::{Error, Result, VectorOptions, Vectors};

pub(crate) use columns::{is_label_name, is_reserved_name};

pub(crate) fn read(path: &Path, options: &VectorOptions) -> Result<Vectors> {
    let text = read_text(path)?;
    let sample = Sample::take(&text).ok_or_else(|| {
        let problem = if text.trim().is_empty() { "it is empty" } else { "it has no rows of numbers" };
        Error::unusable(path, problem, "give a row for each sample, split by commas, semicolons, tabs or spaces")
    })?;
    let header = Header::find(path, &sample, options)?;
    let columns = Columns::assign(path, &sample, &header, options)?;
    let numbers = columns.features.iter().flat_map(|&column| header.values(&sample, column));
    let decimal_mark = DecimalMark::of(numbers, sample.separator);
    let body = body::read(path, &text, &sample, &header, &columns, decimal_mark)?;

    let mut vectors = Vectors::new(path, body.embeddings);
    let notes = &mut vectors.notes;
    notes.push(format!("columns are separated by {}", sample.separator.name()));
    notes.extend((decimal_mark == DecimalMark::Comma).then(|| "numbers have decimal commas".into()));
    notes.push(match &header.record {
        Some(record) => format!("the header is on line {}", record.line),
        None => "there is no header".into(),
    });
    notes.extend(columns.label.map(|column| format!("labels are in {}", header.describe(column))));
    if !columns.id.is_empty() {
        notes.push(format!("ids are in {}", listed(columns.id.iter().map(|&column| header.describe(column)))));
    }
    if !columns.ignored.is_empty() {
        notes.push(format!("ignored: {}", listed(columns.ignored.iter().map(|&column| header.describe(column)))));
    }
    if !body.skipped_lines.is_empty() {
        notes.push(format!("lines skipped as titles, comments or repeated headers: {}", listed(&body.skipped_lines)));
    }
    vectors.warnings = review::warnings(&vectors.embeddings, &header, &columns);
    vectors.feature_names = header.feature_names(&columns.features);
    Ok(vectors)
}
