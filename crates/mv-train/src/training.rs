//! The training loop.

use std::time::Instant;

use candle_core::{Device, Tensor};
use mv_core::{Event, Observer, Silent};
use mv_loss::{Logits, Orthogonality};
use mv_models::Pass;
use rand::RngCore;

use crate::batches::InputScale;
use crate::checkpoint::{Keeper, Position};
use crate::model::check_input;
use crate::sampler::{Split, epoch_order};
use crate::step::{StepLoss, Stepper, on_worker};
use crate::{
    Checkpoints, EpochReport, Error, HeadDiagnosis, Model, Result, Samples, TrainReport, TrainSettings, tensors,
};

/// Training samples that stand in for the diagnostics when none are held out.
const DIAGNOSTIC_ROWS: usize = 1024;
/// A head cosine above this means that the penalty had too few steps to act.
const FAR_FROM_ORTHOGONAL: f64 = 0.2;
/// A last epoch with this many times the loss of guessing has diverged, even if it is finite.
const DIVERGED: f64 = 5.0;
/// In a run of fewer steps the weights move until the end, and the running statistics lag behind them.
const SHORT_RUN: usize = 1000;
/// Forward passes that then let the statistics catch up.
const SETTLING_PASSES: usize = 50;
/// About the most epochs that are described to the observer.
const NOTES: usize = 40;

impl TrainSettings {
    /// Trains a model on vectors, or on images that were loaded with [`image_spec`](Self::image_spec).
    pub fn train(
        &self,
        samples: impl Into<Samples>,
        device: &Device,
        observer: &dyn Observer,
    ) -> Result<(Model, TrainReport)> {
        self.run(&samples.into(), device, None, observer)
    }

    /// As [`train`](Self::train), but keeps the run's state in a file, from which it can go on after a break.
    pub fn train_with_checkpoints(
        &self,
        samples: impl Into<Samples>,
        device: &Device,
        checkpoints: &Checkpoints,
        observer: &dyn Observer,
    ) -> Result<(Model, TrainReport)> {
        self.run(&samples.into(), device, Some(checkpoints), observer)
    }

    fn run(
        &self,
        samples: &Samples,
        device: &Device,
        checkpoints: Option<&Checkpoints>,
        observer: &dyn Observer,
    ) -> Result<(Model, TrainReport)> {
        self.check()?;
        check_classes(samples)?;
        let split = Split::new(samples.labels(), self.validation);
        check_input(self, samples.input())?;
        let model = Model::untrained(self, InputScale::measure(samples.input(), &split.training)?, samples, device)?;

        let batch = self.batch.min(split.training.len());
        let stepper = Stepper::new(model.network(), model.heads(), self)?;
        let keeper = checkpoints.map(|checkpoints| Keeper {
            path: &checkpoints.path,
            settings: self,
            data_fingerprint: samples.fingerprint(),
            variables: [model.variables(), stepper.optimiser.velocities()].concat(),
        });
        // A last, short batch is left out: its statistics would be noisy. Shuffling gives its rows other chances.
        let run = Run {
            model: &model,
            samples,
            split: &split,
            stepper,
            keeper,
            batch,
            epoch_steps: split.training.len() / batch,
            observer,
        };
        let mut position = Position::default();
        if let Some(keeper) = &run.keeper
            && checkpoints.is_some_and(|checkpoints| checkpoints.resume && checkpoints.path.exists())
        {
            position = keeper.restore(run.epoch_steps)?;
            observer.on_event(Event::Note(&format!(
                "resuming after {} of {} epochs",
                position.epochs.len(),
                self.epochs
            )));
        }
        observer.on_event(Event::Started { task: "training", total: (self.epochs * run.epoch_steps) as u64 });
        let outcome = on_worker(|| run.all_epochs(&mut position));
        observer.on_event(Event::Finished);

        outcome?;
        drop(run);
        let model = model.with_rank_cut_from(samples, &split.training)?;
        let Position { epochs, seconds, .. } = position;
        if let Some(cosine) = epochs.last().and_then(|last| last.max_head_cosine)
            && cosine > FAR_FROM_ORTHOGONAL
            && self.loss.lambda > 0.0
        {
            observer.on_event(Event::Warning(&format!(
                "the heads ended far from orthogonal, with a cosine of up to {cosine:.2}; train longer or raise lambda"
            )));
        }
        let images_per_second = (self.epochs * (split.training.len() / batch) * batch) as f64 / seconds;
        Ok((model, TrainReport { epochs, validation_rows: split.validation, images_per_second }))
    }
}

fn check_classes(samples: &Samples) -> Result<()> {
    match samples.labels().class_count() {
        classes @ ..2 => Err(Error::TooFewClasses(classes)),
        classes if classes == samples.len() => Err(Error::NoRepeatedClass(classes)),
        _ => Ok(()),
    }
}

struct Run<'a> {
    model: &'a Model,
    samples: &'a Samples,
    split: &'a Split,
    stepper: Stepper<'a>,
    keeper: Option<Keeper<'a>>,
    batch: usize,
    epoch_steps: usize,
    observer: &'a dyn Observer,
}

