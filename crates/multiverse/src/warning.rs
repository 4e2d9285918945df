//! What may make a workflow's result less trustworthy.

use std::path::PathBuf;

use mv_core::{Observer, Setting};
use mv_metric::ScorerKind;

/// A warning of a workflow itself. The crates below it have their own, which reach the observer in the same way.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Warning {
    #[error(
        "{count} of the {rows} lay outside the hyperbolic domain and were moved to its edge; \
         a flat or elliptic metric has no such limit"
    )]
    OutsideDomain { count: usize, rows: &'static str },
    #[error("{data} was embedded by another model than {other} is for, so the scores mean nothing")]
    OtherModel { data: String, other: String },
    #[error("{data} has another crop or mirroring than {other}, so the answers may be off")]
    OtherView { data: String, other: String },
    #[error("{data}: columns are named only in text tables")]
    ColumnsOfArrays { data: String },
    #[error("{cohort} shares {classes} class(es) with the data; a cohort should not")]
    CohortSharesClasses { cohort: String, classes: usize },
    #[error("skipped {skipped} of the {pairs} pairs, whose ids are missing")]
    SkippedPairs { skipped: usize, pairs: usize },
    #[error("{file}: skipped {skipped} missing id(s)")]
    SkippedEnrolment { file: PathBuf, skipped: usize },
    #[error("{count} answer(s) in {pairs} contradict the labels of {data}")]
    ContraryAnswers { count: usize, pairs: PathBuf, data: String },
    #[error("{count} ids have other labels in {data} than in {other}; are they the same items?")]
    OtherLabels { count: usize, data: String, other: String },
    #[error("{missing} of the {ids} ids name no image of {images}")]
    MissingPictures { missing: usize, ids: usize, images: String },

    #[error("the scorer's calibration does not apply to normalised scores, so there is no probability or decision")]
    UncalibratedNormalisation,
    #[error("the scorer's calibration does not apply to set scores, so there is no probability or decision")]
    UncalibratedSets,
    #[error("only cosine is tried: the others take {least} classes of two samples or more, and there are {found}")]
    OnlyCosine { found: usize, least: usize },
    #[error("{scorer} is left out: {cause}")]
    ScorerLeftOut { scorer: ScorerKind, cause: String },
    #[error("too few samples are left to calibrate {scorer}, so cosine is saved; give more")]
    WinnerUncalibrated { scorer: ScorerKind },
    #[error(
        "{seen} of the {classes} class names are also ones that {model} was trained on; what was seen in training \
         overstates the accuracy, and misplaces the threshold, for unseen classes"
    )]
    TrainedOnClasses { seen: usize, classes: usize, model: PathBuf },

    #[error("the pairs name too few classes ({classes}), so {}", if *has_intervals { "the intervals may be too narrow" } else { "there are no intervals" })]
    FewClasses { classes: usize, has_intervals: bool },
    #[error(
        "{scorer} overfits its training pairs, so their threshold does not carry over and the accuracy is far below \
         one minus the EER; give more rows, or keep fewer dimensions"
    )]
    Overfitted { scorer: String },
    #[error("same pairs score lower than the others; if the scores are distances, negate them")]
    InvertedScores,
    #[error(
        "if the scorer was fitted on these rows, the accuracy is too high; give test rows, or fit one in each fold"
    )]
    MaybeFittedOnTestRows,
    #[error("no class varies in some directions, so the largest Fisher ratios mean nothing; give more rows")]
    UnboundedFisherRatios,

    #[error(
        "{shared} of the target's {all} {what} are also in the source; what was seen in training overstates the \
         accuracy on unseen classes"
    )]
    TargetInSource { shared: usize, all: usize, what: &'static str },
    #[error("too few samples are held out for Joint Bayesian, so it is fitted on the training set")]
    FewHeldOut,
    #[error("the run in {folder} is damaged and is done again: {cause}")]
    DamagedRun { folder: PathBuf, cause: String },
    #[error("{checkpoint} is no longer needed, but cannot be removed: {cause}")]
    CheckpointStays { checkpoint: PathBuf, cause: String },
}

impl mv_core::Warning for Warning {
    fn settings(&self) -> Vec<Setting> {
        let names: &[_] = match self {
            Self::ColumnsOfArrays { .. } => &["label_column", "id_column", "ignore_columns"],
            Self::Overfitted { .. } => &["pca"],
            Self::MaybeFittedOnTestRows => &["fit"],
            _ => &[],
        };
        names.iter().copied().map(Setting::named).collect()
    }
}

pub(crate) fn warn_outside_domain(count: usize, rows: &'static str, observer: &dyn Observer) {
    if count > 0 {
        observer.warn(Warning::OutsideDomain { count, rows });
    }
}
