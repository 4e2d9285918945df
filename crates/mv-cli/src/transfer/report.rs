//! A transfer's `report.html`.

use anyhow::Result;
use maud::Render;
use mv_eval::Roc;
use mv_metric::Cosine;

use super::Transfer;
use super::comparisons::Comparison;
use super::results::{Results, RunResult};
use super::scoring::{Accuracies, ScorerKind};
use crate::figures::{self, Estimate};
use crate::output::rate;
use crate::plots;
use crate::report::{self, Decisions, Items, Page, Pictures, Section, Table, count};

pub const FILE: &str = "report.html";
/// The runs that get a map, a histogram and a mention in the finding.
const FEATURED: usize = 2;

/// `caveats` are those that the results cannot show.
pub fn page(transfer: &Transfer<'_>, results: &Results, mut caveats: Vec<String>) -> Result<Page> {
    let (lines, featured) = (chosen(&results.runs, plots::COLOURS), chosen(&results.runs, FEATURED));
    let (pairs, target, last) = (&transfer.pairs, &transfer.target.samples, featured[featured.len() - 1]);
    let mut accuracies = accuracies(results)?;
    if featured.len() < results.runs.len() {
        accuracies = accuracies.text(format!(
            "The plots below show the first run and then the most accurate by cosine, with controls and further seeds last: {} of the {} runs as lines, \
             and {} in panels of their own.",
            lines.len(),
            results.runs.len(),
            featured.len()
        ));
    }
    let rocs = lines.iter().map(|run| Roc::new(&run.accuracies.cosine.scores, pairs.same()));
    let rocs = rocs.collect::<mv_eval::Result<Vec<_>>>()?;
    let curves: Vec<_> = lines.iter().map(|run| run.name.as_str()).zip(&rocs).collect();
    let decisions: Vec<_> = featured.iter().map(|run| Decisions::of(&run.name, &run.accuracies.cosine)).collect();
    let samples: Vec<_> = featured.iter().filter_map(|run| Some((run.name.as_str(), run.sample.as_ref()?))).collect();
    let pictures = transfer.pictures.as_ref().map(Pictures::Loaded);
    let items = Items { ids: target.ids(), labels: Some(target.labels()), pictures: pictures.as_ref() };

    let mut sections = vec![accuracies];
    sections.extend(comparisons(results));
    sections.push(training(results, &lines)?);
    sections.push(report::spectra(&lines.iter().map(|run| (run.name.clone(), &run.spectra)).collect::<Vec<_>>())?);
    sections.extend(report::maps(&samples, &Cosine::default(), "cosine")?);
    sections.extend([
        report::curves(&curves)?,
        report::histograms(&decisions, pairs.same(), "the median of the folds' thresholds for the cosine")?,
        report::pair_mistakes(&format!("the cosine with {}", last.name), &last.accuracies.cosine, pairs, items),
        settings(transfer, results)?,
    ]);
    caveats.extend(limits(results));
    Ok(Page {
        title: "Transfer to unseen classes",
        subject: format!("Trained on {}, and tested on {}", results.source.in_words(), results.target.in_words()),
        findings: findings(featured[0], last, pairs.same()).into_iter().chain(backbone_finding(results)).collect(),
        caveats,
        sections,
    })
}

/// The first run, which the others are compared with, and the most accurate of those. Other seeds come last, and
/// controls before them. They keep their order.
fn chosen(runs: &[RunResult], most: usize) -> Vec<&RunResult> {
    let mut order: Vec<usize> = (0..runs.len()).collect();
    order[1..].sort_by(|&a, &b| runs[b].accuracies.cosine_accuracy.total_cmp(&runs[a].accuracies.cosine_accuracy));
    order[1..].sort_by_key(|&run| (runs[run].seed != runs[0].seed, runs[run].control.is_some()));
    order.truncate(most);
    order.sort_unstable();
    order.into_iter().map(|run| &runs[run]).collect()
}

fn findings(first: &RunResult, best: &RunResult, same: &[bool]) -> Vec<String> {
    let mut findings = vec![format!(
        "With {}, the cosine tells same from not-same rightly for {} of {} pairs from the target's classes. {}",
        best.name,
        report::share(&best.accuracies.estimates[&ScorerKind::Cosine]),
        count(same.len()),
        report::guessing(same),
    )];
    findings.extend(best.accuracies.differences.get(&ScorerKind::Cosine).map(|gap| report::compared(gap, &first.name)));
    findings
}

fn backbone_finding(results: &Results) -> Option<String> {
    let (backbone, alone) = results.backbone.as_ref().zip(results.pixels.as_ref())?;
    Some(format!(
        "With no adapter, the cosine of {backbone} is right for {}. {}",
        report::share(&alone.estimates[&ScorerKind::Cosine]),
        report::compared(alone.differences.get(&ScorerKind::Cosine)?, &results.runs[0].name),
    ))
}

