use serde::{Deserialize, Serialize};

/// What happened in a training run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainReport {
    /// Every epoch, in order.
    pub epochs: Vec<EpochReport>,
    /// The rows that were held out, ascending.
    pub validation_rows: Vec<usize>,
    /// Training speed, with loading and augmentation but without validation.
    pub images_per_second: f64,
}

/// The state of training after one epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EpochReport {
    /// The mean training cross entropy of one head.
    pub cross_entropy: f64,
    /// The mean orthogonality penalty, before lambda.
    pub penalty: f64,
    /// The share of held-out images that the heads together put in the wrong class; `None` if there are none.
    pub validation_error: Option<f64>,
    /// See [`Heads::max_cosine`](mv_loss::Heads::max_cosine); `None` with one head.
    pub max_head_cosine: Option<f64>,
    /// See [`Heads::disagreement`](mv_loss::Heads::disagreement); `None` with one head.
    pub head_disagreement: Option<f64>,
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
