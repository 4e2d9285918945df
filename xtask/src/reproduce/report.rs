//! The results as Markdown, padded so that it also reads well in a terminal.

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
    let notes: String = notes.iter().map(|note| format!("- {note}\n")).collect();
    format!("# {}\n\n{}\n{notes}", results.title, table(&results.runs))
}

/// The content of `results.md`.
pub fn document(results: &Results) -> String {
    let mut text = summary(results);
    text += &format!("\n## Commands\n\n```sh\n{}\n```\n", results.commands.join("\n"));
    if !results.plots.is_empty() {
        text += "\n## Spectra of the target embeddings\n";
    }
    for plot in &results.plots {
        let link = plot.to_string_lossy().replace('\\', "/");
        text += &format!("\n![{link}]({link})\n");
    }
    text
}

fn table(rows: &[Row]) -> String {
    let header =
        ["Model", "Seed", "Validation error", "Cosine", "Joint Bayesian", "Max head cosine", "Rank", "Seconds"];
    let mut lines = vec![header.map(String::from)];
    lines.extend(rows.iter().map(cells));

    let widths = std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let padded = lines.iter().map(|line| {
        let cells: String = line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} ")).collect();
        cells + "|\n"
    });
    padded.collect()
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