fn limits(results: &Results) -> Vec<String> {
    let (runs, first) = (&results.runs, &results.runs[0]);
    let mut limits = report::class_caveats(first.accuracies.classes, &first.accuracies.estimates[&ScorerKind::Cosine]);
    if runs.iter().all(|run| run.seed == first.seed) {
        limits.push("All runs have one seed. Another would give other figures, and no interval covers that.".into());
    }
    let others = runs[1..].iter().filter(|run| run.seed == first.seed && run.control.is_none()).count();
    if others > 1 {
        limits.push(format!("The run named above is the best of {others} on these very pairs, which flatters it."));
    }
    if runs.iter().any(|run| run.heads != first.heads) && runs.iter().all(|run| run.control.is_none()) {
        limits.push("More heads also mean a larger gradient, so a gain need not come from their orthogonality.".into());
    }
    limits
}

fn accuracies(results: &Results) -> Result<Section> {
    let systems = results.systems();
    let first = &systems[0];
    let scorers: Vec<&str> = first.1.estimates.keys().map(|scorer| scorer.heading()).collect();
    let rows = |systems: &[(String, &Accuracies)], pick: fn(&Accuracies) -> Vec<Estimate>| -> Vec<_> {
        systems.iter().map(|(name, accuracies)| (name.clone(), pick(accuracies))).collect()
    };
    let estimates = rows(&systems, |accuracies| accuracies.estimates.values().copied().collect());
    let differences = rows(&systems[1..], |accuracies| accuracies.differences.values().copied().collect());

    let compared = if differences.is_empty() { &[][..] } else { &scorers };
    let header = ["Run"].iter().chain(&scorers).map(ToString::to_string);
    let mut table = Table::new(header.chain(compared.iter().map(|scorer| format!("{scorer}, difference"))));
    for (name, Accuracies { estimates, differences, .. }) in &systems {
        let gaps = differences.values().map(Estimate::signed_cell).chain(std::iter::repeat("-".render()));
        table.row(name, estimates.values().map(Estimate::cell).chain(gaps.take(compared.len())));
    }
    let mut text = "Same/not-same accuracies on the target, above their 95% intervals. Each fold of the pairs is \
                    decided by a threshold from the others. Joint Bayesian is fitted on the source"
        .to_owned();
    text += if scorers.len() > 2 { "; the third scorer is Joint Bayesian fitted on the other folds." } else { "." };
    let mut plots =
        vec![plots::intervals(("accuracy", "Accuracy", "share of pairs decided rightly"), &scorers, &estimates, None)?];
    if !differences.is_empty() {
        text += &format!(
            " Differences are from {} on the same resamples, so one can be clear even where two intervals overlap.",
            first.0
        );
        let title = format!("Difference from {}", first.0);
        plots.push(plots::intervals(("difference", &title, "accuracy gained"), &scorers, &differences, Some(0.0))?);
    }
    Ok(Section::new("Results").text(text).with(table).plots(plots))
}

fn comparisons(results: &Results) -> Option<Section> {
    let comparisons = results.shown_comparisons()?;
    let mut table =
        Table::new([&format!("{}, less", comparisons.first()?.of), "Figure", "Difference", "Margin of the seeds"]);
    for Comparison { against, figure, difference, seed_margin, .. } in comparisons {
        table.row(
            against,
            [figure.replace('_', " ").render(), difference.signed_cell(), figures::figure(*seed_margin).render()],
        );
    }
    let section = Section::new("Paired comparisons").text(
        "Each is a mean over the seeds, above its 95% interval. That covers other seeds if there are several, and for an \
         accuracy other classes too. A gain that is due to orthogonality should hold against both controls: one head \
         with a larger loss, and as many heads with no penalty.",
    );
    Some(section.with(table))
}

fn training(results: &Results, lines: &[&RunResult]) -> Result<Section> {
    let mut table = Table::new([
        "Run",
        "Validation error",
        "Head cosine",
        "Disagreement",
        "Effective rank",
        "Cut to",
        "Cost of the cut",
    ]);
    for run in &results.runs {
        let rates = [run.validation_error, run.max_head_cosine, run.head_disagreement].map(rate);
        let cut = run.rank_cut.as_ref().map_or(["-"; 2].map(String::from), |cut| {
            [cut.dimensions.to_string(), format!("{:+.4}", run.accuracies.cosine_accuracy - cut.cosine_accuracy)]
        });
        table.row(&run.name, rates.into_iter().chain([run.effective_rank.to_string()]).chain(cut));
    }
    let epochs: Vec<_> = lines.iter().map(|run| (run.name.as_str(), &run.epochs[..])).collect();
    let section = Section::new("Training").text(
        "The validation error is on samples of the source that were held out. Orthogonal heads have a cosine near \
         zero, and heads with equal probabilities no disagreement. The effective rank counts the directions that hold 99% \
         of the variance of the target's embeddings. The cut keeps those of the source, and its cost is the cosine \
         accuracy that is lost.",
    );
    Ok(section.with(table).plots(plots::training(&epochs)?))
}

fn settings(transfer: &Transfer<'_>, results: &Results) -> Result<Section> {
    // By way of text, since widening an `f32` would turn 0.3 into 0.30000001.
    let mut values = report::flattened(&serde_json::to_string(&transfer.settings)?.parse()?);
    // Each run has its own.
    values.retain(|(name, _)| name != "heads");
    values.extend(report::flattened(&serde_json::json!({ "device": transfer.device, "pairs": results.pairs })));
    values.sort();
    Ok(report::settings(values))
}
