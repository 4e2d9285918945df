//! Same/not-same accuracy.

use std::path::{Path, PathBuf};

use mv_core::Observer;
use mv_eval::{Bootstrap, ENOUGH_CLASSES, FigureSettings, PairSet, sample_disjoint_pairs, sample_pairs};
use mv_linalg::Embeddings;
use mv_metric::{Scorer, ScorerKind};
use mv_report::{Verified, VerifiedDetails};

use super::choice::{Chosen, ScorerChoice};
use super::items::{joined, same_items};
use super::system::{Contest, Entrant};
use crate::data::{DEFAULT_PAIRS, FOLDS, Features, Labelled, PairFile};
use crate::error::About;
use crate::reporting::{Pictures, Publication};
use crate::{Cohort, Data, Error, Output, Recipe, Report, Result, Warning};

/// Same/not-same accuracy over ten folds, with ROC figures and intervals, beside those of plain cosine.
#[derive(Clone, Debug)]
pub struct Verify {
    /// What is tested; cosine by default.
    pub scorer: ScorerChoice,
    /// A file of pairs with their answers. By default pairs are drawn from the labels.
    pub pairs: Option<PathBuf>,
    /// Leave out the listed pairs whose ids the data lack.
    pub skip_missing: bool,
    /// The most pairs of each kind to draw; [`DEFAULT_PAIRS`] by default.
    pub pair_count: usize,
    /// Other embeddings of the same items, to join to the data's.
    pub ensemble: Vec<Data>,
    /// Other embeddings of the same items, to compare with. They get a scorer that is fitted alike, or else cosine.
    pub against: Option<Data>,
    /// Rows to normalise the scores against.
    pub cohort: Option<Cohort>,
    /// Resamples of the classes behind each interval: 1,000, falling to 100 at four million pairs.
    pub resamples: Option<usize>,
    /// The false-accept rates to report at, and the costs of minDCF.
    pub figures: FigureSettings,
    /// Fixes everything random.
    pub seed: u64,
    /// A report to write.
    pub report: Option<Report>,
    /// The images that the ids name. Only with them does the report hold photos.
    pub images: Option<Data>,
    /// A folder for the ROC and DET curves.
    pub plots: Option<Output>,
}

impl Default for Verify {
    fn default() -> Self {
        Self {
            scorer: ScorerKind::Cosine.into(),
            pairs: None,
            skip_missing: false,
            pair_count: DEFAULT_PAIRS,
            ensemble: Vec::new(),
            against: None,
            cohort: None,
            resamples: None,
            figures: FigureSettings::default(),
            seed: 0,
            report: None,
            images: None,
            plots: None,
        }
    }
}

impl Verify {
    /// Verifies pairs of the vectors in `data`.
    pub fn run(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Verified> {
        let data = data.into();
        self.figures.check().map_err(Error::range)?;
        let plots = self.plots.as_ref().map(|folder| (folder, "roc"));
        let mut publication = Publication::claim(self.report.as_ref(), plots, self.inputs(&data))?;
        let (scorer, features) = self.scorer.open()?;
        let needs_labels = self.pairs.is_none() || matches!(&scorer, Chosen::Fit(recipe) if recipe.needs_labels());
        let rows = data.vectors(if needs_labels { Labelled::Always } else { Labelled::IfNamed }, observer)?;
        let (rows, name) = joined(rows, &data, &self.ensemble, observer)?;
        let mut features = features.unwrap_or_else(|| Features::of_rows(&name, &rows));
        let rows = features.align(rows, &name, observer)?;
        let cohort = self.cohort.as_ref().map(|cohort| cohort.read(&rows, &mut features, observer)).transpose()?;
        let pictures = self.images.as_ref().map(|images| Pictures::named_by(&rows, images, observer)).transpose()?;
        let against = self.against.as_ref().map(|other| same_items(other, &rows, &data, observer)).transpose()?;

        let pairs = self.pair_set(&rows, &data, scorer.learns(), observer)?;
        let resamples = self.resamples.unwrap_or(Bootstrap::default_resamples(&pairs));
        let bootstrap = &Bootstrap::new(&rows, &pairs, resamples, self.seed)?;
        let (pair_file, figures, seed) = (self.pairs.as_deref(), &self.figures, self.seed);
        let contest = Contest { pairs: &pairs, pair_file, bootstrap, figures, seed, observer };
        let main = Entrant { scorer: &scorer, rows: &rows, data: &name, cohort: cohort.as_ref() };
        let verified = self.judge(&contest, main, against.as_ref())?;

        publication.add_plots(|| verified.curves())?;
        publication.add_page(|command| {
            let (pictures, saved_scorer) =
                (pictures.map(Pictures::into_pngs), scorer.saved().map(|it| it as &dyn Scorer));
            let (data, pairs, pictures, cost) = (&rows, &pairs, pictures.as_deref(), &figures.cost);
            Ok(verified.page(&VerifiedDetails {
                data,
                pairs,
                saved_scorer,
                pictures,
                cost,
                resamples,
                seed,
                command,
            })?)
        })?;
        publication.write(observer)?;
        Ok(verified)
    }

    fn inputs<'a>(&'a self, data: &'a Data) -> impl Iterator<Item = &'a Path> {
        let others = self.ensemble.iter().chain(&self.against).chain(&self.images);
        let all = others.chain(self.cohort.iter().map(|cohort| &cohort.data)).chain([data]);
        all.flat_map(Data::files).chain(self.scorer.path()).chain(self.pairs.as_deref())
    }

    fn pair_set(&self, rows: &Embeddings, data: &Data, is_disjoint: bool, observer: &dyn Observer) -> Result<PairSet> {
        let Some(path) = &self.pairs else {
            let sample = if is_disjoint { sample_disjoint_pairs } else { sample_pairs };
            return sample(rows.require_labels()?, self.pair_count, FOLDS, self.seed).about(data);
        };
        let file = PairFile::read(path, self.skip_missing, observer)?;
        if is_disjoint {
            file.in_disjoint_folds(rows, data, self.seed)
        } else {
            file.in_folds(rows.ids().unwrap_or_default(), rows.labels(), data, self.seed)
        }
    }

    fn judge(&self, contest: &Contest<'_>, main: Entrant<'_>, against: Option<&Embeddings>) -> Result<Verified> {
        let (outcome, cosine) = (contest.run(&main)?, Chosen::Fit(Recipe::default()));
        let baseline = (!main.is_plain_cosine()).then_some(Entrant { scorer: &cosine, cohort: None, ..main });
        let baseline = baseline.map(|entrant| contest.rival(&entrant, &outcome)).transpose()?;
        // A saved scorer and a cohort belong to the space of the main data.
        let scorer = if main.scorer.learns() { main.scorer } else { &cosine };
        let against = against.zip(self.against.as_ref()).map(|(rows, data)| {
            contest.rival(&Entrant { scorer, rows, data: &data.to_string(), cohort: None }, &outcome)
        });
        let (against, main, classes) = (against.transpose()?, outcome.system, contest.bootstrap.classes());

        self.figures.warn_of_small_targets(&main.roc, contest.observer);
        if classes < ENOUGH_CLASSES {
            contest.observer.warn(Warning::FewClasses { classes, has_intervals: main.intervals.is_some() });
        }
        Ok(Verified { baseline, against, pairs: contest.pairs.len(), same_pairs: main.roc.same_pairs(), classes, main })
    }
}
