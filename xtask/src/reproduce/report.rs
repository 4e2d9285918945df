//! The results of a transfer experiment as Markdown and as a web page.

use std::path::Path;

use maud::{Markup, html};

use super::html;
use super::results::{Accuracies, EnsembleRow, Results, Row};
use crate::markdown::{self, ABSENT, beside};

/// Columns that are left out when they are empty.
const STANDARD_ERROR: &str = "Standard error";
const ON_FOLDS: &str = "Joint Bayesian on folds";

/// The title, the table and what is needed to read it.
pub fn summary(results: &Results) -> String {
    format!("# {}\n\n{}\n{}", results.title, markdown::table(table(results)), markdown::list(&notes(results)))
}

fn notes(results: &Results) -> Vec<String> {
    let mut notes = results.notes.to_vec();
    if let Some(protocol) = &results.protocol {
        let (source, target) = (&protocol.source, &protocol.target);
        notes.push(format!(
            "Source: {} images of {} classes. Target: {} images of {} classes, scored on {} pairs.",
            source.rows, source.classes, target.rows, target.classes, protocol.pairs
        ));
    }
    notes.push("Mk has k heads. Cosine and Joint Bayesian are same/not-same accuracies on the target.".into());
    if results.runs.iter().any(|row| row.ours.accuracies.standard_error.is_some()) {
        notes.push("The standard error is that of the cosine accuracy, over the folds.".into());
    }
    if results.runs.iter().any(|row| row.ours.accuracies.joint_bayesian_on_folds_accuracy.is_some()) {
        notes.push(format!("Joint Bayesian is fitted on the source, and {ON_FOLDS} on the target's training folds."));
    }
    notes.push(match results.published_source {
        Some(source) => format!("Figures in brackets were published in {source}."),
        None => "There are no published figures for this experiment.".into(),
    });
    notes
}

/// The content of `results.md`.
pub fn document(results: &Results) -> String {
    let plots = markdown::pictures("Spectra and t-SNE of the target embeddings", &results.plots);
    summary(results) + &markdown::commands(&results.commands) + &plots
}

/// The content of `report.html`. `details` are the binary's own reports, each with its call's folder.
pub fn page(results: &Results, details: &[(&Path, Markup)]) -> String {
    let heading = if results.published_source.is_some() { "Beside the published figures" } else { "Overview" };
    let body = html! {
        section { h2 { (heading) } (html::table(&table(results))) (html::list(&notes(results))) }
        @if let [(_, only)] = details {
            (only)
        } @else {
            @for (folder, content) in details { details open { summary { "Runs: " (folder.display()) } (content) } }
        }
    };
    html::page(results.title, &body)
}

/// One line of the table, by column.
type Line = [String; 10];

fn table(results: &Results) -> Vec<Vec<String>> {
    let header = [
        "Model",
        "Seed",
        "Validation error",
        "Cosine",
        STANDARD_ERROR,
        "Joint Bayesian",
        ON_FOLDS,
        "Max head cosine",
        "Rank",
        "Seconds",
    ];
    let lines: Vec<Line> = (results.runs.iter().map(run_line))
        .chain(results.ensemble.iter().map(ensemble_line))
        .chain(results.pixels.iter().map(|pixels| scored_line("Raw pixels".into(), pixels, [None; 3])))
        .collect();
    let is_shown = |&column: &usize| {
        ![STANDARD_ERROR, ON_FOLDS].contains(&header[column]) || lines.iter().any(|line| line[column] != ABSENT)
    };
    let shown = |line: &Line| (0..header.len()).filter(is_shown).map(|column| line[column].clone()).collect();
    [header.map(String::from)].iter().chain(&lines).map(shown).collect()
}

fn run_line(Row { ours, published }: &Row) -> Line {
    let mut model = format!("M{}", ours.heads);
    if let Some(variant) = ours.control.as_ref().or(ours.orthogonality.as_ref().filter(|_| ours.heads > 1)) {
        model += &format!(" {variant}");
    }
    let figures = published.map_or([None; 3], |row| {
        [Some(row.cosine_accuracy), Some(row.joint_bayesian_accuracy), row.joint_bayesian_on_folds_accuracy]
    });
    let mut line = scored_line(model, &ours.accuracies, figures);
    let [_, seed, validation_error, .., head_cosine, rank, seconds] = &mut line;
    *seed = ours.seed.to_string();
    *validation_error = beside(ours.validation_error, published.map(|row| row.validation_error));
    *head_cosine = ours.max_head_cosine.map_or(ABSENT.into(), |cosine| format!("{cosine:.4}"));
    *rank = ours.effective_rank.to_string();
    *seconds = format!("{:.0}", ours.seconds);
    line
}

fn ensemble_line(EnsembleRow { ours, published }: &EnsembleRow) -> Line {
    let figures = published.map_or([None; 3], |row| {
        [Some(row.cosine_accuracy), Some(row.joint_bayesian_accuracy), row.joint_bayesian_on_folds_accuracy]
    });
    scored_line(format!("Ensemble of {} M1", ours.members), &ours.accuracies, figures)
}

/// A line without the columns that only a training run has. The last argument holds the published figures.
fn scored_line(model: String, ours: &Accuracies, [cosine, on_source, on_folds]: [Option<f64>; 3]) -> Line {
    let absent = || ABSENT.to_owned();
    [
        model,
        absent(),
        absent(),
        beside(Some(ours.cosine_accuracy), cosine),
        beside(ours.standard_error, None),
        beside(ours.joint_bayesian_accuracy, on_source),
        beside(ours.joint_bayesian_on_folds_accuracy, on_folds),
        absent(),
        absent(),
        absent(),
    ]
}
