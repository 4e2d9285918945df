//! Which scorer verifies best on classes that it was not fitted on.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use mv_core::{Muted, Observer, Pipeline};
use mv_eval::{
    Bootstrap, CalibrationSettings, Estimate, PairSet, Protocol, Threshold, sample_disjoint_pairs, sample_pairs, verify,
};
use mv_linalg::{Embeddings, Labels};
use mv_metric::{AnyScorer, Cosine, SavedScorer, ScorerKind};
use mv_report::{Ranked, Ranking};

use super::candidate::{self, candidates};
use super::fit::calibration_settings;
use crate::data::{DEFAULT_PAIRS, Labelled};
use crate::error::About;
use crate::{Conflict, Data, Embedder, Error, FileKind, ModelOptions, Output, Result, Warning};

/// What embeds images if no model is named.
pub const DEFAULT_MODEL: &str = "hf:facebook/dinov2-small";
/// Two each to fit on, to calibrate on and to test on.
const LEAST_CLASSES: usize = 6;
/// Fewer folds leave less to fit on, but this many classes in each give a steadier threshold.
const CLASSES_IN_A_FOLD: usize = 4;

/// Ranks the scorers on classes that are held out from fitting, and calibrates the winner.
///
/// It tries cosine, Joint Bayesian, LMNN in four geometries and an adapter. Cosine wins unless another is clearly better.
#[derive(Clone, Debug, Default)]
pub struct Compare {
    /// What embeds images: `hf:OWNER/NAME`, a pretrained model's folder, or a trained network. By default
    /// [`DEFAULT_MODEL`].
    pub model: Option<PathBuf>,
    /// How that model is run.
    pub running: ModelOptions,
    /// Put the threshold at this false-accept rate, and not where the probability is a half.
    pub far: Option<f64>,
    /// Fixes everything random.
    pub seed: u64,
    /// The scorer file to write. It remembers the model, so a [`Verifier`](crate::Verifier) needs nothing else.
    pub out: Option<Output>,
}

/// What [`Compare`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compared {
    /// Every scorer's accuracy, and the winner.
    pub ranking: Ranking,
    /// The winner, fitted and calibrated.
    pub scorer: SavedScorer,
}

