//! The training loop, for any network and objective.

use std::time::Instant;

use candle_core::Tensor;
use mv_core::{Cancelled, Event, Muted, Observer};
use mv_linalg::Labels;

use crate::checkpoint::{Keeper, Position};
use crate::objective::variables;
use crate::samples::Input;
use crate::step::on_worker;
use crate::{
    Batcher, Checkpoints, Epoch, Error, Objective, Result, RunSettings, Samples, Schedule, Split, Start, Stepper,
    TrainReport, Trainable, saved,
};

/// In a run of fewer steps the weights move until the end, and the running statistics lag behind them.
const SHORT_RUN: usize = 1000;
/// Forward passes that then let the statistics catch up.
const SETTLING_PASSES: usize = 50;
/// About the most epochs that are described to the observer.
const NOTES: usize = 40;

/// Trains a network and its objective, in place.
///
/// ```
/// use mv_core::Silent;
/// use mv_loss::Heads;
/// use mv_models::Network;
/// use mv_train::*;
///
/// let samples = Samples::from(mv_data::generate_glyphs(0, 4, 10, 32, 1)?);
/// let batcher = Batcher::new(InputScale { mean: vec![200.0], deviation: vec![80.0] }, &Device::Cpu);
///
/// let mut shape = NetworkSettings::new(Architecture::Compact);
/// shape.channels = 1;
/// let network = Network::new(&shape, 7, &Device::Cpu)?;
/// let heads = Heads::new(3, 4, network.dimensions(), 7, &Device::Cpu)?;
/// let objective = MultiverseObjective::new(heads, MultiverseLoss::default(), 0.2);
///
/// let report = Trainer::new(&network, &objective, &batcher, &Schedule::new(2, 8, 0.05)).train(&samples, &Silent)?;
/// assert_eq!(report.epochs.len(), 2);
/// assert_eq!(batcher.embed(&network, &samples, &Silent)?.rows(), 40);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Trainer<'a, O, S> {
    network: &'a dyn Trainable,
    objective: &'a O,
    batcher: &'a Batcher,
    settings: &'a S,
    checkpoints: Option<&'a Checkpoints>,
}

impl<'a, O: Objective, S: RunSettings> Trainer<'a, O, S> {
    /// A trainer without checkpoints. The `settings` may be just a [`Schedule`].
    pub fn new(network: &'a dyn Trainable, objective: &'a O, batcher: &'a Batcher, settings: &'a S) -> Self {
        Self { network, objective, batcher, settings, checkpoints: None }
    }

    /// The same, keeping the run's state in a file, from which it can go on after a break.
    #[must_use]
    pub fn with_checkpoints(self, checkpoints: impl Into<Option<&'a Checkpoints>>) -> Self {
        Self { checkpoints: checkpoints.into(), ..self }
    }

    /// Runs every epoch on labelled samples.
    pub fn train(&self, samples: &Samples, observer: &dyn Observer) -> Result<TrainReport<O::Report>> {
        Ok(self.train_then(samples, observer, || Ok(()))?.0)
    }

    /// As [`train`](Self::train), with some `last_work` during which the run still counts as resumable.
    pub(crate) fn train_then<T>(
        &self,
        samples: &Samples,
        observer: &dyn Observer,
        last_work: impl FnOnce() -> Result<T>,
    ) -> Result<(TrainReport<O::Report>, T)> {
        let run = self.prepare(samples, observer)?;
        let (epochs, mut position) = (run.schedule.epochs, Position::start(O::FIGURES));
        if let Some(keeper) = &run.keeper
            && self.checkpoints.is_some_and(|it| it.start == Start::Resume && it.path.exists())
        {
            position = keeper.restore(O::FIGURES, run.epoch_steps)?;
            observer.note(&format!("resuming after {} of {epochs} epochs", position.step / run.epoch_steps));
        }
        let announce = |is_resumable| self.checkpoints.inspect(|_| observer.on_event(Event::Resumable(is_resumable)));
        announce(true);
        observer.on_event(Event::Started { task: "training", total: run.steps() as u64 });
        let outcome = on_worker(|| run.all_epochs(&mut position));
        observer.on_event(Event::Finished);
        let outcome = outcome.and_then(|()| last_work());
        announce(false);

        let outcome = outcome?;
        position.epochs.last().inspect(|last| self.objective.conclude(last, observer));
        let images_per_second = (run.steps() * run.batch) as f64 / position.seconds;
        Ok((TrainReport { epochs: position.epochs, validation_rows: run.split.validation, images_per_second }, outcome))
    }

    fn prepare<'r>(&'r self, samples: &'r Samples, observer: &'r dyn Observer) -> Result<Run<'r, O, S>> {
        let (schedule, input, labels) = (self.settings.schedule(), samples.input(), samples.training_labels()?);
        self.batcher.check(input)?;
        self.batcher.augmentation.check(input.shape().0)?;
        self.checkpoints.map_or(Ok(()), Checkpoints::check)?;
        let split = self.objective.split(labels, &samples.copies());
        if split.training.is_empty() || split.training.iter().chain(&split.validation).any(|&row| row >= labels.len()) {
            return Err(Error::Contract("a split must have rows to train on, and only rows that exist"));
        }
        let stepper = Stepper::new(self.network, self.objective, &schedule)?;
        let keeper = self.checkpoints.map(|checkpoints| Keeper {
            path: &checkpoints.path,
            settings: self.settings,
            data_fingerprint: samples.fingerprint(),
            variables: [variables(self.network, self.objective), stepper.state()].concat(),
        });
        let batch = schedule.batch.min(split.training.len());
        // A last, short batch is left out: its statistics would be noisy. Shuffling gives its rows other chances.
        let epoch_steps = split.training.len() / batch;
        Ok(Run { trainer: self, schedule, input, labels, split, stepper, keeper, batch, epoch_steps, observer })
    }
}

