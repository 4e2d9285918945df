//! The answers to questions. Those of `identify` and `same` are the JSON of the commands.

use multiverse::{Embeddings, FoundFace, Poor, ThresholdSource};
use serde::Serialize;
use utoipa::ToSchema;

/// The gallery's answers to some queries.
#[derive(Serialize, ToSchema)]
pub(crate) struct Identified {
    /// What a score must exceed. Without one, nobody is named.
    threshold: Option<f64>,
    /// Where the threshold comes from: `enrolled`, `strangers`, `pairs` or `given`.
    #[schema(value_type = Option<String>)]
    threshold_source: Option<ThresholdSource>,
    /// The share of strangers who are expected to be named, at most. It is more than was asked for if the gallery is
    /// too small, and 1 if it is not known.
    promised_false_matches: f64,
    /// The answer for each query, in their order.
    queries: Vec<Identity>,
}

/// The answer for one query.
#[derive(Serialize, ToSchema)]
struct Identity {
    /// The query's id. Several faces of one photo are `ID#1`, `ID#2` and so on, from the left.
    query: String,
    /// The class that the query is named as, or null if it is unknown.
    label: Option<String>,
    /// The score of the best candidate, unless the query failed.
    score: Option<f64>,
    /// The likeliest classes, best first, whether or not they pass the threshold.
    candidates: Vec<Candidate>,
    #[serde(flatten)]
    face: Face,
    /// Why the query has no candidates, if it could not be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// A class that a query may be of.
#[derive(Serialize, ToSchema)]
struct Candidate {
    label: String,
    /// Higher means more alike.
    score: f64,
}

/// Where a face was found. These keys are there only if faces are looked for.
#[derive(Serialize, ToSchema)]
struct Face {
    /// The left, top, width and height of the face, in pixels of the photo as a viewer shows it.
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    bounds: Option<[u32; 4]>,
    /// How sure the detector is that it is a face, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    detector_score: Option<f32>,
    /// The degrees by which the photo is turned clockwise to set the face upright.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u16>,
    /// Why the face cannot be recognised, if it cannot: `small`, `dark`, `faint` or `blurred`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    poor: Option<Option<Poor>>,
}

/// Whether two samples show the same thing.
#[derive(Serialize, ToSchema)]
pub(crate) struct PairAnswer {
    /// The kind of scorer.
    scorer: String,
    /// Higher means more alike.
    score: f64,
    /// The probability that they are the same, at even odds beforehand. Only a calibrated scorer has this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    probability: Option<Option<f64>>,
    /// Yes or no, or null if the scorer is unsure. A scorer without a threshold lacks this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<bool>)]
    same: Option<Option<bool>>,
    /// Whether either sample is unlike what the scorer was calibrated on, or null if that is not known.
    unfamiliar: Option<bool>,
    /// Why a face cannot be recognised, if one cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    poor: Option<Poor>,
    /// Where the threshold comes from, if not from a calibration.
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold_source: Option<&'static str>,
}

/// The embeddings of some images.
#[derive(Serialize, ToSchema)]
pub(crate) struct Embedded {
    /// The number of embeddings.
    rows: usize,
    /// The length of each.
    dimensions: usize,
    embeddings: Vec<Embedding>,
}

/// The embedding of an image, or of one of its faces.
#[derive(Serialize, ToSchema)]
struct Embedding {
    id: String,
    vector: Vec<f32>,
    #[serde(flatten)]
    face: Face,
}

impl From<multiverse::Identified> for Identified {
    fn from(found: multiverse::Identified) -> Self {
        Self {
            threshold: found.threshold,
            threshold_source: found.threshold_source,
            promised_false_matches: found.promised_false_matches,
            queries: found.queries.into_iter().map(Identity::from).collect(),
        }
    }
}

impl From<multiverse::Identity> for Identity {
    fn from(identity: multiverse::Identity) -> Self {
        let candidate = |candidate: multiverse::Candidate| Candidate { label: candidate.label, score: candidate.score };
        Self {
            query: identity.query,
            label: identity.label,
            score: identity.score,
            candidates: identity.candidates.into_iter().map(candidate).collect(),
            face: identity.face.into(),
            error: identity.error.map(|failure| failure.to_string()),
        }
    }
}

impl From<Option<FoundFace>> for Face {
    fn from(face: Option<FoundFace>) -> Self {
        Self {
            bounds: face.map(|face| face.bounds),
            detector_score: face.map(|face| face.detector_score),
            turn: face.map(|face| face.turn),
            poor: face.map(|face| face.poor),
        }
    }
}

impl From<multiverse::Answer> for PairAnswer {
    fn from(answer: multiverse::Answer) -> Self {
        let multiverse::Judgement { is_calibrated, probability, same, unfamiliar, poor, .. } = answer.judgement;
        Self {
            scorer: answer.scorer.to_string(),
            score: answer.score,
            probability: is_calibrated.then_some(probability),
            same: (is_calibrated || same.is_some() || poor.is_some()).then_some(same),
            unfamiliar,
            poor,
            threshold_source: answer.threshold_source,
        }
    }
}

impl From<Embeddings> for Embedded {
    fn from(rows: Embeddings) -> Self {
        let embedding = |(row, id): (usize, &String)| Embedding {
            id: id.clone(),
            vector: rows.row(row).iter().map(|&value| value as f32).collect(),
            face: rows.face(row).into(),
        };
        let embeddings = rows.ids().unwrap_or_default().iter().enumerate().map(embedding).collect();
        Self { rows: rows.rows(), dimensions: rows.dimensions(), embeddings }
    }
}
