//! The results of a transfer experiment as Markdown.

use super::markdown;
use super::results::{Results, Row};

const ABSENT: &str = "-";

/// The title, the table and what is needed to read it.
pub fn summary(results: &Results) -> String {
    let mut notes = results.notes.to_vec();
    if let Some(protocol) = &results.protocol {
        let (source, target) = (&protocol.source, &protocol.target);
        notes.push(format!(
            "Source: {} images of {} classes. Target: {} images of {} classes, scored on {} pairs.",
            source.rows, source.classes, target.rows, target.classes, protocol.pairs
        ));
    }
    notes.push("Mk has k heads. Cosine and Joint Bayesian are same/not-same accuracies on the target.".into());
    notes.push(match results.published_source {
        Some(source) => format!("Figures in brackets were published in {source}."),
        None => "There are no published figures for this experiment.".into(),
    });
    format!("# {}\n\n{}\n{}", results.title, table(&results.runs), markdown::list(&notes))
}

/// The content of `results.md`.
pub fn document(results: &Results) -> String {
    let plots = markdown::pictures("Spectra of the target embeddings", &results.plots);
    summary(results) + &markdown::commands(&results.commands) + &plots
}

fn table(rows: &[Row]) -> String {
    let header =
        ["Model", "Seed", "Validation error", "Cosine", "Joint Bayesian", "Max head cosine", "Rank", "Seconds"];
    markdown::table([header.map(String::from)].into_iter().chain(rows.iter().map(cells)).map(Vec::from).collect())
}

fn cells(Row { ours, published }: &Row) -> [String; 8] {
    let mut model = format!("M{}", ours.heads);
    if let Some(variant) = ours.control.as_ref().or(ours.orthogonality.as_ref().filter(|_| ours.heads > 1)) {
        model += &format!(" {variant}");
    }
    [
        model,
        ours.seed.to_string(),
        beside(ours.validation_error, published.map(|row| row.validation_error)),
        beside(ours.cosine_accuracy, published.map(|row| row.cosine_accuracy)),
        beside(ours.joint_bayesian_accuracy, published.map(|row| row.joint_bayesian_accuracy)),
        ours.max_head_cosine.map_or(ABSENT.into(), |cosine| format!("{cosine:.4}")),
        ours.effective_rank.to_string(),
        format!("{:.0}", ours.seconds),
    ]
}

fn beside(ours: f64, published: Option<f64>) -> String {
    match published {
        Some(published) => format!("{ours:.3} ({published:.3})"),
        None => format!("{ours:.3}"),
    }
}
