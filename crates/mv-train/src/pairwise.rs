//! A loss without heads as an objective, validated by the nearest neighbours among held-out samples.

use candle_core::{Tensor, Var};
use mv_core::Silent;
use mv_linalg::{Copies, Embeddings, Labels};
use mv_loss::PairwiseLoss;

use crate::multiverse::CLASSMATES;
use crate::{BatchLoss, Epoch, EpochReport, Error, Found, Objective, Result, Sampler, Split};

/// The most held-out samples that are searched, as that takes the square of their number.
const SEARCHED_ROWS: usize = 2048;

/// The contrastive or the triplet loss, on batches with four samples of each of their classes.
#[derive(Clone, Copy, Debug)]
pub struct PairwiseObjective {
    /// The loss.
    pub loss: PairwiseLoss,
    /// The share of each class that is held out.
    pub validation: f64,
}

impl Objective for PairwiseObjective {
    type Report = EpochReport;

    const FIGURES: &'static [&'static str] = &["loss"];

    fn sampler(&self) -> Sampler {
        Sampler::with_classmates(CLASSMATES)
    }

    fn split(&self, labels: &Labels, copies: &Copies) -> Split {
        Split::within_classes(labels, self.validation).without_validating_copies(copies)
    }

    fn loss(&self, embeddings: &Tensor, labels: &[u32]) -> Result<BatchLoss> {
        let rows = Var::from_tensor(&embeddings.detach())?;
        let loss = self.loss.of(&rows, labels)?;
        let gradient = loss.backward()?.remove(&rows).map_or_else(|| rows.zeros_like(), Ok)?;
        Ok(BatchLoss { figures: loss.reshape(1)?, embeddings: gradient, parameters: Vec::new() })
    }

    fn assess(&self, epoch: &Epoch) -> Result<EpochReport> {
        let mut rows = epoch.split.validation.clone();
        rows.sort_by_key(|&row| epoch.labels.indices()[row]);
        rows.truncate(SEARCHED_ROWS);
        let search = || {
            let values = epoch.embed(&rows)?;
            let embeddings = Embeddings::from_f32(&values.flatten_all()?.to_vec1()?, values.dim(1)?)?;
            Ok::<_, Error>(Found::among(&embeddings.with_labels(epoch.labels.select(&rows))?, &Silent)?.map(|it| it.0))
        };
        let found = (!rows.is_empty()).then(search).transpose()?.flatten();
        Ok(EpochReport {
            cross_entropy: epoch.figures[0],
            penalty: 0.0,
            validation_error: found.map(|found| 1.0 - found.recall_at_1),
            max_head_cosine: None,
            head_disagreement: None,
            held_out: None,
        })
    }
}
