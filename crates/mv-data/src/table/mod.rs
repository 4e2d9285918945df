//! Text tables. The first rows settle the layout and the role of each column; one pass then reads the values.

mod body;
mod columns;
mod header;
mod review;
mod sample;

use std::path::Path;

use mv_linalg::Embeddings;

use self::columns::Columns;
use self::header::Header;
use self::sample::Sample;
use crate::text::{DecimalMark, read_text};
use crate::wording::listed;
use crate::{Error, Result, VectorOptions, Warning};

pub(crate) struct Table {
    pub embeddings: Embeddings,
    pub feature_names: Option<Vec<String>>,
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
}

pub(crate) fn read(path: &Path, options: &VectorOptions) -> Result<Table> {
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

    let mut notes = vec![format!("columns are separated by {}", sample.separator.name())];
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
    let warnings = review::warnings(path, &body.embeddings, &header, &columns);
    Ok(Table { embeddings: body.embeddings, feature_names: header.feature_names(&columns.features), notes, warnings })
}
