//! Paired differences between kinds of run, over all their seeds.

use mv_eval::Resampled;
use serde::Serialize;

use super::results::{Ensemble, RunResult};
use super::scoring::{Accuracies, ScorerKind};
use crate::figures::Estimate;

/// The 97.5% points of Student's t, from one degree of freedom on.
const STUDENT: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];

/// A figure of one system less that of another: the mean over the seeds.
#[derive(Serialize)]
pub struct Comparison {
    pub figure: &'static str,
    pub of: String,
    pub against: String,
    pub seeds: usize,
    /// Its interval covers other seeds, if there are several, and for an accuracy other classes too.
    #[serde(flatten)]
    pub difference: Estimate,
    /// Half the width of the interval for other seeds on these same classes.
    pub seed_margin: Option<f64>,
}

type Side<'a> = (&'a Accuracies, ScorerKind);

/// Compares the runs with the most heads to each other kind of run, and their two scorers to each other.
pub fn compare(runs: &[RunResult], ensemble: Option<&Ensemble>) -> Vec<Comparison> {
    let Some(main) = runs.iter().filter(|run| run.control.is_none()).max_by_key(|run| run.heads) else {
        return Vec::new();
    };
    let of_kind = |kind: &str| Vec::from_iter(runs.iter().filter(|run| run.kind == kind));
    let ours = of_kind(&main.kind);
    let mut comparisons = Vec::new();
    let mut add = |figure, against: &str, (differences, resampled): (Vec<f64>, Option<Resampled>)| {
        let (difference, seed_margin) = estimate(&differences, resampled);
        let (of, against) = (main.kind.clone(), against.into());
        comparisons.push(Comparison { figure, of, against, seeds: differences.len(), difference, seed_margin });
    };
    let scorers = [("cosine_accuracy", ScorerKind::Cosine), ("joint_bayesian_accuracy", ScorerKind::JointBayesian)];

    for other in runs.iter().filter(|run| run.seed == runs[0].seed && run.kind != main.kind) {
        let pairs = Vec::from_iter(ours.iter().copied().zip(of_kind(&other.kind)));
        for (figure, scorer) in scorers {
            add(
                figure,
                &other.kind,
                gaps(pairs.iter().map(|(a, b)| [(&a.accuracies, scorer), (&b.accuracies, scorer)])),
            );
        }
        let ranks = pairs.iter().map(|(a, b)| a.effective_rank as f64 - b.effective_rank as f64);
        add("effective_rank", &other.kind, (ranks.collect(), None));
        if let Some(sums) = pairs.iter().map(|(a, b)| Some(a.fisher_sum? - b.fisher_sum?)).collect() {
            add("fisher_sum", &other.kind, (sums, None));
        }
    }
    for (ensemble, (figure, scorer)) in
        ensemble.into_iter().flat_map(|ensemble| scorers.map(|scorer| (ensemble, scorer)))
    {
        add(
            figure,
            &ensemble.name(),
            gaps(ours.iter().map(|run| [(&run.accuracies, scorer), (&ensemble.accuracies, scorer)])),
        );
    }
    let by_scorer =
        ours.iter().map(|run| [ScorerKind::JointBayesian, ScorerKind::Cosine].map(|kind| (&run.accuracies, kind)));
    add("joint_bayesian_accuracy", "its cosine accuracy", gaps(by_scorer));
    comparisons
}

/// Each seed's difference in accuracy, and their mean on each resample of the classes.
fn gaps<'a>(seeds: impl ExactSizeIterator<Item = [Side<'a>; 2]>) -> (Vec<f64>, Option<Resampled>) {
    let (weight, mut differences, mut terms) = (1.0 / seeds.len() as f64, Vec::new(), Vec::new());
    for sides in seeds {
        let [ours, theirs] =
            sides.map(|(accuracies, scorer)| (accuracies.estimates[&scorer].value, &accuracies.resampled[&scorer]));
        differences.push(ours.0 - theirs.0);
        terms.extend([(weight, ours.1), (-weight, theirs.1)]);
    }
    (differences, Some(Resampled::weighted_sum(&terms)))
}

/// Classes and seeds are independent sources of error, so their margins add as squares.
fn estimate(differences: &[f64], resampled: Option<Resampled>) -> (Estimate, Option<f64>) {
    let seeds = differences.len() as f64;
    let value = differences.iter().sum::<f64>() / seeds;
    let seed_margin = (differences.len() > 1).then(|| {
        let variance = differences.iter().map(|difference| (difference - value).powi(2)).sum::<f64>() / (seeds - 1.0);
        // Beyond the table, this is within half a percent.
        STUDENT.get(differences.len() - 2).copied().unwrap_or(1.96 + 2.65 / (seeds - 1.0)) * (variance / seeds).sqrt()
    });
    let margins = match resampled {
        None => seed_margin.map(|margin| [margin; 2]),
        Some(resampled) => resampled.intervals().map(|all| {
            [value - all.accuracy.low, all.accuracy.high - value]
                .map(|margin| margin.max(0.0).hypot(seed_margin.unwrap_or(0.0)))
        }),
    };
    (
        Estimate { value, low: margins.map(|[below, _]| value - below), high: margins.map(|[_, above]| value + above) },
        seed_margin,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Against `scipy.stats.ttest_1samp(...).confidence_interval()`.
    #[test]
    fn the_interval_over_seeds_is_students() {
        let twelve = Vec::from_iter((0..12).map(f64::from));
        for (differences, low, high) in [(&[1.0, 2.0, 6.0][..], -3.5724, 9.5724), (&twelve, 3.2091, 7.7909)] {
            let (ours_low, ours_high) = estimate(differences, None).0.interval().unwrap();
            assert!((ours_low - low).abs() < 0.005 && (ours_high - high).abs() < 0.005, "{ours_low} to {ours_high}");
        }
        assert!(estimate(&[1.0], None).0.interval().is_none());
    }
}
