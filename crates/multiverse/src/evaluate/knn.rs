//! The accuracy of nearest-neighbour classification.

use mv_core::Observer;
use mv_eval::{CrossValidation, knn_accuracy};
use mv_linalg::Embeddings;
use mv_metric::{Scorer, ScorerKind};
use mv_report::{KnnCrossValidated, KnnDetails, KnnTested};

use super::choice::{Chosen, ScorerChoice};
use crate::data::{Features, Labelled};
use crate::error::About;
use crate::reporting::Publication;
use crate::warning::warn_outside_domain;
use crate::{Data, Report, Result, Warning};

/// Nearest-neighbour accuracy, on a test set or by cross-validation.
#[derive(Clone, Debug)]
pub struct Knn {
    /// What is tested. By default the distance between standardised features.
    pub scorer: Option<ScorerChoice>,
    /// Neighbours that vote; 3 by default.
    pub k: usize,
    /// For cross-validation: the parts that the rows are split into; 5 by default.
    pub folds: usize,
    /// For cross-validation: the number of different splits; 1 by default.
    pub repeats: usize,
    /// Fixes everything random.
    pub seed: u64,
    /// A report to write.
    pub report: Option<Report>,
}

impl Default for Knn {
    fn default() -> Self {
        let CrossValidation { k, folds, repeats, seed, .. } = CrossValidation::default();
        Self { scorer: None, k, folds, repeats, seed, report: None }
    }
}

impl Knn {
    /// Classifies each row of `test` by the rows of `train`.
    pub fn test(&self, train: impl Into<Data>, test: impl Into<Data>, observer: &dyn Observer) -> Result<KnnTested> {
        let (train, test) = (train.into(), test.into());
        let mut publication = self.claim([&train, &test])?;
        let (chosen, mut features, training) = self.open(&train, observer)?;
        let tested = features.read(&test, Labelled::Always, observer)?;
        let scorer = chosen.scorer_for(&training, self.seed, observer).about(&train)?;
        let result = knn_accuracy(&scorer, &training, &tested, self.k, observer)
            .about(format_args!("classifying {test} by {train}"))?;
        warn_outside_domain(result.outside_domain, "test rows", observer);

        let (result, name) = (KnnTested { k: self.k, result }, train.to_string());
        publication.add_page(|command| {
            Ok(result.page(&test.to_string(), &tested, &self.details(&name, &training, &scorer, command))?)
        })?;
        publication.write(observer)?;
        Ok(result)
    }

    /// Classifies each row by those of the other folds, with a scorer that is fitted on them alone.
    pub fn cross_validate(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<KnnCrossValidated> {
        let data = data.into();
        let mut publication = self.claim([&data])?;
        let (chosen, _, rows) = self.open(&data, observer)?;
        if chosen.saved().is_some() {
            observer.warn(Warning::MaybeFittedOnTestRows);
        }
        let (mut protocol, mut first) = (CrossValidation::default(), None);
        (protocol.k, protocol.folds, protocol.repeats, protocol.seed) = (self.k, self.folds, self.repeats, self.seed);
        let fit = |training: &Embeddings, observer: &dyn Observer| {
            chosen.scorer_for(training, self.seed, observer).inspect(|scorer| {
                first.get_or_insert_with(|| scorer.clone());
            })
        };
        let result = protocol.run(&rows, fit, observer).about(&data)?;
        warn_outside_domain(result.outside_domain, "held-out rows", observer);

        let (result, name) = (KnnCrossValidated { protocol, result }, data.to_string());
        if let Some(scorer) = &first {
            publication.add_page(|command| Ok(result.page(&self.details(&name, &rows, scorer, command))?))?;
        }
        publication.write(observer)?;
        Ok(result)
    }

    fn claim<'a>(&'a self, data: impl IntoIterator<Item = &'a Data>) -> Result<Publication<'a>> {
        let scorer = self.scorer.as_ref().and_then(ScorerChoice::path);
        Publication::claim(self.report.as_ref(), None, data.into_iter().flat_map(Data::files).chain(scorer))
    }

    fn open(&self, data: &Data, observer: &dyn Observer) -> Result<(Chosen, Features, Embeddings)> {
        if self.scorer.is_none() {
            observer.note("Using euclidean, the distance between standardised features; lmnn would learn one");
        }
        let (chosen, features) = self.scorer.as_ref().unwrap_or(&ScorerKind::Euclidean.into()).open()?;
        let rows = data.vectors(Labelled::Always, observer)?;
        let mut features = features.unwrap_or_else(|| Features::of_rows(data, &rows));
        let rows = features.align(rows, data, observer)?;
        Ok((chosen, features, rows))
    }

    fn details<'a>(
        &self,
        name: &'a str,
        training: &'a Embeddings,
        scorer: &'a dyn Scorer,
        command: Option<&'a [String]>,
    ) -> KnnDetails<'a> {
        let scorer_is_saved = matches!(self.scorer, Some(ScorerChoice::Saved(_)));
        KnnDetails { name, training, scorer, scorer_is_saved, seed: self.seed, command }
    }
}
