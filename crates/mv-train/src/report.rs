use serde::{Deserialize, Serialize};

use crate::EpochReport;

/// What happened in a training run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainReport<Report = EpochReport> {
    /// What the objective recorded of every epoch, in order.
    pub epochs: Vec<Report>,
    /// The rows that were held out, ascending.
    pub validation_rows: Vec<usize>,
    /// Training speed, with loading and augmentation but without validation.
    pub images_per_second: f64,
}

impl TrainReport {
    /// The validation error of the finished model.
    pub fn validation_error(&self) -> Option<f64> {
        self.epochs.last()?.validation_error
    }

    /// The largest head cosine of the finished model.
    pub fn max_head_cosine(&self) -> Option<f64> {
        self.epochs.last()?.max_head_cosine
    }
}
