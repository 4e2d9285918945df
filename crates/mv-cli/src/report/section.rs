//! The pieces of a page. All text is escaped on its way in.

use maud::{Markup, PreEscaped, Render, html};

use crate::figures::{Estimate, figure};
use crate::plots::Plot;

pub struct Section {
    heading: &'static str,
    parts: Vec<Markup>,
    pub(super) plots: Vec<Plot>,
}

impl Section {
    pub fn new(heading: &'static str) -> Self {
        Self { heading, parts: Vec::new(), plots: Vec::new() }
    }

    pub fn with(mut self, part: impl Render) -> Self {
        self.parts.push(part.render());
        self
    }

    pub fn text(self, text: impl AsRef<str>) -> Self {
        self.with(html! { p { (text.as_ref()) } })
    }

    pub fn subheading(self, text: impl AsRef<str>) -> Self {
        self.with(html! { h3 { (text.as_ref()) } })
    }

    /// Side by side where there is room. Each also becomes a file.
    pub fn plots(mut self, plots: impl IntoIterator<Item = Plot>) -> Self {
        let start = self.plots.len();
        self.plots.extend(plots);
        let grid = html! { div.plots { @for plot in &self.plots[start..] { figure { (PreEscaped(&plot.svg)) } } } };
        self.with(grid)
    }
}

impl Render for Section {
    fn render(&self) -> Markup {
        html! { section { h2 { (self.heading) } @for part in &self.parts { (part) } } }
    }
}

/// The first column names the row.
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<Markup>>,
    of_words: bool,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { header: header.into_iter().map(|name| name.to_string()).collect(), rows: Vec::new(), of_words: false }
    }

    /// For columns of text that may wrap, and a last one of numbers.
    pub fn of_words(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { of_words: true, ..Self::new(header) }
    }

    pub fn row(&mut self, name: impl Render, cells: impl IntoIterator<Item = impl Render>) {
        self.rows.push([name.render()].into_iter().chain(cells.into_iter().map(|cell| cell.render())).collect());
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        html! {
            div.scroll {
                table class=[self.of_words.then_some("words")] {
                    thead { tr { @for name in &self.header { th { (name) } } } }
                    tbody { @for row in &self.rows { tr { @for cell in row { td { (cell) } } } } }
                }
            }
        }
    }
}

impl Estimate {
    /// The value, above its interval.
    pub fn cell(&self) -> Markup {
        self.spelled(figure)
    }

    pub fn signed_cell(&self) -> Markup {
        self.spelled(|value| format!("{value:+.4}"))
    }

    fn spelled(&self, spell: fn(f64) -> String) -> Markup {
        html! {
            (spell(self.value))
            @if let Some((low, high)) = self.interval() { " " small { (spell(low)) " to " (spell(high)) } }
        }
    }
}
