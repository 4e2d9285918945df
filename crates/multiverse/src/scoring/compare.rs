//! Which scorer does best on classes that it was not fitted on.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use mv_core::{Muted, Observer, Pipeline};
use mv_eval::CalibrationSettings;
use mv_linalg::{Embeddings, Labels, row_digest};
use mv_metric::{FittedRows, SavedScorer, ScorerKind};
use mv_report::{Purpose, Ranking};

use super::candidate;
use super::contest::{Contest, pairs};
use super::fit::calibration_settings;
use crate::data::{Labelled, Screen, name_of_all, only, read_all, stacked};
use crate::error::About;
use crate::{Conflict, Data, Embedder, Error, FileKind, ModelOptions, Output, Result, Warning};

/// What embeds images if no model is named.
pub const DEFAULT_MODEL: &str = "hf:facebook/dinov2-small";

/// Ranks the scorers on classes that are held out from fitting, and calibrates the winner.
///
/// It tries cosine, Joint Bayesian, LMNN in four geometries and an adapter. Cosine wins unless another is clearly better.
#[derive(Clone, Debug, Default)]
pub struct Compare {
    /// What they are ranked for; verification by default.
    pub purpose: Purpose,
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
    /// Every scorer's figure, and the winner.
    pub ranking: Ranking,
    /// The winner, fitted and calibrated. For retrieval, one that learns is fitted on all classes instead, unless
    /// [`far`](Compare::far) asks for a threshold.
    pub scorer: SavedScorer,
}

impl Compare {
    /// Compares on labelled images or vectors, and saves the winner if there is an output.
    pub fn run(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Compared> {
        self.run_on_all(&[data.into()], observer)
    }

    /// As [`run`](Self::run), on several sets of one kind together. Classes are matched by name.
    pub fn run_on_all(&self, all: &[Data], observer: &dyn Observer) -> Result<Compared> {
        let (name, calibration) = (name_of_all(all), calibration_settings(self.far, self.seed)?);
        let first = all.first().ok_or(mv_linalg::Error::NoRows)?;
        if let Some(other) = all.iter().find(|other| other.holds_images() != first.holds_images()) {
            return Err(Error::MixedData { first: first.to_string(), other: other.to_string() });
        }
        let inputs = Vec::from_iter(all.iter().flat_map(Data::files).chain(self.model.as_deref()));
        let _claim = self.out.as_ref().map(|out| out.claim(FileKind::Scorer, &inputs)).transpose()?;
        let (rows, feature_names) = match first.holds_images() {
            true => (self.embed(all, observer)?, None),
            false => self.read(all, observer)?,
        };
        let kept = Screen::of(&rows, &name, &first.reading, observer).usable(&rows, Some(ScorerKind::Cosine))?.kept();
        let rows = only(rows, &kept);

        let mut ranking = Contest { rows: &rows, seed: self.seed, observer }.run(self.purpose).about(&name)?;
        let mut scorer = match self.purpose {
            // A ranking needs no threshold, so no class is given up for one.
            Purpose::Retrieval if self.far.is_none() && ranking.winner != ScorerKind::Cosine => {
                candidate::fit(ranking.winner, &rows, self.seed, observer)
                    .map(|it| SavedScorer::new(it, rows.dimensions()))
            }
            _ => fit_winner(ranking.winner, &rows, &calibration, observer),
        }
        .about(&name)?;
        (scorer.feature_names, scorer.pipeline) = (feature_names, rows.pipeline().cloned());
        scorer.fitted_rows = Some(FittedRows::from_digests(rows.values().chunks(rows.dimensions()).map(row_digest)));
        (ranking.winner, ranking.threshold) = (scorer.scorer.kind(), scorer.calibration.map(|it| it.threshold()));
        ranking.model = scorer.pipeline.as_ref().map(Pipeline::pinned);
        self.out.iter().try_for_each(|out| scorer.save(&out.path))?;
        Ok(Compared { ranking, scorer })
    }

    /// The vectors, and the names of their features.
    fn read(&self, all: &[Data], observer: &dyn Observer) -> Result<(Embeddings, Option<Vec<String>>)> {
        if self.model.is_some() {
            return Err(Conflict::ForImages { data: name_of_all(all) }.of("model"));
        }
        all.iter().try_for_each(|data| self.running.refuse_for_vectors(data))?;
        read_all(all, Labelled::Always, observer)
    }

    /// Whatever can be refused is refused before the images are embedded.
    fn embed(&self, all: &[Data], observer: &dyn Observer) -> Result<Embeddings> {
        if self.model.is_none() && self.running.backbone.is_some() {
            return Err(Conflict::NoModelToMove.of("backbone"));
        }
        let listed = all.iter().map(|data| data.labelled_images(observer)).collect::<Result<Vec<_>>>()?;
        let labels = Labels::stacked(&Vec::from_iter(listed.iter().map(|(_, labels)| labels)));
        pairs(&labels, self.seed).about(name_of_all(all))?;
        let model = self.model.as_deref().unwrap_or(Path::new(DEFAULT_MODEL));
        let embedder = Embedder::open(model, &self.running, observer)?;
        self.out.iter().try_for_each(|out| out.refuse_inputs(&embedder.files()))?;

        let (classes, trained_on) = (labels.class_names(), embedder.model().trained().map(|it| it.class_names()));
        let seen = trained_on.unwrap_or_default().iter().filter(|name| classes.contains(name)).count();
        if seen > 0 {
            observer.warn(Warning::TrainedOnClasses { seen, classes: classes.len(), model: model.into() });
        }
        let sets = all.iter().zip(&listed).map(|(data, (images, _))| embedder.embed_listed(data, images, observer));
        stacked(sets.collect::<Result<_>>()?, all)
    }
}

/// The winner, calibrated on classes that it was not fitted on. If that fails, cosine takes its place.
fn fit_winner(
    winner: ScorerKind,
    rows: &Embeddings,
    settings: &CalibrationSettings,
    observer: &dyn Observer,
) -> Result<SavedScorer> {
    let (mut scorer, mut unseen) =
        (candidate::fit(ScorerKind::Cosine, rows, settings.seed, observer)?, Cow::Borrowed(rows));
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
