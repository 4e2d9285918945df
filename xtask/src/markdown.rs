//! Pieces of Markdown, padded so that they also read well in a terminal.

use std::path::PathBuf;

pub const ABSENT: &str = "-";

/// The first line is the header.
pub fn table(mut lines: Vec<Vec<String>>) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..lines[0].len()).map(width));
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let padded = lines.iter().map(|line| {
        let cells: String = line.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} ")).collect();
        cells + "|\n"
    });
    padded.collect()
}

pub fn headed_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    table([header.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect())
}

pub fn list(items: &[String]) -> String {
    items.iter().map(|item| format!("- {item}\n")).collect()
}

pub fn commands(lines: &[String]) -> String {
    format!("\n## Commands\n\n```sh\n{}\n```\n", lines.join("\n"))
}

/// A section of pictures, or nothing if there are none.
pub fn pictures(heading: &str, files: &[PathBuf]) -> String {
    let links = files.iter().map(|file| file.to_string_lossy().replace('\\', "/"));
    let images: String = links.map(|link| format!("\n![{link}]({link})\n")).collect();
    if images.is_empty() { images } else { format!("\n## {heading}\n{images}") }
}

/// Our figure, with any published one in brackets.
pub fn beside(ours: Option<f64>, published: Option<f64>) -> String {
    let ours = ours.map_or(ABSENT.into(), |ours| format!("{ours:.3}"));
    match published {
        Some(published) => format!("{ours} ({published:.3})"),
        None => ours,
    }
}
