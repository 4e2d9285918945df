//! What an enrolment did.

use multiverse::{EnrolledItem, Held, Holder, ItemOutcome};
use serde::Serialize;
use utoipa::ToSchema;

use super::Counts;
use crate::problem::described;

/// What an enrolment did, and the gallery's size afterwards.
#[derive(Serialize, ToSchema)]
pub(crate) struct Enrolled {
    /// The number of new samples.
    added: usize,
    /// The number of samples that were there already.
    skipped: usize,
    #[serde(flatten)]
    counts: Counts,
    /// Every image or vector that was sent, in order.
    items: Vec<Item>,
    /// What to look into, such as a class that may be another under a second name.
    warnings: Vec<String>,
}

/// One image or vector of an enrolment.
#[derive(Serialize, ToSchema)]
struct Item {
    /// Unless it failed, its id in the gallery, which has `~2` or the like at its end if its own was taken.
    id: String,
    outcome: Outcome,
    /// The class that has it now, or null for a stranger or a failure. For one that was skipped, this may be another
    /// class than was asked for.
    label: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// What became of one item.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Added,
    Skipped,
    Failed,
}

impl Enrolled {
    pub fn new(enrolled: multiverse::Enrolled, warnings: Vec<String>) -> Self {
        let multiverse::Enrolled { added, skipped, counts, items, .. } = enrolled;
        Self { added, skipped, counts: counts.into(), items: items.into_iter().map(Item::from).collect(), warnings }
    }
}

impl From<EnrolledItem> for Item {
    fn from(EnrolledItem { id, label, outcome, .. }: EnrolledItem) -> Self {
        let failed = Self { id, outcome: Outcome::Failed, label: None, error: None };
        match outcome {
            ItemOutcome::Added(id) => {
                Self { id, outcome: Outcome::Added, label: (!label.is_empty()).then_some(label), error: None }
            }
            ItemOutcome::Skipped(Held { id, holder }) => {
                let label = if let Holder::Class(class) = holder { Some(class) } else { None };
                Self { id, outcome: Outcome::Skipped, label, error: None }
            }
            ItemOutcome::Failed(failure) => Self { error: Some(described(&failure)), ..failed },
            _ => failed,
        }
    }
}
