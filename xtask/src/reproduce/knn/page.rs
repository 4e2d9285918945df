//! The comparison as a web page.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, Render, html};

use super::paired::Difference;
use super::report::{MethodResult, Results, TableResults};
use crate::project::prepare_folder;
use crate::reproduce::html;

/// The standard errors on each side of a 95% interval, between Student's figure for 20 folds and the normal one.
const REACH: f64 = 2.0;
const WIDTH: f64 = 480.0;
/// Where the axis starts and ends, in pixels.
const LEFT: f64 = 125.0;
const RIGHT: f64 = 455.0;
const ROW: f64 = 24.0;
const TOP: f64 = 36.0;

impl Difference {
    /// In points.
    fn ends(&self) -> [f64; 2] {
        [-REACH, REACH].map(|errors| 100.0 * (self.mean + errors * self.standard_error))
    }
}

impl Results<'_> {
    /// Also writes each table's plot to `plots/` in `out`.
    pub fn page(&self, out: &Path) -> Result<String> {
        let plots = Vec::from_iter(self.tables.iter().map(plot));
        prepare_folder(&out.join("plots"))?;
        for (table, plot) in self.tables.iter().zip(&plots) {
            mv_core::write_atomically(out.join("plots").join(format!("{}.svg", table.name)), plot.0.as_bytes())?;
        }
        let pictures = self.plots.iter().map(|file| html::picture(&out.join(file))).collect::<Result<Vec<_>>>()?;
        let methods = &self.tables[0].runs;
        let mut lines =
            vec![["Data"].into_iter().chain(methods.iter().map(|run| run.method)).map(str::render).collect()];
        for table in &self.tables {
            lines.push([table.name.render()].into_iter().chain(table.runs.iter().map(cell)).collect());
        }
        let body = html! {
            section.finding {
                p { "Where each method is clearly better or worse than " (methods[0].method) ":" }
                ul { @for at in 1..methods.len() { li { b { (methods[at].method) } ": " (self.verdict(at)) } } }
                h3 { "How far to trust it" }
                ul {
                    li { "A difference is clear when its 95% interval, two standard errors each way, excludes zero." }
                    li { "Repeated folds overlap and comparisons are many, so some clear differences may be chance." }
                }
            }
            section { h2 { "Results" } (html::table(&lines)) (html::list(&self.notes)) }
            section {
                h2 { "Differences from " (methods[0].method) }
                p { "With 95% intervals. Each plot has its own scale." }
                div.plots { @for plot in &plots { figure { (plot) } } }
            }
            @if !pictures.is_empty() { section { h2 { "The geometries" } @for picture in &pictures { (picture) } } }
            (html::commands(&self.commands))
        };
        Ok(html::page(self.title, &body))
    }

    fn verdict(&self, method: usize) -> String {
        let tables = |is_clear: fn([f64; 2]) -> bool| {
            let is_clear = |table: &&TableResults<'_>| {
                table.runs[method].difference.as_ref().is_some_and(|difference| is_clear(difference.ends()))
            };
            let names = Vec::from_iter(self.tables.iter().filter(is_clear).map(|table| table.name));
            if names.is_empty() { "none".into() } else { names.join(", ") }
        };
        format!("better on {}; worse on {}.", tables(|[low, _]| low > 0.0), tables(|[_, high]| high < 0.0))
    }
}

fn cell(result: &MethodResult<'_>) -> Markup {
    let text = result.cell();
    let (accuracy, difference) = text.split_once(' ').unwrap_or((&text, ""));
    html! { (accuracy) " " small { (difference) } }
}

/// A row for each method but the baseline, on an axis of whole points.
fn plot(table: &TableResults<'_>) -> Markup {
    let rows = Vec::from_iter(table.runs.iter().filter_map(|run| Some((run.method, run.difference.as_ref()?))));
    let ends = || rows.iter().flat_map(|(_, difference)| difference.ends());
    let (low, high) = (ends().fold(0.0, f64::min), ends().fold(1.0, f64::max));
    let step = [1.0, 2.0, 5.0, 10.0, 20.0].into_iter().find(|step| high - low <= 7.0 * step).unwrap_or(50.0);
    let (first, last) = ((low / step).floor(), (high / step).ceil());
    let x = |points: f64| format!("{:.1}", LEFT + (RIGHT - LEFT) * (points / step - first) / (last - first));
    let bottom = TOP + ROW * rows.len() as f64;
    let height = bottom + 46.0;
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height) viewBox={ "0 0 " (WIDTH) " " (height) }
            role="img" font-family="sans-serif" font-size="13" fill="#222b35" {
            title { (table.name) }
            rect width=(WIDTH) height=(height) fill="white" {}
            text x="12" y="22" font-size="15" font-weight="bold" { (table.name) }
            @for tick in (first as i32..=last as i32).map(|tick| f64::from(tick) * step) {
                @let ink = if tick == 0.0 { "black" } else { "#e4e7eb" };
                path d={ "M" (x(tick)) " " (TOP) "V" (bottom) } stroke=(ink) {}
                text x=(x(tick)) y=(bottom + 17.0) text-anchor="middle" { (format!("{tick}")) }
            }
            text x=(LEFT.midpoint(RIGHT)) y=(bottom + 37.0) text-anchor="middle" { "points of accuracy gained" }
            @for (at, (method, difference)) in rows.iter().enumerate() {
                @let (y, [low, high]) = (TOP + ROW * (at as f64 + 0.5), difference.ends());
                text x=(LEFT - 10.0) y=(y + 4.0) text-anchor="end" { (method) }
                path d={ "M" (x(low)) " " (y) "H" (x(high)) } stroke="#0072b2" stroke-width="2" {}
                circle cx=(x(100.0 * difference.mean)) cy=(y) r="4" fill="#0072b2" {}
            }
        }
    }
}
