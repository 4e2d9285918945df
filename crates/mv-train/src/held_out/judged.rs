//! An objective whose epochs are judged on held-out classes.

use candle_core::{Tensor, Var};
use mv_core::{Muted, Observer};
use mv_linalg::{Copies, Labels};

use super::{Found, HeldOut};
use crate::objective::variables;
use crate::{
    BatchLoss, Batcher, Epoch, EpochReport, Objective, ParameterGroup, Result, Sampler, Samples, Split, Trainable,
};

/// The held-out classes, and the figure to beat.
pub(crate) struct Judge {
    pub samples: Samples,
    /// With no epoch kept yet.
    pub start: HeldOut,
    /// It cannot be if it has another size than was asked for.
    pub may_keep_untouched: bool,
}

/// Keeps a copy of the best variables so far among its statistics, so that checkpoints hold them too.
pub(crate) struct Judged<'a, O> {
    inner: &'a O,
    judge: &'a Judge,
    network: &'a dyn Trainable,
    batcher: &'a Batcher,
    observer: &'a dyn Observer,
    /// Each one's name, itself, and its best values.
    variables: Vec<(String, Var, Var)>,
    best_merit: Var,
}

impl Judge {
    fn first_merit(&self) -> f32 {
        if self.may_keep_untouched { self.start.merit(self.start.untouched) } else { -1.0 }
    }

    /// Of equals the latest is kept.
    pub fn verdict(&self, epochs: &[EpochReport]) -> HeldOut {
        let merits = epochs.iter().map(|epoch| self.start.merit(epoch.held_out.unwrap_or_default()));
        let best = [self.first_merit()].into_iter().chain(merits).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        HeldOut { kept_epoch: best.map_or(0, |(epoch, _)| epoch), ..self.start }
    }
}

impl<'a, O: Objective> Judged<'a, O> {
    pub fn new(
        inner: &'a O,
        judge: &'a Judge,
        network: &'a dyn Trainable,
        batcher: &'a Batcher,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let copied = |(name, live): (String, Var)| Var::from_tensor(&live.detach()).map(|best| (name, live, best));
        let variables = variables(network, inner).into_iter().map(copied).collect::<candle_core::Result<_>>()?;
        let best_merit = Var::new(&[judge.first_merit()], &batcher.device)?;
        Ok(Self { inner, judge, network, batcher, observer, variables, best_merit })
    }

    /// Gives the network and the objective their best values back.
    pub fn restore(&self) -> Result<()> {
        Ok(self.variables.iter().try_for_each(|(_, live, best)| live.set(best))?)
    }
}

impl<O: Objective<Report = EpochReport>> Objective for Judged<'_, O> {
    type Report = EpochReport;

    const FIGURES: &'static [&'static str] = O::FIGURES;

    fn parameter_groups(&self) -> Vec<ParameterGroup> {
        self.inner.parameter_groups()
    }

    fn statistics(&self) -> Vec<(String, Var)> {
        let best = self.variables.iter().map(|(name, _, best)| (format!("best.{name}"), best.clone()));
        self.inner
            .statistics()
            .into_iter()
            .chain(best)
            .chain([("best_merit".into(), self.best_merit.clone())])
            .collect()
    }

    fn sampler(&self) -> Sampler {
        self.inner.sampler()
    }

    fn split(&self, labels: &Labels, copies: &Copies) -> Split {
        self.inner.split(labels, copies)
    }

    fn loss(&self, embeddings: &Tensor, labels: &[u32]) -> Result<BatchLoss> {
        self.inner.loss(embeddings, labels)
    }

    fn is_mean_over_samples(&self) -> bool {
        self.inner.is_mean_over_samples()
    }

    fn assess(&self, epoch: &Epoch) -> Result<EpochReport> {
        let report = self.inner.assess(epoch)?;
        let rows = self.batcher.embed(self.network, &self.judge.samples, &Muted(self.observer))?;
        // Embeddings that cannot be searched have collapsed, and find nothing.
        let (found, _) = Found::among(&rows, self.observer)?.unwrap_or_default();
        let merit = self.judge.start.merit(found);
        if merit >= self.best_merit.to_vec1::<f32>()?[0] {
            self.best_merit.set(&Tensor::new(&[merit], &self.batcher.device)?)?;
            self.variables.iter().try_for_each(|(_, live, best)| best.set(live))?;
        }
        Ok(EpochReport { held_out: Some(found), ..report })
    }

    fn has_diverged(&self, figures: &[f64]) -> bool {
        self.inner.has_diverged(figures)
    }

    /// An epoch that is not kept needs no mending.
    fn conclude(&self, last: &EpochReport, observer: &dyn Observer) {
        if self
            .best_merit
            .to_vec1()
            .is_ok_and(|best: Vec<f32>| best[0] == self.judge.start.merit(last.held_out.unwrap_or_default()))
        {
            self.inner.conclude(last, observer);
        }
    }
}