impl Compare {
    /// Compares on labelled images or vectors, and saves the winner if there is an output.
    pub fn run(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Compared> {
        let (data, calibration) = (data.into(), calibration_settings(self.far, self.seed)?);
        let inputs = Vec::from_iter(data.files().chain(self.model.as_deref()));
        let _claim = self.out.as_ref().map(|out| out.claim(FileKind::Scorer, &inputs)).transpose()?;
        let (rows, feature_names) = self.read(&data, observer)?;

        let mut ranking = rank(&rows, self.seed, observer).about(&data)?;
        let mut scorer = fit_winner(ranking.winner, &rows, &calibration, observer).about(&data)?;
        (scorer.feature_names, scorer.pipeline) = (feature_names, rows.pipeline().cloned());
        (ranking.winner, ranking.threshold) = (scorer.scorer.kind(), scorer.calibration.map(|it| it.threshold()));
        ranking.model = scorer.pipeline.as_ref().map(Pipeline::pinned);
        self.out.iter().try_for_each(|out| scorer.save(&out.path))?;
        Ok(Compared { ranking, scorer })
    }

    /// The rows, and the names of their features. Whatever can be refused is refused before images are embedded.
    fn read(&self, data: &Data, observer: &dyn Observer) -> Result<(Embeddings, Option<Vec<String>>)> {
        if !data.holds_images() {
            if self.model.is_some() {
                return Err(Conflict::ForImages { data: data.to_string() }.of("model"));
            }
            self.running.refuse_for_vectors(data)?;
            return Ok(data.vectors(Labelled::Always, observer)?.into_parts());
        }
        if self.model.is_none() && self.running.backbone.is_some() {
            return Err(Conflict::NoModelToMove.of("backbone"));
        }
        let images = data.images()?;
        let labels = images.labels().ok_or_else(|| Error::UnlabelledImages { data: data.to_string() })?;
        pairs(labels, self.seed).about(data)?;
        let model = self.model.as_deref().unwrap_or(Path::new(DEFAULT_MODEL));
        let embedder = Embedder::open(model, &self.running, observer)?;
        self.out.iter().try_for_each(|out| out.refuse_inputs(&embedder.files()))?;

        let (classes, trained_on) = (labels.class_names(), embedder.model().trained().map(|it| it.class_names()));
        let seen = trained_on.unwrap_or_default().iter().filter(|name| classes.contains(name)).count();
        if seen > 0 {
            observer.warn(Warning::TrainedOnClasses { seen, classes: classes.len(), model: model.into() });
        }
        Ok((embedder.embed_listed(data, &images, observer)?, None))
    }
}

/// In folds that share no class, if there are enough classes to fit anything.
fn pairs(labels: &Labels, seed: u64) -> mv_eval::Result<PairSet> {
    match labels.repeated_classes() {
        ..LEAST_CLASSES => sample_pairs(labels, DEFAULT_PAIRS, 2, seed),
        classes => sample_disjoint_pairs(labels, DEFAULT_PAIRS, (classes / CLASSES_IN_A_FOLD).clamp(3, 5), seed),
    }
}

fn rank(rows: &Embeddings, seed: u64, observer: &dyn Observer) -> Result<Ranking> {
    let labels = rows.require_labels()?;
    let (pairs, repeated) = (pairs(labels, seed)?, labels.repeated_classes());
    let bootstrap = Bootstrap::new(rows, &pairs, Bootstrap::default_resamples(&pairs), seed)?;
    let cosine = verify(Protocol::fixed(&Cosine::default(), Threshold::Calibrated), rows, &pairs)?;
    let baseline = bootstrap.resample(&cosine)?;
    let ranked =
        |scorer, Estimate { value, low, high }, difference| Ranked { scorer, accuracy: value, low, high, difference };
    let mut ranking = vec![ranked(ScorerKind::Cosine, cosine.estimate(&baseline), None)];
    if repeated < LEAST_CLASSES {
        observer.warn(Warning::OnlyCosine { found: repeated, least: LEAST_CLASSES });
    }
    for scorer in candidates().filter(|_| repeated >= LEAST_CLASSES) {
        observer.note(&format!("trying {scorer}"));
        let fit = |training: &Embeddings, observer: &dyn Observer| candidate::fit(scorer, training, seed, observer);
        match verify(Protocol::fitted(fit, Threshold::Calibrated).observed_by(observer), rows, &pairs) {
            Ok(outcome) => {
                let resampled = bootstrap.resample(&outcome)?;
                let interval = resampled.minus(&baseline).intervals().map(|all| all.accuracy);
                let difference = Estimate::new(outcome.accuracy - cosine.accuracy, interval);
                ranking.push(ranked(scorer, outcome.estimate(&resampled), Some(difference)));
            }
            Err(mv_eval::Error::Cancelled(cancelled)) => return Err(cancelled.into()),
            Err(cause) => observer.warn(Warning::ScorerLeftOut { scorer, cause: cause.to_string() }),
        }
    }
    ranking.sort_by(|a, b| b.accuracy.total_cmp(&a.accuracy));
    let winner = ranking.iter().find(|entry| entry.is_clearly_better()).map_or(ScorerKind::Cosine, |it| it.scorer);
    Ok(Ranking { ranking, winner, threshold: None, model: None, classes: bootstrap.classes(), pairs: pairs.len() })
}

/// The winner, calibrated on classes that it was not fitted on. If that fails, cosine takes its place.
fn fit_winner(
    winner: ScorerKind,
    rows: &Embeddings,
    settings: &CalibrationSettings,
    observer: &dyn Observer,
) -> Result<SavedScorer> {
    let (mut scorer, mut unseen) = (AnyScorer::from(Cosine::default()), Cow::Borrowed(rows));
    if winner != ScorerKind::Cosine {
        let (kept, held) = settings.split(rows.require_labels()?);
        let (fitted, held) =
            (candidate::fit(winner, &rows.select(&kept), settings.seed, observer)?, rows.select(&held));
        match settings.calibrate(&fitted, &held, &Muted(observer))? {
            Some(_) => (scorer, unseen) = (fitted, Cow::Owned(held)),
            None => observer.warn(Warning::WinnerUncalibrated { scorer: winner }),
        }
    }
    let calibration = settings.calibrate(&scorer, &*unseen, observer)?.map(|found| found.calibration);
    observer.check()?;
    let mut saved = SavedScorer::new(scorer, rows.dimensions());
    saved.calibration = calibration;
    Ok(saved)
}
