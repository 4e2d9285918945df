//! `report.html`: one self-contained file, in the style of the binary's own reports.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub const FILE: &str = "report.html";
const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

pub fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body { header { h1 { (title) } } main { (body) } }
        }
    };
    page.into_string() + "\n"
}

/// The first line is the header.
pub fn table<Cell: maud::Render>(lines: &[Vec<Cell>]) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for name in &lines[0] { th { (name) } } } }
                tbody { @for line in &lines[1..] { tr { @for cell in line { td { (cell) } } } } }
            }
        }
    }
}

/// Notes are plain text but for Markdown's code spans.
pub fn list(notes: &[String]) -> Markup {
    html! {
        ul {
            @for note in notes {
                li {
                    @for (at, part) in note.split('`').enumerate() {
                        @if at % 2 == 1 { code { (part) } } @else { (part) }
                    }
                }
            }
        }
    }
}

pub fn commands(lines: &[String]) -> Markup {
    html! { section { h2 { "Commands" } pre { (lines.join("\n")) } } }
}

/// The content of a report that the binary wrote. It has escaped all text, so these tags can only be its own.
pub fn content_of(report: &Path) -> Result<Markup> {
    let page = read(report)?;
    let content = page.split_once("<main>").and_then(|(_, rest)| rest.rsplit_once("</main>"));
    let (content, _) = content.with_context(|| format!("{} is not a report; {REMEDY}", report.display()))?;
    Ok(PreEscaped(content.into()))
}

/// An SVG file that the binary drew.
pub fn picture(file: &Path) -> Result<Markup> {
    Ok(html! { div.scroll { (PreEscaped(read(file)?)) } })
}

const REMEDY: &str = "use a binary built from this checkout";

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}; {REMEDY}", file.display()))
}
