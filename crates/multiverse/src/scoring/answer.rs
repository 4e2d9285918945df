//! The answer to "same or not?" for one pair.

use std::fmt;

use mv_core::{Observer, Poor};
use mv_linalg::Embeddings;
use mv_metric::{Calibration, SavedScorer, Scorer, ScorerKind};
use mv_report::text::{facts, figure, rate};
use serde::Serialize;

use super::judgement::Judgement;
use crate::data::is_blank;
use crate::faces::PublishedThreshold;
use crate::warning::warn_outside_domain;
use crate::{Error, Result};

/// What a [`Verifier`](crate::Verifier) says of two images. Only a calibrated scorer, or a published threshold, gives more than the
/// score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// What gave the score.
    pub scorer: ScorerKind,
    /// Higher means more alike.
    pub score: f64,
    /// The probability and the decision.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The least score that counts as the same.
    #[serde(skip)]
    pub threshold: Option<f64>,
    /// Where the threshold comes from, if not from a calibration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_source: Option<&'static str>,
    /// If the scorer can be unsure, the score below which it says no.
    #[serde(skip)]
    pub reject_below: Option<f64>,
    /// Which of the two images are unfamiliar.
    #[serde(skip)]
    pub unfamiliar_images: [bool; 2],
    /// Why the face of each image cannot be recognised, if it cannot.
    #[serde(skip)]
    pub poor_faces: [Option<Poor>; 2],
}

/// A scorer, and what turns its score for a pair into a decision.
pub(crate) struct PairJudge<'a> {
    pub scorer: &'a SavedScorer,
    pub calibration: Option<Calibration>,
    /// The threshold that a model's makers give for plain cosine.
    pub published: Option<PublishedThreshold>,
    pub keeps_poor: bool,
}

impl PairJudge<'_> {
    /// The answer for two rows.
    pub fn answer(&self, rows: &Embeddings, observer: &dyn Observer) -> Result<Answer> {
        let Self { scorer, calibration, published, keeps_poor } = *self;
        if let Some(row) = (0..rows.rows()).find(|&row| is_blank(rows.row(row), Some(scorer.scorer.kind()))) {
            return Err(Error::BlankEmbedding { image: rows.ids().map_or(row.to_string(), |ids| ids[row].clone()) });
        }
        let (prepared, moved) = scorer.prepare_for_search(rows)?;
        warn_outside_domain(moved, "images", observer);
        let score = scorer.score_pairs(&prepared, &prepared, &[(0, 1)])?[0];
        let unfamiliar = scorer.unfamiliar(rows)?.map(|rows| [rows[0], rows[1]]);
        let mut judgement = Judgement::new(calibration, Some(score), unfamiliar.map(|both| both.contains(&true)));
        let published_threshold = published.map(|published| published.cosine);
        judgement.same = judgement.same.or(published_threshold.map(|threshold| score >= threshold));
        let poor_faces = [0, 1].map(|row| rows.face(row)?.poor);
        judgement.poor = poor_faces[0].or(poor_faces[1]);
        if judgement.poor.is_some() && !keeps_poor {
            judgement.probability = None;
            judgement.same = None;
        }
        Ok(Answer {
            poor_faces,
            scorer: scorer.scorer.kind(),
            score,
            judgement,
            unfamiliar_images: unfamiliar.unwrap_or_default(),
            threshold: calibration.map(|calibration| calibration.threshold()).or(published_threshold),
            threshold_source: published.map(|published| published.source),
            reject_below: calibration.and_then(|calibration| calibration.reject_below()),
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Judgement { is_calibrated, probability, same, poor, .. } = self.judgement;
        let answer = match (same, probability) {
            (Some(true), _) => "yes",
            (Some(false), _) => "no",
            (None, Some(_)) => "unsure: a yes or a no would be wrong too often",
            (None, None) => "no answer",
        };
        let mut lines = Vec::new();
        if is_calibrated || same.is_some() || poor.is_some() {
            lines.push(("Same", answer.to_owned()));
        }
        for (place, poor) in ["first", "second"].into_iter().zip(self.poor_faces) {
            if let Some(poor) = poor {
                lines.push(("Poor", format!("the face in the {place} image is {poor}")));
            }
        }
        let unfamiliar = match self.unfamiliar_images {
            [false, false] => None,
            [true, false] => Some("the first image is"),
            [false, true] => Some("the second image is"),
            [true, true] => Some("both images are"),
        };
        if let Some(images) = unfamiliar {
            let text =
                format!("{images} unlike those that this verifier was made from, so it cannot vouch for the score");
            lines.push(("Unfamiliar", text));
        }
        if let Some(probability) = probability {
            lines.push(("Probability", format!("{}, at even odds beforehand", rate(probability))));
        }
        lines.push(("Score", format!("{} by {}", figure(self.score), self.scorer)));
        if let Some(threshold) = self.threshold {
            let text = match self.reject_below {
                Some(limit) => format!("{} for a yes; a no is below {}", figure(threshold), figure(limit)),
                None => figure(threshold),
            };
            lines.push(("Threshold", text));
        }
        if let Some(source) = self.threshold_source {
            lines.push(("Its source", source.into()));
        }
        formatter.write_str(&facts(&lines))
    }
}
