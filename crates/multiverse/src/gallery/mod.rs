//! Who is this? Galleries of known classes, groups among unknown ones, and labels that are wrong.

mod audit;
mod batch;
mod clustering;
mod enrol;
mod enrol_warnings;
mod enrolled;
mod groups;
mod identified;
mod identify;
mod items;
mod listing;
mod lone_folder;
mod manage;
mod open;
mod pair;
mod paths;
mod picture;
mod shared_photos;
mod threshold;
mod whose_face;

pub use audit::Audit;
pub use clustering::{Assignment, Clustered, Clustering};
pub use enrol::{Enrol, Enrolment};
pub use enrolled::{Enrolled, EnrolledItem, ItemOutcome};
pub use identified::{Identified, Identity};
pub(crate) use identify::Searched;
pub use identify::{Identify, Question};
pub(crate) use items::BadImages;
pub use items::Failure;
pub use listing::{Listing, RuleSummary};
pub use open::{Gallery, GalleryOptions};
pub use pair::PairQuestion;
pub use threshold::ThresholdSource;
pub use whose_face::ListedFace;

use mv_metric::SavedScorer;

use crate::{Conflict, FaceModels, Result};

/// The threshold that a scorer has for a pair: its own, or one that is published for its model.
fn pair_threshold(scorer: &SavedScorer, models: &FaceModels) -> Option<f64> {
    if let Some(calibration) = scorer.calibration {
        return Some(calibration.threshold());
    }
    let pipeline = scorer.pipeline.as_ref().filter(|_| scorer.scorer.is_plain_cosine())?;
    Some(models.threshold_for(pipeline)?.cosine)
}

/// A name as it is typed, without the spaces around it.
fn class_name<'a>(name: &'a str, setting: &'static str) -> Result<&'a str> {
    let name = name.trim();
    if !(1..=1024).contains(&name.len()) || !mv_data::unlabelled_names(&[name.into()]).is_empty() {
        let requirement = "a name of 1 to 1,024 bytes, and no word for a missing one, such as unknown";
        return Err(Conflict::OutOfRange(requirement).of(setting));
    }
    Ok(name)
}
