//! Iterating either form of EM until it gains too little.

use faer::Mat;
use mv_core::{Event, Observer};

use super::em::{Estimate, Parameters};
use super::evidence::Evidence;
use super::factors::Means;
use crate::{Result, StopReason, Warning};

/// A factor is dropped if that costs less than this share of the least gain.
const NEGLIGIBLE_SHARE: f64 = 1e-3;

pub(super) struct Climb<'a> {
    /// In log-likelihood per sample.
    pub least_gain: f64,
    pub max_iterations: usize,
    pub observer: &'a dyn Observer,
}

/// A model, the log-likelihood per sample at the start and after each iteration, and why they ended.
type Climbed<Model> = (Model, Vec<f64>, StopReason);

impl Climb<'_> {
    /// `between` is the covariance of the class means.
    pub fn run(&self, evidence: &Evidence, between: Mat<f64>, accelerate: bool) -> Result<Climbed<Parameters>> {
        if accelerate
            && self.max_iterations > 0
            && let Some(means) = Means::new(evidence)?
        {
            let step = |from: &_| means.step(from, NEGLIGIBLE_SHARE * self.least_gain);
            let (factors, objective, reason) = self.from(means.start()?, step, |it| it.log_likelihood_per_sample)?;
            return Ok((means.parameters(&factors), objective, reason));
        }
        let start = Parameters { mean: vec![0.0; between.nrows()], between, within: evidence.within.clone() };
        let step = |from: &Estimate| Estimate::new(from.step(evidence), evidence);
        let (estimate, objective, reason) =
            self.from(Estimate::new(start, evidence)?, step, |it| it.log_likelihood_per_sample)?;
        Ok((estimate.parameters(), objective, reason))
    }

    fn from<Model>(
        &self,
        mut model: Model,
        step: impl Fn(&Model) -> Result<Model>,
        likelihood: impl Fn(&Model) -> f64,
    ) -> Result<Climbed<Model>> {
        let mut objective = vec![likelihood(&model)];
        for iteration in 1..=self.max_iterations {
            self.observer.check()?;
            let next = step(&model)?;
            let gain = likelihood(&next) - likelihood(&model);
            // At the top, rounding may leave a step lower.
            if gain >= 0.0 {
                model = next;
            }
            objective.push(likelihood(&model));
            self.observer.on_event(Event::Advanced { done: iteration as u64 });
            if gain < self.least_gain {
                return Ok((model, objective, StopReason::Converged));
            }
        }
        if self.max_iterations > 0 {
            self.observer.warn(Warning::StillImproving { iterations: self.max_iterations });
        }
        Ok((model, objective, StopReason::IterationLimit))
    }
}
