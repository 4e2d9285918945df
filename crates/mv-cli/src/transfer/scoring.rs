//! Judges embeddings of the target by every scorer.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mv_core::{Observer, Silent};
use mv_data::ImageSet;
use mv_eval::{Bootstrap, PairSet, Resampled, Verification, verify, verify_fitted};
use mv_linalg::Embeddings;
use mv_metric::{Cosine, JointBayesianSettings};
use mv_train::Samples;
use serde::Serialize;

use crate::figures::{Estimate, default_resamples};

/// The most pixels a side in the baseline, so that Joint Bayesian can be fitted to them.
const BASELINE_SIDE: usize = 25;
/// The principal components of those pixels that Joint Bayesian keeps, as is usual for eigenfaces.
const BASELINE_COMPONENTS: usize = 100;

/// Embeddings of the target, and of the source images that scorers may be fitted on.
pub struct Embedded {
    pub source: Embeddings,
    pub target: Embeddings,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScorerKind {
    Cosine,
    JointBayesian,
    JointBayesianOnFolds,
}

#[derive(Serialize)]
pub struct Accuracies {
    pub cosine_accuracy: f64,
    /// Of the cosine accuracy, over the folds.
    pub standard_error: f64,
    pub joint_bayesian_accuracy: f64,
    /// Fitted on the target's training folds, if the pairs' folds share no class.
    pub joint_bayesian_on_folds_accuracy: Option<f64>,
    /// The same accuracies, with their intervals.
    pub estimates: BTreeMap<ScorerKind, Estimate>,
    /// Less those of the first run, which has none.
    pub differences: BTreeMap<ScorerKind, Estimate>,
    /// How many the intervals rest on.
    #[serde(skip)]
    pub classes: usize,
    #[serde(skip)]
    pub cosine: Verification,
    #[serde(skip)]
    pub resampled: BTreeMap<ScorerKind, Resampled>,
}

impl ScorerKind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Cosine => "Cosine",
            Self::JointBayesian => "Joint Bayesian",
            Self::JointBayesianOnFolds => "Fitted on folds",
        }
    }
}

impl Accuracies {
    pub fn compare_with(&mut self, first: &Self) {
        let difference = |(scorer, own): (&ScorerKind, &Estimate)| {
            let intervals = self.resampled[scorer].minus(first.resampled.get(scorer)?).intervals();
            Some((*scorer, Estimate::new(own.value - first.estimates[scorer].value, intervals.map(|all| all.accuracy))))
        };
        self.differences = self.estimates.iter().filter_map(difference).collect();
    }
}

impl Embedded {
    pub fn ensemble(members: &[&Self]) -> Result<Self> {
        let join = |side: fn(&Self) -> &Embeddings| {
            Embeddings::ensemble(&members.iter().map(|&member| side(member)).collect::<Vec<_>>())
        };
        Ok(Self { source: join(|member| &member.source)?, target: join(|member| &member.target)? })
    }

    pub fn score_pixels(
        source: &Samples,
        target: &Samples,
        pairs: &PairSet,
        observer: &dyn Observer,
    ) -> Result<Accuracies> {
        let mut settings = JointBayesianSettings::default();
        settings.preprocessing.pca = source.images().map(|_| BASELINE_COMPONENTS);
        let raw = |samples: &Samples| match samples.images() {
            Some(images) => coarse_pixels(images),
            None => samples.vectors().cloned().context("the samples are neither images nor vectors"),
        };
        Self { source: raw(source)?, target: raw(target)? }.score_with(&settings, pairs, observer)
    }

    pub fn score(&self, pairs: &PairSet, observer: &dyn Observer) -> Result<Accuracies> {
        self.score_with(&JointBayesianSettings::default(), pairs, observer)
    }

    fn score_with(
        &self,
        settings: &JointBayesianSettings,
        pairs: &PairSet,
        observer: &dyn Observer,
    ) -> Result<Accuracies> {
        let cosine = verify(&Cosine::default(), &self.target, pairs)?;
        let on_source = verify(&settings.fit(&self.source, observer)?.0, &self.target, pairs)?;
        let on_folds = match verify_fitted(&self.target, pairs, |rows| Ok(settings.fit(rows, &Silent)?.0)) {
            Err(mv_eval::Error::SharedClass { .. }) => None,
            outcome => Some(outcome?),
        };
        // The resamples depend on the labels, the pairs and the seed alone, so every run gets the same ones.
        let bootstrap = Bootstrap::new(&self.target, pairs, default_resamples(pairs), super::PAIR_SEED)?;
        let (mut estimates, mut resampled) = (BTreeMap::new(), BTreeMap::new());
        let scorers = [ScorerKind::Cosine, ScorerKind::JointBayesian, ScorerKind::JointBayesianOnFolds];
        for (scorer, verification) in scorers.into_iter().zip([&cosine, &on_source].into_iter().chain(&on_folds)) {
            let figures = bootstrap.resample(verification)?;
            estimates.insert(scorer, Estimate::new(verification.accuracy, figures.intervals().map(|all| all.accuracy)));
            resampled.insert(scorer, figures);
        }
        Ok(Accuracies {
            cosine_accuracy: cosine.accuracy,
            standard_error: cosine.standard_error,
            joint_bayesian_accuracy: on_source.accuracy,
            joint_bayesian_on_folds_accuracy: on_folds.map(|verification| verification.accuracy),
            estimates,
            differences: BTreeMap::new(),
            classes: bootstrap.classes(),
            cosine,
            resampled,
        })
    }
}

/// Each image's pixels, summed over square cells.
fn coarse_pixels(images: &ImageSet) -> Result<Embeddings> {
    let (size, channels) = (images.spec().size, images.spec().channels);
    let cell = size.div_ceil(BASELINE_SIDE);
    let side = size.div_ceil(cell);
    let (mut image, mut values) = (vec![0; size * size * channels], vec![0.0; images.len() * side * side * channels]);
    for (row, sums) in values.chunks_mut(side * side * channels).enumerate() {
        images.read(row, &mut image)?;
        for (at, &value) in image.iter().enumerate() {
            let (y, x) = (at / channels / size, at / channels % size);
            sums[(y / cell * side + x / cell) * channels + at % channels] += f64::from(value);
        }
    }
    Ok(Embeddings::new(values, side * side * channels)?.with_labels(images.labels().clone())?)
}
