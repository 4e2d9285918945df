//! Which scorer verifies best on classes that it was not fitted on.

mod candidate;

use anyhow::Result;
use mv_core::Silent;
use mv_eval::{
    Bootstrap, CalibrationSettings, PairSet, sample_disjoint_pairs, sample_pairs, verify_calibrated,
    verify_calibrated_fixed,
};
use mv_linalg::{Embeddings, Labels};
use mv_metric::held_out::repeated_classes;
use mv_metric::{Cosine, SavedScorer};
use serde::Serialize;

use self::candidate::Candidate;
use crate::args::Context;
use crate::figures::{Estimate, default_resamples};
use crate::output::{self, rate};
use crate::progress::Progress;
use crate::report::{self, count};
use crate::transfer::DEFAULT_PAIRS;

/// Two each to fit on, to calibrate on and to test on.
const LEAST_CLASSES: usize = 6;
/// Fewer folds leave less to fit on, but this many classes in each give a steadier threshold.
const CLASSES_IN_A_FOLD: usize = 4;

pub struct Ranking {
    /// The most accurate first.
    pub entries: Vec<Entry>,
    pub winner: Candidate,
    pub classes: usize,
    pub pairs: usize,
}

#[derive(Serialize)]
pub struct Entry {
    scorer: &'static str,
    accuracy: f64,
    low: Option<f64>,
    high: Option<f64>,
    /// Less cosine's, on the same resamples of the classes.
    difference: Option<Estimate>,
    #[serde(skip)]
    candidate: Candidate,
}

impl Ranking {
    /// In folds that share no class, if there are enough classes to fit anything.
    pub fn pairs(labels: &Labels, seed: u64) -> mv_eval::Result<PairSet> {
        match repeated_classes(labels) {
            ..LEAST_CLASSES => sample_pairs(labels, DEFAULT_PAIRS, 2, seed),
            classes => sample_disjoint_pairs(labels, DEFAULT_PAIRS, (classes / CLASSES_IN_A_FOLD).clamp(3, 5), seed),
        }
    }

    pub fn of(rows: &Embeddings, Context { seed, progress, .. }: &Context) -> Result<Self> {
        let (pairs, repeated) = (Self::pairs(rows.require_labels()?, *seed)?, repeated_classes(rows.require_labels()?));
        let bootstrap = Bootstrap::new(rows, &pairs, default_resamples(&pairs), *seed)?;
        let cosine = verify_calibrated_fixed(&Cosine::default(), rows, &pairs)?;
        let baseline = bootstrap.resample(&cosine)?;
        let mut entries = vec![Entry::new(Candidate::Cosine, cosine.accuracy, &baseline, None)];
        if repeated < LEAST_CLASSES {
            progress.warn(&format!(
                "only cosine is tried: the others take {LEAST_CLASSES} classes of two samples or more, and there are {repeated}"
            ));
        }
        for candidate in Candidate::FITTED.into_iter().filter(|_| repeated >= LEAST_CLASSES) {
            progress.note(&format!("trying {}", candidate.name()));
            let fit = |training: &Embeddings| candidate.fit(training, *seed);
            match verify_calibrated(rows, &pairs, fit, progress) {
                Ok(outcome) => {
                    let resampled = bootstrap.resample(&outcome)?;
                    let interval = resampled.minus(&baseline).intervals().map(|all| all.accuracy);
                    let difference = Estimate::new(outcome.accuracy - cosine.accuracy, interval);
                    entries.push(Entry::new(candidate, outcome.accuracy, &resampled, Some(difference)));
                }
                Err(cause) => progress.warn(&format!("{} is left out: {cause}", candidate.name())),
            }
        }
        entries.sort_by(|a, b| b.accuracy.total_cmp(&a.accuracy));
        let winner =
            entries.iter().find(|entry| entry.is_clearly_better()).map_or(Candidate::Cosine, |it| it.candidate);
        Ok(Self { entries, winner, classes: bootstrap.classes(), pairs: pairs.len() })
    }

    /// The winner, calibrated on classes that it was not fitted on. If that fails, cosine takes its place.
    pub fn fit_winner(
        &mut self,
        rows: &Embeddings,
        settings: &CalibrationSettings,
        progress: &Progress,
    ) -> Result<SavedScorer> {
        let (scorer, unseen) = self.winner.fit_on_most(rows, settings.seed)?;
        if self.winner != Candidate::Cosine && settings.calibrate(&scorer, &*unseen, &Silent)?.is_none() {
            let name = self.winner.name();
            progress.warn(&format!("too few samples are left to calibrate {name}, so cosine is saved; give more"));
            self.winner = Candidate::Cosine;
            return self.fit_winner(rows, settings, progress);
        }
        let calibration = settings.calibrate(&scorer, &*unseen, progress)?.map(|found| found.calibration);
        let mut saved = SavedScorer::new(scorer, rows.dimensions());
        saved.calibration = calibration;
        Ok(saved)
    }

    pub fn describe(&self) -> String {
        let rows = self.entries.iter().map(|Entry { scorer, accuracy, low, high, difference, .. }| {
            let own = low.zip(*high).map(|(low, high)| format!("{low:.3} to {high:.3}"));
            let gain = difference.map(|difference| format!("{:+.3}", difference.value));
            let paired = difference.and_then(|it| it.interval()).map(|(low, high)| format!("{low:+.3} to {high:+.3}"));
            let cells = [own, gain, paired].map(|cell| cell.unwrap_or("-".into()));
            [scorer.to_string(), rate(*accuracy)].into_iter().chain(cells).collect()
        });
        let Entry { accuracy: value, low, high, .. } = self.entries[0];
        let verdict = match self.winner {
            Candidate::Cosine if self.entries.iter().any(Entry::is_clearly_better) => {
                "The winner is cosine, as the better scorer could not be calibrated.".into()
            }
            Candidate::Cosine => "The winner is cosine, as nothing is clearly better.".into(),
            winner => format!("The winner is {}, which is clearly better than cosine.", winner.name()),
        };
        format!(
            "Same/not-same accuracy on {} pairs, half of each kind, from classes that the scorer was not fitted on.\n\n{}\n{}\n{verdict}",
            count(self.pairs),
            output::table(&["Scorer", "Accuracy", "95% interval", "Less cosine", "95% interval"], rows),
            report::class_caveats(self.classes, &Estimate { value, low, high }).join("\n"),
        )
    }
}

impl Entry {
    fn new(candidate: Candidate, accuracy: f64, resampled: &mv_eval::Resampled, difference: Option<Estimate>) -> Self {
        let Estimate { low, high, .. } = Estimate::new(accuracy, resampled.intervals().map(|all| all.accuracy));
        Self { scorer: candidate.name(), accuracy, low, high, difference, candidate }
    }

    fn is_clearly_better(&self) -> bool {
        self.difference.is_some_and(|difference| difference.value > 0.0 && difference.low.is_some_and(|low| low > 0.0))
    }
}
