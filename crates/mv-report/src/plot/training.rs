//! How training went, epoch by epoch.

use super::Plot;
use super::axis::Axis;
use super::chart::{Chart, Shape};
use crate::Result;

/// The figures of one epoch of training.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Epoch {
    /// The mean cross entropy of one head.
    pub cross_entropy: f64,
    /// The share of held-out samples that got the wrong class, if any were held out.
    pub validation_error: Option<f64>,
    /// The largest cosine between two heads, if there are several.
    pub max_head_cosine: Option<f64>,
}

/// A plot for each figure that any of the named runs has.
pub fn training(runs: &[(&str, &[Epoch])]) -> Result<Vec<Plot>> {
    let epochs = runs.iter().map(|(_, epochs)| epochs.len()).max().unwrap_or(0);
    let plot = |name, title, axis, figure: fn(&Epoch) -> Option<f64>| {
        let values: Vec<f64> = runs.iter().flat_map(|(_, epochs)| epochs.iter().filter_map(figure)).collect();
        if values.is_empty() {
            return None;
        }
        let mut chart =
            Chart::new(Axis::counting("epoch", epochs), Axis::linear(axis, values.into_iter().chain([0.0])));
        for (series, &(name, epochs)) in runs.iter().enumerate() {
            if epochs.iter().any(|epoch| figure(epoch).is_some()) {
                chart.mark(series, Shape::Line, (1..).map(f64::from).zip(epochs.iter().filter_map(figure)));
                chart.key(series, name);
            }
        }
        Some(chart.draw(name, title))
    };
    let plots = [
        plot("training-loss", "Training loss", "cross entropy of one head", |epoch| Some(epoch.cross_entropy)),
        plot("validation-error", "Validation error", "share in the wrong class", |epoch| epoch.validation_error),
        plot("head-cosine", "Head cosine", "largest cosine between heads", |epoch| epoch.max_head_cosine),
    ];
    plots.into_iter().flatten().collect()
}
