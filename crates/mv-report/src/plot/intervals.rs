//! Estimates with their intervals, a row for each system. It grows downwards, so any number of them fits.

use mv_eval::Estimate;

use super::Plot;
use super::axis::Axis;
use super::chart::{Chart, Shape};
use super::frame::shortened;
use super::style::COLOURS;
use crate::Result;

/// Estimates with their intervals, along the named axis. Each named row has one for the first few of the `series`.
///
/// A line marks `reference`.
pub fn intervals(
    (name, title, axis): (&str, &str, &'static str),
    series: &[&str],
    rows: &[(String, Vec<Estimate>)],
    reference: Option<f64>,
) -> Result<Plot> {
    let estimates = rows.iter().flat_map(|(_, estimates)| estimates);
    let values = estimates.flat_map(|estimate| [Some(estimate.value), estimate.low, estimate.high]).flatten();
    let ticks = rows.iter().enumerate().map(|(row, (name, _))| (-(row as f64), shortened(name, 28))).collect();
    let ends = (0.5 - rows.len().max(1) as f64, 0.5);
    let mut chart =
        Chart::new(Axis::linear(axis, values.chain(reference)), Axis { name: "", scale: |row| row, ends, ticks });
    chart.height = 56 + (rows.len() * (18 + 9 * series.len())).max(90) as u32;
    if let Some(reference) = reference {
        chart.mark(COLOURS - 1, Shape::Line, [(reference, ends.0), (reference, ends.1)]);
    }
    for (row, (_, estimates)) in rows.iter().enumerate() {
        for (at, estimate) in estimates.iter().enumerate() {
            let y = 0.5 - row as f64 - (at as f64 + 1.5) / (series.len() + 2) as f64;
            chart.mark(at, Shape::Line, [estimate.low, estimate.high].into_iter().flatten().map(|end| (end, y)));
            chart.mark(at, Shape::Dots, [(estimate.value, y)]);
        }
    }
    series.iter().enumerate().for_each(|(at, name)| chart.key(at, name));
    chart.draw(name, title)
}
