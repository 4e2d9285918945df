//! One training step: gradients, then an update.

use candle_core::{Tensor, Var};
use rand::RngCore;

use crate::error::require;
use crate::optimiser::{Sgd, length};
use crate::{BatchLoss, Error, Objective, Result, Schedule, Trainable};

/// Takes training steps in two halves, between which several processes can average their gradients.
pub struct Stepper<'a, O> {
    network: &'a dyn Trainable,
    objective: &'a O,
    seed: u64,
    clip: Option<f64>,
    optimiser: Sgd,
}

/// What a batch has to say, before any update.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepGradients {
    /// One for each of [`Objective::FIGURES`].
    pub figures: Vec<f64>,
    /// One for each of the network's parameters, and then for each of the objective's.
    pub tensors: Vec<Tensor>,
}

impl<'a, O: Objective> Stepper<'a, O> {
    /// A stepper whose optimiser is at rest.
    pub fn new(network: &'a dyn Trainable, objective: &'a O, schedule: &Schedule) -> Result<Self> {
        schedule.check()?;
        let groups = [network.parameter_groups(), objective.parameter_groups()].concat();
        for rate in groups.iter().map(|group| group.rate) {
            require(["rate", "a group's rate"], rate, rate >= 0.0 && rate.is_finite(), "at least 0 and finite")?;
        }
        let optimiser = Sgd::new(groups, schedule.momentum, schedule.weight_decay)?;
        Ok(Self { network, objective, seed: schedule.seed, clip: schedule.clip, optimiser })
    }

    /// The forward pass, the loss and the backward pass. The number of the `step` fixes what is random in them.
    pub fn gradients(&self, step: usize, inputs: &Tensor, labels: &[u32]) -> Result<StepGradients> {
        let pass = self.network.forward(inputs, mv_core::stream(self.seed, "step", step as u64).next_u64())?;
        let BatchLoss { figures, embeddings, parameters } = self.objective.loss(pass.embeddings(), labels)?;
        if figures.len() != O::FIGURES.len() {
            return Err(Error::Contract("a batch's loss must have each of the objective's figures"));
        }
        Ok(StepGradients { figures, tensors: [pass.backward(&embeddings)?, parameters].concat() })
    }

    /// Shortens the gradients if they are too long, and moves each group at its multiple of `rate`.
    pub fn update(&self, gradients: &StepGradients, rate: f64) -> Result<()> {
        let tensors = &gradients.tensors;
        if !self.optimiser.fits(tensors) {
            return Err(Error::Contract("each parameter must have a gradient of its shape"));
        }
        let share = self.clip.map_or(Ok(1.0), |limit| length(tensors).map(|length| (limit / length).min(1.0)))?;
        Ok(self.optimiser.step(tensors, share, rate)?)
    }

    /// The optimiser's whole state.
    pub(crate) fn state(&self) -> Vec<(String, Var)> {
        self.optimiser.velocities()
    }
}

/// Runs `work` on one of rayon's threads. From outside the pool, each of a step's many short parallel loops would
/// put the caller to sleep and wake it again.
pub(crate) fn on_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}
