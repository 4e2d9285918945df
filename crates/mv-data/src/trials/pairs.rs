//! A list of pairs of ids, whatever form its file had.

use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};

use super::sheet::Sheet;
use super::{lfw, plain};
use crate::text::read_text;
use crate::{Error, Result};

/// Pairs of ids in the order of their file. [`PairList::join`] finds their rows in a data set.
#[derive(Debug, Clone)]
pub struct PairList {
    pub(super) path: PathBuf,
    /// Every id, end to end: lists run to millions of lines.
    text: String,
    /// Where each id starts, and where the last ends.
    bounds: Vec<usize>,
    pub(super) same: Option<Vec<bool>>,
    pub(super) folds: Option<Vec<usize>>,
    pub(super) warnings: Vec<String>,
}

/// Reads LFW's pair files, Kaldi or VoxCeleb trials, or lines of `id1,id2[,same]`. The content decides which.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("pairs.txt");
/// std::fs::write(&path, "1\nAda 1 2\nAda 1 Bob 1\n")?;
///
/// let ids = ["Bob/Bob_0001.jpg", "Ada/Ada_0001.jpg", "Ada/Ada_0002.jpg"].map(String::from);
/// let pairs = mv_data::read_pairs(&path)?.join(&ids, false)?;
/// assert_eq!(pairs.rows, [(1, 2), (1, 0)]);
/// assert_eq!(pairs.same, Some(vec![true, false]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_pairs(path: &Path) -> Result<PairList> {
    let text = read_text(path)?;
    let sheet = Sheet::split(
        path,
        &text,
        |header| lfw::is_header(header) || plain::is_header(header),
        |record, separator| plain::weight(record, separator).max(2 * usize::from(lfw::is_pair(record))),
    )?;
    let header = plain::header(&sheet);
    let pairs =
        if header.is_none() && lfw::describes(&sheet) { lfw::read(&sheet) } else { plain::read(&sheet, header) }?;
    if pairs.is_empty() {
        return Err(Error::unusable(path, "it has no pairs", plain::FORMS));
    }
    Ok(pairs)
}

impl PairList {
    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.bounds.len() / 2
    }

    /// Whether there are no pairs, which [`read_pairs`] refuses.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The two ids as the file has them; LFW's `Name 1` is `Name_0001`.
    ///
    /// # Panics
    ///
    /// If `position` is not below [`len`](Self::len).
    pub fn ids_of(&self, position: usize) -> (&str, &str) {
        let id = |index: usize| &self.text[self.bounds[index]..self.bounds[index + 1]];
        (id(2 * position), id(2 * position + 1))
    }

    /// What the user should check, each a sentence that names the file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), text: String::new(), bounds: vec![0], same: None, folds: None, warnings: Vec::new() }
    }

    /// Two calls make a pair.
    pub(super) fn push_id(&mut self, id: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{id}");
        self.bounds.push(self.text.len());
    }

    pub(super) fn warn(&mut self, warning: impl Display) {
        self.warnings.push(format!("{}: {warning}", self.path.display()));
    }
}
