//! Columns that number the samples under another name than `id`.

use std::collections::HashSet;

use mv_linalg::Embeddings;

/// Such as `sample_id`, `ID_no`, `PassengerId` or `Sample ID`, but not `grid` or `idle`.
pub(super) fn is_named_like_an_id(name: &str) -> bool {
    let (mut words, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            words.push(' ');
        }
        words.push(if letter.is_alphabetic() { letter } else { ' ' });
        previous = letter;
    }
    words.split(' ').any(|word| ["id", "uid", "uuid", "identifier"].iter().any(|id| word.eq_ignore_ascii_case(id)))
}

pub(super) fn are_distinct(rows: &Embeddings, feature: usize) -> bool {
    let mut seen = HashSet::with_capacity(rows.rows());
    (0..rows.rows()).all(|row| seen.insert((rows.row(row)[feature] + 0.0).to_bits()))
}
