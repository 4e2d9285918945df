use candle_core::{Device, Tensor};
use mv_loss::{Gradients, Heads, MultiverseLoss};
use mv_models::{Form, Network};
use rand::RngCore;
use serde::{Deserialize, Serialize};

use crate::optimiser::{Sgd, length};
use crate::{Result, TrainSettings};

/// A network and its heads with first weights.
pub(crate) fn initialise(settings: &TrainSettings, classes: usize, device: &Device) -> Result<(Network, Heads)> {
    let form = if settings.loss.portable { Form::Portable } else { Form::Fastest };
    let network = Network::new(&settings.network, settings.seed, device)?.with_form(form);
    let heads = Heads::new(settings.heads, classes, network.dimensions(), settings.seed, device)?;
    Ok((network, heads))
}

/// Runs `work` on one of rayon's threads. From outside the pool, each of a step's many short parallel loops would
/// put the caller to sleep and wake it again.
pub(crate) fn on_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

/// The training step: forward, loss, backward and update.
pub(crate) struct Stepper<'a> {
    network: &'a Network,
    heads: &'a Heads,
    loss: MultiverseLoss,
    seed: u64,
    clip: Option<f64>,
    pub optimiser: Sgd,
}

/// The parts of a batch's loss, before the update.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StepLoss {
    pub cross_entropy: f64,
    pub penalty: f64,
}

impl<'a> Stepper<'a> {
    pub fn new(network: &'a Network, heads: &'a Heads, settings: &TrainSettings) -> Result<Self> {
        let backbone = network.parameters().into_iter().map(|(_, parameter)| parameter);
        let parameters = backbone.chain([heads.weights().clone(), heads.biases().clone()]);
        let optimiser = Sgd::new(parameters, settings.momentum, settings.weight_decay)?;
        Ok(Self { network, heads, loss: settings.loss, seed: settings.seed, clip: settings.clip, optimiser })
    }

    pub fn step(&self, step: usize, images: &Tensor, labels: &[u32], rate: f64) -> Result<StepLoss> {
        let seed = mv_core::stream(self.seed, "step", step as u64).next_u64();
        let pass = self.network.record(images, seed)?;
        let Gradients { cross_entropy, penalty, embeddings, weights, biases, .. } =
            self.loss.gradients(self.heads, &pass.embeddings(), labels)?;
        let gradients = [pass.backward(&embeddings)?, vec![weights, biases]].concat();
        let share = self.clip.map_or(Ok(1.0), |limit| length(&gradients).map(|length| (limit / length).min(1.0)))?;
        self.optimiser.step(&gradients, share, rate)?;
        Ok(StepLoss { cross_entropy, penalty })
    }
}
