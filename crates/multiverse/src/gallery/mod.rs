//! Who is this? Galleries of known classes, groups among unknown ones, and labels that are wrong.

mod audit;
mod clustering;
mod enrol;
mod identify;
mod intake;
mod manage;

pub use audit::Audit;
pub use clustering::{Assignment, Clustered, Clustering};
pub use enrol::{Enrol, Enrolled};
pub(crate) use identify::search;
pub use identify::{Identified, Identify, Identity};
pub use manage::{Gallery, Listing};

use mv_metric::SavedScorer;

use crate::{Conflict, FaceModels, Result};

/// The threshold that a scorer has for a pair: its own, or one that is published for its model.
fn pair_threshold(scorer: &SavedScorer, models: &FaceModels) -> Option<f64> {
    let published =
        scorer.pipeline.as_ref().filter(|_| !scorer.scorer.has_learned()).and_then(|it| models.threshold_for(it));
    scorer.calibration.map(|calibration| calibration.threshold()).or(published.map(|(threshold, _)| threshold))
}

/// A name as it is typed, without the spaces around it.
fn class_name<'a>(name: &'a str, setting: &'static str) -> Result<&'a str> {
    Some(name.trim())
        .filter(|name| (1..=1024).contains(&name.len()) && mv_data::unlabelled_names(&[(*name).into()]).is_empty())
        .ok_or_else(|| {
            Conflict::OutOfRange("a name of 1 to 1,024 bytes, and no word for a missing one, such as unknown")
                .of(setting)
        })
}
