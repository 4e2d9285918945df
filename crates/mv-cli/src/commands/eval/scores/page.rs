//! Another system's scores as a web page.

use anyhow::Result;
use maud::Render;
use mv_data::ScoreList;
use mv_eval::{Bootstrap, Intervals, PairSet, Roc, verify_scores};
use mv_linalg::Embeddings;

use crate::figures::{Estimate, Figures, GLOSSARY, default_resamples, figure};
use crate::report::{self, Decisions, Page, Section, Table, count};

pub fn page(name: &str, list: &ScoreList, (roc, figures): (&Roc, &Figures), seed: u64, last: Section) -> Result<Page> {
    // Too few pairs of a kind leave the figures without intervals.
    let intervals = intervals(list, seed).ok().flatten();
    let auc = Estimate::new(figures.auc, intervals.map(|all| all.auc));
    let eer = Estimate::new(figures.eer, intervals.map(|all| all.eer));
    let mut table = Table::new(["Figure", "Value"]);
    // The figures begin with these two.
    let mut with_intervals = [auc.cell(), eer.cell()].into_iter();
    for (name, value) in figures.named() {
        table.row(name, [with_intervals.next().unwrap_or_else(|| figure(value).render())]);
    }
    let threshold = roc.at_false_accept_rate(figures.eer)?.threshold;
    let decisions = [Decisions { name, scores: &list.scores, threshold }];

    let mut caveats = vec![match intervals {
        Some(_) => "A score file names no classes, so the intervals take the pairs as independent. Where pairs share \
                    a class, as they usually do, the intervals are too narrow."
            .into(),
        None => "There are too few pairs for intervals.".into(),
    }];
    caveats.push("The threshold was chosen on these very scores.".into());
    if figures.auc < 0.5 {
        caveats.push("Same pairs score lower than the others. If the scores are distances, negate them.".into());
    }
    Ok(Page {
        title: "Scores",
        subject: format!("{} pairs from {name}", count(list.scores.len())),
        findings: vec![format!(
            "At the threshold where false accepts are as common as false rejects, {} of the decisions are wrong. \
             Guessing would give 50%.",
            report::share(&eer)
        )],
        caveats,
        sections: vec![
            Section::new("Results").text(format!("Small figures are 95% intervals. {GLOSSARY}")).with(table),
            report::curves(&[(name, roc)])?,
            report::histograms(&decisions, &list.same, "the threshold of the equal error rate")?,
            mistakes(list, threshold),
            last,
        ],
    })
}

/// Each pair is resampled as a class of its own.
fn intervals(ScoreList { scores, same, .. }: &ScoreList, seed: u64) -> Result<Option<Intervals>> {
    let pairs = PairSet::dealt((0..scores.len()).map(|pair| (pair, pair)).collect(), same.clone(), 2, seed)?;
    let rows = Embeddings::new(scores.clone(), 1)?;
    let bootstrap = Bootstrap::new(&rows, &pairs, default_resamples(&pairs), seed)?;
    Ok(bootstrap.resample(&verify_scores(scores, same, pairs.folds())?)?.intervals())
}

fn mistakes(ScoreList { scores, same, .. }: &ScoreList, threshold: Option<f64>) -> Section {
    let accepted: Vec<bool> = scores.iter().map(|&score| threshold.is_some_and(|least| score >= least)).collect();
    let mut section = Section::new("Worst mistakes")
        .text("The wrong decisions with the most extreme scores. Pairs are numbered from 1, in the order of the file.");
    for (heading, worst) in report::worst_pairs(scores, same, &accepted) {
        let mut table = Table::new(["Pair", "Score"]);
        worst.into_iter().for_each(|pair| table.row(pair + 1, [figure(scores[pair])]));
        section = section.subheading(heading).with(table);
    }
    section
}
