//! What a gallery holds, and what may be wrong with it.

use multiverse::RuleSummary;
use multiverse::mv_report::{self, NearDuplicate, SuspectLabel, TwinClasses};
use serde::Serialize;
use utoipa::ToSchema;

use super::requests::Page;

/// The size of the gallery.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Counts {
    /// The number of enrolled samples.
    rows: usize,
    /// The number of enrolled classes.
    classes: usize,
    /// The number of samples that are kept as strangers.
    strangers: usize,
}

/// The gallery's size, how it decides, and what this server and this token can do.
#[derive(Serialize, ToSchema)]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub counts: Counts,
    /// It is null until a gallery of vectors has had its first enrolment.
    pub rule: Option<Rule>,
    /// Whether the server has a model.
    pub takes_images: bool,
    /// Whether it looks for faces in each image.
    pub finds_faces: bool,
    /// Whether it has a folder of the enrolled photos.
    pub shows_photos: bool,
    /// Whether this token may list and change what is enrolled.
    pub may_manage: bool,
    /// The most bytes of a request's body.
    pub max_body_bytes: usize,
}

/// How the gallery decides, and what it expects of that for the default share of false matches.
#[derive(Serialize, ToSchema)]
pub(crate) struct Rule {
    /// The kind of scorer.
    scorer: String,
    /// Whether a class's score is its own less half that of the best other class.
    rival: bool,
    /// Whether the gallery chose its scorer for itself.
    chosen: bool,
    /// What a score must exceed. Without one, nobody is named.
    threshold: Option<f64>,
    /// The share of strangers who are expected to be named, at most.
    promised_false_matches: f64,
    /// The share of the gallery's own held-out samples that get their name.
    expected_found: Option<f64>,
    /// The share of those samples whose best candidate is right.
    expected_rank_1: Option<f64>,
}

/// Some classes, in the order of their names.
#[derive(Serialize, ToSchema)]
pub(crate) struct ClassPage {
    members: Vec<Class>,
    /// The `after` of the following page, or null if this is the last.
    next: Option<String>,
}

/// An enrolled class.
#[derive(Serialize, ToSchema)]
struct Class {
    label: String,
    /// The number of its samples.
    rows: usize,
}

/// A class with some of its samples, in the order of their ids.
#[derive(Serialize, ToSchema)]
pub(crate) struct SamplePage {
    pub label: String,
    /// The number of all its samples.
    pub rows: usize,
    pub samples: Vec<Sample>,
    /// The `after` of the following page, or null if this is the last.
    pub next: Option<String>,
}

/// A sample that the gallery holds.
#[derive(Serialize, ToSchema)]
pub(crate) struct Sample {
    pub id: String,
    pub label: String,
}

/// Likely faults of the gallery, each kind with the most likely first.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Audited {
    suspects: Vec<Suspect>,
    /// About how many suspects have the right label, and merely look like another class, if that can be told.
    suspects_by_chance: Option<usize>,
    duplicates: Vec<Duplicate>,
    twin_classes: Vec<Twins>,
}

/// A sample that fits another class better than its own.
#[derive(Serialize, ToSchema)]
struct Suspect {
    id: String,
    label: String,
    /// The class that the sample fits best.
    suggested: String,
    /// The sample's score against the suggested class.
    score: f64,
    /// The sample's score against the rest of its given class.
    own_score: f64,
}

/// Two samples that are nearly the same.
#[derive(Serialize, ToSchema)]
struct Duplicate {
    ids: [String; 2],
    labels: [String; 2],
    score: f64,
}

/// Two classes that may be one.
#[derive(Serialize, ToSchema)]
struct Twins {
    labels: [String; 2],
    score: f64,
}

impl From<multiverse::Counts> for Counts {
    fn from(multiverse::Counts { rows, classes, strangers }: multiverse::Counts) -> Self {
        Self { rows, classes, strangers }
    }
}

impl From<RuleSummary> for Rule {
    fn from(rule: RuleSummary) -> Self {
        Self {
            scorer: rule.scorer.to_string(),
            rival: rule.rival,
            chosen: rule.chosen,
            threshold: rule.threshold,
            promised_false_matches: rule.promised_false_matches,
            expected_found: rule.expected_found,
            expected_rank_1: rule.expected_rank_1,
        }
    }
}

impl From<Page<(String, usize)>> for ClassPage {
    fn from(Page { entries, next }: Page<(String, usize)>) -> Self {
        Self { members: entries.into_iter().map(|(label, rows)| Class { label, rows }).collect(), next }
    }
}

impl From<mv_report::Audited> for Audited {
    fn from(audited: mv_report::Audited) -> Self {
        let suspect = |SuspectLabel { id, label, suggested, score, own_score, .. }| Suspect {
            id,
            label,
            suggested,
            score,
            own_score,
        };
        let duplicate = |NearDuplicate { ids, labels, score, .. }| Duplicate { ids, labels, score };
        let twins = |TwinClasses { labels, score, .. }| Twins { labels, score };
        Self {
            suspects: audited.suspects.into_iter().map(suspect).collect(),
            suspects_by_chance: audited.suspects_by_chance,
            duplicates: audited.duplicates.into_iter().map(duplicate).collect(),
            twin_classes: audited.twin_classes.into_iter().map(twins).collect(),
        }
    }
}
