//! The pieces of `results.md`.

use std::path::PathBuf;

/// The title, the table and what is needed to read it.
pub fn summary(title: &str, table: &str, notes: &[String]) -> String {
    let notes: String = notes.iter().map(|note| format!("- {}\n", mv_core::printable(note))).collect();
    format!("# {title}\n\n{table}\n{notes}")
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
