//! Judging each epoch by retrieval among classes that are kept out of training, and keeping the best.

mod classes;
mod judged;

use mv_core::{Muted, Observer};
use mv_linalg::Embeddings;
use mv_metric::Cosine;
use serde::{Deserialize, Serialize};

pub(crate) use self::classes::{ClassSplit, LEAST_CLASSES};
pub(crate) use self::judged::{Judge, Judged};
use crate::Result;

/// How well each sample finds its classmates among the others, by cosine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Found {
    /// The share whose nearest is of their class.
    pub recall_at_1: f64,
    /// The mean average precision.
    pub map: f64,
}

/// What the epochs were judged on, and which of them the model has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// Those that were kept out of training.
    pub classes: usize,
    /// Their samples that were searched for.
    pub queries: usize,
    /// The figures of the backbone as it came, or of the vectors as they are.
    pub untouched: Found,
    /// From 1, and 0 if the untouched was better than every epoch.
    pub kept_epoch: usize,
}

impl Found {
    /// With the number of queries. `None` if no row has a classmate to find.
    pub(crate) fn among(rows: &Embeddings, observer: &dyn Observer) -> Result<Option<(Self, usize)>> {
        let outcome = mv_eval::retrieval(&Cosine::default(), rows, &[1], &Muted(observer));
        observer.check()?;
        Ok(outcome.ok().map(|found| (Self { recall_at_1: found.recall_at[&1], map: found.map }, found.queries)))
    }

    /// What epochs are ranked by: the sum of both figures, as training can raise one at the cost of the other.
    pub fn merit(self) -> f32 {
        (self.recall_at_1 + self.map) as f32
    }
}
