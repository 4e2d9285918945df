//! The scores of same and of not-same pairs, with the threshold between them.

use super::Plot;
use super::axis::{Axis, range};
use super::chart::{Chart, Shape};
use super::style::COLOURS;
use crate::Result;
use crate::error::require_match;
use crate::text::figure;

/// One score in this many may lie beyond each end, so that a long tail does not squeeze the rest.
const TAIL: usize = 1000;
const BLACK: usize = COLOURS - 1;

pub fn histogram(title: &str, scores: &[f64], same: &[bool], threshold: Option<f64>) -> Result<Plot> {
    require_match(!scores.is_empty() && scores.len() == same.len(), "the pairs")?;
    let mut ordered = scores.to_vec();
    let ends = [scores.len() / TAIL, scores.len() - 1 - scores.len() / TAIL];
    let ends = ends.map(|rank| *ordered.select_nth_unstable_by(rank, f64::total_cmp).1);
    let (low, high) = range(ends.into_iter().chain(threshold));
    let bins = scores.len().isqrt().clamp(10, 60);
    let width = (high - low) / bins as f64;

    let shares = [true, false].map(|kind| {
        let mut counts = vec![0.0; bins];
        for (score, _) in scores.iter().zip(same).filter(|&(_, &same)| same == kind) {
            counts[(((score - low) / width) as usize).min(bins - 1)] += 1.0;
        }
        let all = counts.iter().sum::<f64>().max(1.0);
        counts.into_iter().map(|count| count / all).collect::<Vec<_>>()
    });
    let heights = shares.iter().flatten().copied().chain([0.0]);
    let label = format!("threshold {}", figure(threshold));
    let mut chart = Chart::new(Axis::linear("score", [low, high]), Axis::linear("share of that kind's pairs", heights));
    for (series, (shares, name)) in shares.iter().zip(["same", "not same"]).enumerate() {
        let bar = |(bin, &share)| [bin, bin + 1].map(|edge: usize| (low + edge as f64 * width, share));
        let outline = shares.iter().enumerate().flat_map(bar);
        chart.mark(series, Shape::Area, outline.chain([(high, 0.0), (low, 0.0)]));
        chart.key(series, name);
    }
    if let Some(threshold) = threshold {
        chart.mark(BLACK, Shape::Line, [(threshold, 0.0), (threshold, chart.y.ends.1)]);
        chart.key(BLACK, &label);
    }
    chart.draw("scores", title)
}
