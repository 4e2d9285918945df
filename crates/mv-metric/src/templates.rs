//! Scoring a row against whole classes, each of which is summed up in one vector.

use mv_linalg::Embeddings;

use crate::scorer::{check_sides, inner_products};
use crate::vector::{dot, normalise};
use crate::{AnyScorer, Prepared, PreparedBlock, PreparedRow, Result, ScoreForm, Scorer};

/// A scorer's way to sum up a class in a *template*, and to score rows against many of those.
///
/// | Scorer | Score of a row against a class |
/// |---|---|
/// | Cosine, an adapter, Joint Bayesian | That of [`Scorer::score_sets`] |
/// | A distance | Minus that to the class's mean |
#[derive(Clone, Copy, Debug)]
pub struct Templates<'a>(pub &'a AnyScorer);

impl<'a> Templates<'a> {
    /// The rows in the coordinates in which a class is averaged.
    pub fn coordinates(&self, rows: &Embeddings) -> Result<Embeddings> {
        match self.0 {
            AnyScorer::JointBayesian(scorer) => scorer.diagonal(rows),
            AnyScorer::Learned(_) => Ok(rows.clone()),
            scorer => Ok(scorer.prepare(rows)?.into_table()),
        }
    }

    /// The template of `count` rows whose coordinates have this `sum`. Unless it is for a distance, it is rounded to
    /// single precision, in which it takes half the room.
    pub fn of(&self, sum: &[f64], count: usize) -> Vec<f64> {
        let mut template = Vec::from_iter(sum.iter().map(|sum| sum / count as f64));
        match self.0 {
            AnyScorer::Learned(_) => return template,
            AnyScorer::JointBayesian(scorer) => template = scorer.template(&template, count as f64),
            _ => normalise(&mut template),
        }
        template.into_iter().map(|value| f64::from(value as f32)).collect()
    }

    /// Rows that are ready to be [scored](Self::scorer), from their coordinates.
    pub fn probes(&self, coordinates: &Embeddings) -> Result<Prepared> {
        let (values, width) = (coordinates.values(), coordinates.dimensions());
        match self.0 {
            AnyScorer::Learned(scorer) => Ok(scorer.prepare_for_search(coordinates)?.0),
            AnyScorer::JointBayesian(_) => {
                let rows =
                    values.chunks(width).flat_map(|z| z.iter().copied().chain(z.iter().map(|z| z * z)).chain([1.0]));
                Prepared::new(rows.collect(), 2 * width + 1)
            }
            _ => Prepared::new(values.into(), width),
        }
    }

    /// Templates that are ready to be scored against.
    pub fn prepare(&self, templates: Embeddings) -> Result<Prepared> {
        if let AnyScorer::Learned(scorer) = self.0 {
            Ok(scorer.prepare_for_search(&templates)?.0)
        } else {
            Ok(Prepared::of(templates))
        }
    }

    /// What scores a probe against a template.
    pub fn scorer(self) -> &'a dyn Scorer {
        if let AnyScorer::JointBayesian(_) = self.0 { &InnerProduct } else { self.0 }
    }
}

/// The inner product of rows as they are.
struct InnerProduct;

impl Scorer for InnerProduct {
    fn prepare(&self, embeddings: &Embeddings) -> Result<Prepared> {
        Ok(Prepared::of(embeddings.clone()))
    }

    fn score(&self, left: PreparedRow<'_>, right: PreparedRow<'_>) -> f64 {
        dot(left.values(), right.values())
    }

    fn form(&self) -> Option<ScoreForm> {
        Some(ScoreForm::Product)
    }

    fn score_block(&self, left: PreparedBlock<'_>, right: PreparedBlock<'_>, scores: &mut Vec<f64>) -> Result<()> {
        check_sides(left.matrix().ncols(), right.matrix().ncols())?;
        inner_products(left.matrix(), right.matrix(), scores);
        Ok(())
    }
}
