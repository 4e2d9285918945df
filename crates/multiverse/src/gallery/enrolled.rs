//! What an enrolment did.

use std::fmt;

use mv_gallery::{Counts, Held};
use mv_report::text::facts;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::items::Failure;

/// What an enrolment did. Strangers count among its items.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Enrolled {
    /// The number of new samples.
    pub added: usize,
    /// The number of samples that were there already.
    pub skipped: usize,
    /// The gallery's size now.
    pub counts: Counts,
    /// Every image or vector that was given, in order, with the strangers last.
    pub items: Vec<EnrolledItem>,
    /// Pairs of classes that may be one, since they are far more alike than any others.
    pub twin_classes: Vec<[String; 2]>,
}

/// One image or vector of an enrolment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnrolledItem {
    /// The id that it came with.
    pub id: String,
    /// The class that it came with, which is empty for a stranger without a name.
    pub label: String,
    /// What became of the item.
    pub outcome: ItemOutcome,
}

/// What became of one item of an enrolment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemOutcome {
    /// It was added, with this id. That has `~2`, `~3` and so on at its end if its own was taken.
    Added(String),
    /// It was there already.
    Skipped(Held),
    /// It could not be used.
    Failed(Failure),
    /// It could not be used, and the data said to skip such images.
    LeftOut,
}

impl Enrolled {
    /// The items that could not be used, each with the reason.
    pub fn failures(&self) -> impl Iterator<Item = (&EnrolledItem, &Failure)> {
        self.items.iter().filter_map(|item| match &item.outcome {
            ItemOutcome::Failed(failure) => Some((item, failure)),
            ItemOutcome::Added(_) | ItemOutcome::Skipped(_) | ItemOutcome::LeftOut => None,
        })
    }
}

/// An enrolment serialises as its counts, with any `failed` items and `twin_classes`.
impl Serialize for Enrolled {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = json!(self.counts);
        all["added"] = self.added.into();
        all["skipped"] = self.skipped.into();
        if self.failures().next().is_some() {
            let failed = |(item, failure): (&EnrolledItem, &Failure)| match failure {
                Failure::Poor(poor) => json!({ "id": item.id, "error": failure, "poor": poor }),
                _ => json!({ "id": item.id, "error": failure }),
            };
            all["failed"] = self.failures().map(failed).collect();
        }
        if !self.twin_classes.is_empty() {
            all["twin_classes"] = self.twin_classes.iter().map(|labels| json!({ "labels": labels })).collect();
        }
        all.serialize(serializer)
    }
}

impl fmt::Display for Enrolled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { rows, classes, strangers } = self.counts;
        let mut lines = vec![("Added", self.added), ("There already", self.skipped)];
        if let failed @ 1.. = self.failures().count() {
            lines.push(("Not usable", failed));
        }
        lines.extend([("Samples now", rows), ("Classes now", classes)]);
        if strangers > 0 {
            lines.push(("Samples of strangers", strangers));
        }
        formatter.write_str(&facts(&Vec::from_iter(lines.into_iter().map(|(name, count)| (name, count.to_string())))))
    }
}
