//! From a file of pairs to the rows and folds of a protocol.

use std::path::Path;

use anyhow::{Context as _, Result};
use mv_data::{JoinedPairs, PairList};
use mv_eval::PairSet;
use mv_linalg::Embeddings;

use crate::args::Context;

/// The number of folds where no file gives any.
pub const FOLDS: usize = 10;

pub fn read(path: &Path, context: &Context) -> Result<PairList> {
    let list = mv_data::read_pairs(path)?;
    list.warnings().iter().for_each(|warning| context.progress.warn(warning));
    Ok(list)
}

/// Finds each pair's rows among `ids`, and warns of the pairs that are skipped.
pub fn join(list: &PairList, ids: &[String], skip_missing: bool, context: &Context) -> Result<JoinedPairs> {
    let joined = list.join(ids, skip_missing)?;
    if joined.skipped > 0 {
        context.progress.warn(&format!(
            "skipped {} of the {} pairs, whose ids are missing",
            joined.skipped,
            list.len()
        ));
    }
    Ok(joined)
}

/// The pairs in the file's folds. If it has none, they are dealt into ten that may share classes.
pub fn pair_set(list: &PairList, ids: &[String], skip_missing: bool, context: &Context) -> Result<PairSet> {
    in_folds(join(list, ids, skip_missing, context)?, context)
}

/// As [`pair_set`], for fitting inside the protocol: a file without folds is split so that they share no class.
pub fn disjoint_pair_set(list: &PairList, data: &Embeddings, skip_missing: bool, context: &Context) -> Result<PairSet> {
    let joined = join(list, data.ids().unwrap_or_default(), skip_missing, context)?;
    let has_folds = joined.folds.is_some();
    let pairs = in_folds(joined, context)?;
    Ok(if has_folds { pairs } else { pairs.split_by_classes(data, FOLDS)? })
}

/// Names the pair file in an error of [`pair_set`], unless the error does so itself.
pub fn naming(path: &Path) -> impl Fn(anyhow::Error) -> anyhow::Error {
    move |error| if error.is::<mv_data::Error>() { error } else { error.context(path.display().to_string()) }
}

fn in_folds(joined: JoinedPairs, context: &Context) -> Result<PairSet> {
    let same = joined.same.context("the file does not say which pairs are the same; add a third column of 1 and 0")?;
    Ok(match joined.folds {
        Some(folds) => PairSet::new(joined.rows, same, folds)?,
        None => PairSet::dealt(joined.rows, same, FOLDS, context.seed)?,
    })
}