struct Run<'a, O, S> {
    trainer: &'a Trainer<'a, O, S>,
    schedule: Schedule,
    input: Input<'a>,
    labels: &'a Labels,
    split: Split,
    stepper: Stepper<'a, O>,
    keeper: Option<Keeper<'a, S>>,
    batch: usize,
    epoch_steps: usize,
    observer: &'a dyn Observer,
}

impl<O: Objective, S: RunSettings> Run<'_, O, S> {
    fn steps(&self) -> usize {
        self.schedule.epochs * self.epoch_steps
    }

    fn all_epochs(&self, position: &mut Position<O::Report>) -> Result<()> {
        let epochs = self.schedule.epochs;
        for epoch in position.epochs.len()..epochs {
            let is_last = epoch + 1 == epochs;
            let trained = self.train_epoch(epoch, position);
            self.keep_if_cancelled(trained, position)?;
            let figures: Vec<f64> = O::FIGURES.iter().map(|&name| position.loss[name]).collect();
            let report = if is_last {
                if self.trainer.objective.has_diverged(&figures) {
                    return Err(self.diverged(epoch));
                }
                // Settling changes the statistics and cannot be resumed halfway, so the last checkpoint comes first.
                self.keep(position)?;
                self.settle()?;
                self.assess(epoch, &figures)?
            } else {
                self.keep_if_cancelled(self.assess(epoch, &figures), position)?
            };
            position.epochs.push(report.clone());
            position.loss.values_mut().for_each(|sum| *sum = 0.0);
            if !is_last {
                self.keep(position)?;
            }
            if is_last || epoch % epochs.div_ceil(NOTES) == 0 {
                self.observer.note(&format!("epoch {}/{epochs}: {report}", epoch + 1));
            }
        }
        Ok(())
    }

    /// Takes the steps that are left of `epoch`.
    fn train_epoch(&self, epoch: usize, position: &mut Position<O::Report>) -> Result<()> {
        for rows in self.order(epoch).chunks_exact(self.batch).skip(position.step - epoch * self.epoch_steps) {
            self.observer.check()?;
            let (start, step) = (Instant::now(), position.step);
            let (inputs, labels) = self.augmented(step, rows)?;
            let gradients = self.stepper.gradients(step, &inputs, &labels)?;
            if !gradients.figures.iter().all(|figure| figure.is_finite()) {
                return Err(self.diverged(epoch));
            }
            self.stepper.update(&gradients, self.schedule.rate_at(step, self.steps()))?;
            for (&name, figure) in O::FIGURES.iter().zip(&gradients.figures) {
                *position.loss.entry(name.into()).or_default() += figure / self.epoch_steps as f64;
            }
            position.step += 1;
            position.seconds += start.elapsed().as_secs_f64();
            self.observer.on_event(Event::Advanced { done: position.step as u64 });
        }
        Ok(())
    }

    /// Lets the statistics of a short run catch up with its weights.
    fn settle(&self) -> Result<()> {
        let (network, steps) = (self.trainer.network, self.steps());
        if steps < SHORT_RUN && !network.statistics().is_empty() {
            for step in steps..steps + SETTLING_PASSES {
                self.observer.check()?;
                network.forward(&self.augmented(step, &self.order(step)[..self.batch])?.0, step as u64)?;
            }
        }
        Ok(())
    }

    fn assess(&self, epoch: usize, figures: &[f64]) -> Result<O::Report> {
        let Trainer { network, objective, batcher, .. } = *self.trainer;
        // The figures are from before the last update, and a rectifier or a pool can swallow a NaN.
        if !saved::are_finite(&variables(network, objective))? {
            return Err(self.diverged(epoch));
        }
        let embed = |rows: &[usize]| {
            if rows.iter().any(|&row| row >= self.labels.len()) {
                return Err(Error::Contract("only rows that exist can be embedded"));
            }
            let values = batcher.embed_rows(network, self.input, rows, &Muted(self.observer))?;
            if values.iter().any(|value| !value.is_finite()) {
                return Err(self.diverged(epoch));
            }
            Ok(Tensor::from_vec(values, (rows.len(), network.dimensions()), &batcher.device)?)
        };
        objective.assess(&Epoch { figures, split: &self.split, labels: self.labels, embed: &embed })
    }

    fn order(&self, epoch: usize) -> Vec<usize> {
        self.trainer.objective.sampler().order(&self.split.training, self.labels, self.schedule.seed, epoch)
    }

    fn augmented(&self, step: usize, rows: &[usize]) -> Result<(Tensor, Vec<u32>)> {
        let Trainer { objective, batcher, .. } = self.trainer;
        batcher.augmented((self.input, self.labels), rows, objective.sampler(), (self.schedule.seed, step))
    }

    fn keep_if_cancelled<T>(&self, outcome: Result<T>, position: &Position<O::Report>) -> Result<T> {
        if let Err(Error::Cancelled(Cancelled)) = outcome {
            self.keep(position)?;
        }
        outcome
    }

    fn keep(&self, position: &Position<O::Report>) -> Result<()> {
        let Some(keeper) = &self.keeper else { return Ok(()) };
        if !saved::are_finite(&keeper.variables)? {
            return Err(self.diverged(position.step.saturating_sub(1) / self.epoch_steps));
        }
        keeper.save(position)
    }

    fn diverged(&self, epoch: usize) -> Error {
        Error::Diverged { epoch: epoch + 1, learning_rate: self.schedule.learning_rate }
    }
}
