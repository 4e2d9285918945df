//! The systems side by side.

use mv_eval::{Interval, Intervals, Roc};
use serde::Serialize;

use super::system::Outcome;
use crate::figures::figure;
use crate::output;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub main: Outcome,
    baseline: Option<Rival>,
    against: Option<Rival>,
    pairs: usize,
    same_pairs: u64,
    pub classes: usize,
}

#[derive(Serialize)]
pub struct Rival {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub difference: Difference,
}

/// The main system's figures less a rival's.
#[derive(Serialize)]
pub struct Difference {
    pub accuracy: f64,
    pub auc: f64,
    pub eer: f64,
    pub intervals: Option<Intervals>,
}

impl Report {
    pub fn new(main: Outcome, baseline: Option<Outcome>, against: Option<Outcome>, classes: usize) -> Self {
        let rival = |outcome: Outcome| {
            let difference = Difference {
                accuracy: main.verification.accuracy - outcome.verification.accuracy,
                auc: main.figures.auc - outcome.figures.auc,
                eer: main.figures.eer - outcome.figures.eer,
                intervals: main.resampled.minus(&outcome.resampled).intervals(),
            };
            Rival { outcome, difference }
        };
        let (baseline, against) = (baseline.map(rival), against.map(rival));
        Self {
            baseline,
            against,
            pairs: main.verification.scores.len(),
            same_pairs: main.roc.same_pairs(),
            classes,
            main,
        }
    }

    pub fn has_intervals(&self) -> bool {
        self.main.intervals.is_some()
    }

    /// Each system's name and curve, the main one first.
    pub fn curves(&self) -> Vec<(String, &Roc)> {
        self.outcomes().map(|outcome| (self.name(outcome), &outcome.roc)).collect()
    }

    pub fn text(&self) -> String {
        let names: Vec<String> = self.outcomes().map(|outcome| self.name(outcome)).collect();
        let columns: Vec<_> = self.outcomes().map(cells).collect();
        let rows = (0..columns[0].len()).filter(|&row| columns.iter().any(|column| column[row].1 != "-")).map(|row| {
            [&columns[0][row].0].into_iter().chain(columns.iter().map(|column| &column[row].1)).cloned().collect()
        });
        let header: Vec<&str> = ["Figure"].into_iter().chain(names.iter().map(String::as_str)).collect();
        let mut text = output::table(&header, rows);

        let differences = self.rivals().map(|Rival { outcome, difference }| {
            let Difference { accuracy, auc, eer, intervals } = *difference;
            let cells = with_intervals([accuracy, auc, eer], intervals, |value| format!("{value:+.4}"));
            [self.name(outcome)].into_iter().chain(cells).collect()
        });
        if names.len() > 1 {
            text += "\n";
            text += &output::table(&["Difference from", "Accuracy", "AUC", "EER"], differences);
        }
        let Self { pairs, same_pairs, classes, .. } = self;
        let folds = self.main.verification.folds.len();
        text += &format!("\n{pairs} pairs ({same_pairs} same) of {classes} classes, in {folds} folds.");
        if self.has_intervals() {
            text += " Brackets hold 95% intervals, from resampling the classes.";
        }
        text
    }

    pub fn rivals(&self) -> impl Iterator<Item = &Rival> {
        self.baseline.iter().chain(&self.against)
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        [&self.main].into_iter().chain(self.rivals().map(|rival| &rival.outcome))
    }

    pub fn name(&self, outcome: &Outcome) -> String {
        if self.against.is_some() { format!("{} on {}", outcome.scorer, outcome.data) } else { outcome.scorer.clone() }
    }
}

/// A system's column, with the name of each row.
fn cells(outcome: &Outcome) -> Vec<(String, String)> {
    let Outcome { verification, figures, .. } = outcome;
    let [accuracy, auc, eer] =
        with_intervals([verification.accuracy, figures.auc, figures.eer], outcome.intervals, figure);
    let mut cells = vec![
        ("Accuracy".to_owned(), accuracy),
        ("Standard error".to_owned(), figure(verification.standard_error)),
        ("At the saved threshold".to_owned(), figure(outcome.saved_threshold_accuracy)),
    ];
    // The figures begin with these two.
    let mut bracketed = [auc, eer].into_iter();
    cells.extend(figures.named().into_iter().map(|(name, value)| (name, bracketed.next().unwrap_or(figure(value)))));
    cells
}

/// Accuracy, AUC and EER, each followed by its interval if there is one.
fn with_intervals(values: [f64; 3], intervals: Option<Intervals>, spell: fn(f64) -> String) -> [String; 3] {
    let Some(Intervals { accuracy, auc, eer, .. }) = intervals else { return values.map(spell) };
    let cell = |(value, Interval { low, high, .. })| format!("{} [{}, {}]", spell(value), spell(low), spell(high));
    [(values[0], accuracy), (values[1], auc), (values[2], eer)].map(cell)
}
