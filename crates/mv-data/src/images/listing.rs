//! The rows of a source or a set, apart from their pixels.

use mv_linalg::Labels;

/// For each row, the entry of the backing store that it shows, its class and its id.
#[derive(Debug)]
pub(super) struct Listing {
    pub entries: Vec<usize>,
    pub labels: Labels,
    pub ids: Vec<String>,
}

impl Listing {
    /// One row for each entry, in order, with its number as its id.
    pub fn numbered(labels: Labels) -> Self {
        let entries: Vec<usize> = (0..labels.len()).collect();
        Self { ids: entries.iter().map(usize::to_string).collect(), entries, labels }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            entries: rows.iter().map(|&row| self.entries[row]).collect(),
            labels: self.labels.select(rows),
            ids: rows.iter().map(|&row| self.ids[row].clone()).collect(),
        }
    }
}
