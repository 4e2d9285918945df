//! The comparison as a web page.

use anyhow::Result;
use maud::Render;
use mv_eval::{Intervals, PairSet};

use super::report::{Difference, Report};
use super::system::{OVERFITTED, Outcome};
use crate::figures::{Estimate, figure};
use crate::report::{self, Decisions, Items, Page, Section, Table, count};

/// `closing` are the sections that follow those about the scores.
pub fn page(results: &Report, pairs: &PairSet, items: Items<'_>, closing: Vec<Section>) -> Result<Page> {
    let (main, named) = (&results.main, results.curves());
    let [accuracy, ..] = estimates(main);
    let mut findings = vec![format!(
        "The {} scorer tells same from not-same rightly for {} of {} pairs. {}",
        main.scorer,
        report::share(&accuracy),
        count(pairs.len()),
        report::guessing(pairs.same())
    )];
    let rivals = results.rivals();
    findings.extend(rivals.map(|rival| report::compared(&gaps(&rival.difference)[0], &results.name(&rival.outcome))));
    let mut caveats = report::class_caveats(results.classes, &accuracy);
    caveats.push("The figures hold for unseen classes only if no model was trained or tuned on these ones.".into());
    if main.is_overfitted {
        caveats.push(format!("{} {OVERFITTED}.", main.scorer));
    }

    let curves: Vec<_> = named.iter().map(|(name, roc)| (name.as_str(), *roc)).collect();
    let systems = named.iter().zip(results.outcomes());
    let decisions: Vec<_> = systems.map(|((name, _), outcome)| Decisions::of(name, &outcome.verification)).collect();
    let mut sections = vec![
        tables(results),
        report::curves(&curves)?,
        report::histograms(&decisions, pairs.same(), "the median of the folds' thresholds")?,
        report::pair_mistakes(&named[0].0, &main.verification, pairs, items),
    ];
    sections.extend(closing);
    Ok(Page { title: "Verification", subject: format!("Pairs from {}", main.data), findings, caveats, sections })
}

fn tables(results: &Report) -> Section {
    let names = results.outcomes().map(|outcome| results.name(outcome));
    let mut table = Table::new(["Figure".to_owned()].into_iter().chain(names));
    for (at, name) in ["Accuracy", "AUC", "EER"].into_iter().enumerate() {
        table.row(name, results.outcomes().map(|outcome| estimates(outcome)[at].cell()));
    }
    let columns: Vec<Vec<_>> = results.outcomes().map(further_figures).collect();
    for (at, (name, _)) in columns[0].iter().enumerate() {
        if columns.iter().any(|column| column[at].1.is_some()) {
            table.row(name, columns.iter().map(|column| figure(column[at].1).render()));
        }
    }
    let section = Section::new("Results").text(format!(
        "Each of {} folds is decided by a threshold from the others. Small figures are 95% intervals. {}",
        results.main.verification.folds.len(),
        crate::figures::GLOSSARY
    ));
    if results.rivals().next().is_none() {
        return section.with(table);
    }
    let mut differences = Table::new(["Difference from", "Accuracy", "AUC", "EER"]);
    for rival in results.rivals() {
        differences.row(results.name(&rival.outcome), gaps(&rival.difference).iter().map(Estimate::signed_cell));
    }
    section
        .with(table)
        .text("Differences are taken on the same resamples, so one can be clear even where two intervals overlap.")
        .with(differences)
}

fn further_figures(outcome: &Outcome) -> Vec<(String, Option<f64>)> {
    let saved = ("Accuracy at the saved threshold".into(), outcome.saved_threshold_accuracy);
    // The figures begin with AUC and EER.
    outcome.figures.named().into_iter().skip(2).chain([saved]).collect()
}

fn estimates(outcome: &Outcome) -> [Estimate; 3] {
    joined([outcome.verification.accuracy, outcome.figures.auc, outcome.figures.eer], outcome.intervals)
}

fn gaps(difference: &Difference) -> [Estimate; 3] {
    joined([difference.accuracy, difference.auc, difference.eer], difference.intervals)
}

fn joined(values: [f64; 3], intervals: Option<Intervals>) -> [Estimate; 3] {
    [0, 1, 2].map(|at| Estimate::new(values[at], intervals.map(|all| [all.accuracy, all.auc, all.eer][at])))
}