impl Run<'_> {
    fn all_epochs(&self, position: &mut Position) -> Result<()> {
        let epochs = self.model.settings().epochs;
        for epoch in position.epochs.len()..epochs {
            self.train_epoch(epoch, position)?;
            let (loss, is_last) = (std::mem::take(&mut position.loss), epoch + 1 == epochs);
            if is_last {
                self.finish(epoch, &loss)?;
            }
            let report = self.assess(epoch, loss)?;
            position.epochs.push(report);
            if !is_last {
                self.keep(position)?;
            }
            if is_last || epoch % epochs.div_ceil(NOTES) == 0 {
                self.observer.on_event(Event::Note(&describe(&report, epoch, epochs)));
            }
        }
        Ok(())
    }

    /// Takes the steps that are left of `epoch`.
    fn train_epoch(&self, epoch: usize, position: &mut Position) -> Result<()> {
        let settings = self.model.settings();
        let order = epoch_order(&self.split.training, self.samples.labels(), settings, epoch);
        for rows in order.chunks_exact(self.batch).skip(position.step % self.epoch_steps) {
            if self.observer.is_cancelled() {
                self.keep(position)?;
                return Err(Error::Cancelled);
            }
            let (start, step) = (Instant::now(), position.step);
            let rate = settings.rate_at(step, settings.epochs * self.epoch_steps);
            let (batch, labels) = self.augmented(step, rows)?;
            let loss = self.stepper.step(step, &batch, &labels, rate)?;
            if !(loss.cross_entropy + loss.penalty).is_finite() {
                return Err(self.diverged(epoch));
            }
            position.loss.cross_entropy += loss.cross_entropy / self.epoch_steps as f64;
            position.loss.penalty += loss.penalty / self.epoch_steps as f64;
            position.step += 1;
            position.seconds += start.elapsed().as_secs_f64();
            self.observer.on_event(Event::Advanced { done: position.step as u64 });
        }
        Ok(())
    }

    fn keep(&self, position: &Position) -> Result<()> {
        let Some(keeper) = &self.keeper else { return Ok(()) };
        if !tensors::are_finite(&keeper.variables)? {
            return Err(self.diverged(position.step.saturating_sub(1) / self.epoch_steps));
        }
        keeper.save(position)
    }

    fn augmented(&self, step: usize, rows: &[usize]) -> Result<(Tensor, Vec<u32>)> {
        let settings = self.model.settings();
        let mut stream = mv_core::stream(settings.seed, "augmentation", step as u64);
        let labels = self.samples.labels();
        // The within-class penalty needs classmates, who would be split up by different turns.
        let is_by_class = settings.loss.orthogonality == Orthogonality::Within;
        let turns = |row: usize| {
            let owner = if is_by_class { labels.indices()[row].into() } else { row as u64 };
            mv_core::stream(settings.seed, "turns", (step as u64) << 32 | owner).next_u32() as usize % 4
        };
        let views: Vec<_> =
            rows.iter().map(|&row| (row, settings.augmentation.draw(&mut stream, || turns(row)))).collect();
        let classes =
            views.iter().map(|(row, view)| labels.indices()[*row] + (view.turns * labels.class_count()) as u32);
        Ok((self.model.batch(self.samples.input(), &views)?, classes.collect()))
    }

    /// Refuses a model that ended far worse than guessing, and settles the statistics of a short run.
    fn finish(&self, epoch: usize, loss: &StepLoss) -> Result<()> {
        let (settings, heads) = (self.model.settings(), self.model.heads());
        // Cosines are bounded, and a margin makes the loss of guessing much larger.
        let is_unbounded = settings.loss.logits == Logits::Linear;
        if is_unbounded && loss.cross_entropy > DIVERGED * heads.count() as f64 * (heads.classes() as f64).ln() {
            return Err(self.diverged(epoch));
        }
        let steps = settings.epochs * self.epoch_steps;
        if settings.network.batch_norm && steps < SHORT_RUN {
            for step in steps..steps + SETTLING_PASSES {
                let order = epoch_order(&self.split.training, self.samples.labels(), settings, step);
                self.model
                    .network()
                    .forward(&self.augmented(step, &order[..self.batch])?.0, Pass::Train { seed: step as u64 })?;
            }
        }
        Ok(())
    }

    fn assess(&self, epoch: usize, loss: StepLoss) -> Result<EpochReport> {
        let (heads, Split { training, validation }) = (self.model.heads(), self.split);
        let rows = if validation.is_empty() { &training[..training.len().min(DIAGNOSTIC_ROWS)] } else { validation };
        let values = self.model.embed_rows(self.samples.input(), rows, &Silent)?;
        // The loss is from before the last update, and a rectifier or a pool can swallow a NaN.
        if !tensors::are_finite(&self.model.variables())? || values.iter().any(|value| !value.is_finite()) {
            return Err(self.diverged(epoch));
        }
        let labels: Vec<u32> = rows.iter().map(|&row| self.samples.labels().indices()[row]).collect();
        let HeadDiagnosis { max_head_cosine, head_disagreement, predictions } =
            self.model.diagnose_rows(values, &labels)?;
        let wrong = predictions.iter().zip(&labels).filter(|(predicted, label)| predicted != label).count();
        Ok(EpochReport {
            cross_entropy: loss.cross_entropy / heads.count() as f64,
            penalty: loss.penalty,
            validation_error: (!validation.is_empty()).then(|| wrong as f64 / rows.len() as f64),
            max_head_cosine,
            head_disagreement,
        })
    }

    fn diverged(&self, epoch: usize) -> Error {
        Error::Diverged { epoch: epoch + 1, learning_rate: self.model.settings().learning_rate }
    }
}

fn describe(report: &EpochReport, epoch: usize, epochs: usize) -> String {
    let figures = [
        ("cross entropy", Some(report.cross_entropy)),
        ("penalty", report.max_head_cosine.map(|_| report.penalty)),
        ("head cosine", report.max_head_cosine),
        ("validation error", report.validation_error),
    ];
    let figures: Vec<_> = figures.iter().filter_map(|&(name, value)| Some(format!("{name} {:.3}", value?))).collect();
    format!("epoch {}/{epochs}: {}", epoch + 1, figures.join(", "))
}
