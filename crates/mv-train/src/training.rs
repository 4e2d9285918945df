//! The training loop.

use std::time::{Duration, Instant};

use candle_core::{Device, Tensor};
use mv_core::{Event, Observer, Silent};
use mv_data::ImageSet;
use mv_models::Pass;

use crate::batches::PixelScale;
use crate::sampler::{Split, epoch_order};
use crate::step::{StepLoss, Stepper, on_worker};
use crate::{EpochReport, Error, Model, Result, TrainReport, TrainSettings};

/// Training images that stand in for the diagnostics when none are held out.
const DIAGNOSTIC_ROWS: usize = 1024;
/// A head cosine above this means that the penalty had too few steps to act.
const FAR_FROM_ORTHOGONAL: f64 = 0.2;
/// A last epoch with this many times the loss of guessing has diverged, even if it is finite.
const DIVERGED: f64 = 5.0;
/// In a run of fewer steps the weights move until the end, and the running statistics lag behind them.
const SHORT_RUN: usize = 1000;
/// Forward passes that then let the statistics catch up.
const SETTLING_PASSES: usize = 50;

impl TrainSettings {
    /// Trains a model on `images`, which were loaded with [`image_spec`](Self::image_spec).
    pub fn train(&self, images: &ImageSet, device: &Device, observer: &dyn Observer) -> Result<(Model, TrainReport)> {
        self.check()?;
        check_classes(images)?;
        let split = Split::new(images.labels(), self.validation);
        let scale = PixelScale::measure(images, &split.training)?;
        let model = Model::untrained(self.clone(), scale, images.labels().class_names().to_vec(), device)?;
        model.check_images(images)?;

        let batch = self.batch.min(split.training.len());
        let stepper = Stepper::new(model.network(), model.heads(), self)?;
        // A last, short batch is left out: its statistics would be noisy. Shuffling gives its rows other chances.
        let run = Run {
            model: &model,
            images,
            split: &split,
            stepper,
            batch,
            epoch_steps: split.training.len() / batch,
            observer,
        };
        observer.on_event(Event::Started { task: "training", total: (self.epochs * run.epoch_steps) as u64 });
        let outcome = on_worker(|| run.all_epochs());
        observer.on_event(Event::Finished);

        let (epochs, elapsed) = outcome?;
        if let Some(cosine) = epochs.last().and_then(|last| last.max_head_cosine)
            && cosine > FAR_FROM_ORTHOGONAL
            && self.loss.lambda > 0.0
        {
            observer.on_event(Event::Warning(&format!(
                "the heads ended far from orthogonal, with a cosine of up to {cosine:.2}; train longer or raise lambda"
            )));
        }
        let images_per_second = (self.epochs * run.epoch_steps * batch) as f64 / elapsed.as_secs_f64();
        Ok((model, TrainReport { epochs, validation_rows: split.validation, images_per_second }))
    }
}

fn check_classes(images: &ImageSet) -> Result<()> {
    match images.labels().class_count() {
        classes @ ..2 => Err(Error::TooFewClasses(classes)),
        classes if classes == images.len() => Err(Error::NoRepeatedClass(classes)),
        _ => Ok(()),
    }
}

struct Run<'a> {
    model: &'a Model,
    images: &'a ImageSet,
    split: &'a Split,
    stepper: Stepper<'a>,
    batch: usize,
    epoch_steps: usize,
    observer: &'a dyn Observer,
}

impl Run<'_> {
    /// Each epoch's report, and the time spent on training steps.
    fn all_epochs(&self) -> Result<(Vec<EpochReport>, Duration)> {
        let (mut reports, mut elapsed) = (Vec::new(), Duration::ZERO);
        let epochs = self.model.settings().epochs;
        for epoch in 0..epochs {
            let start = Instant::now();
            let loss = self.train_epoch(epoch)?;
            elapsed += start.elapsed();
            if epoch + 1 == epochs {
                self.finish(epoch, &loss)?;
            }
            let report = self.assess(epoch, loss)?;
            self.observer.on_event(Event::Note(&describe(&report, epoch, epochs)));
            reports.push(report);
        }
        Ok((reports, elapsed))
    }

    /// Returns the mean loss.
    fn train_epoch(&self, epoch: usize) -> Result<StepLoss> {
        let settings = self.model.settings();
        let mut mean = StepLoss { cross_entropy: 0.0, penalty: 0.0 };
        let order = epoch_order(&self.split.training, self.images.labels(), settings, epoch);
        for (step, rows) in (epoch * self.epoch_steps..).zip(order.chunks_exact(self.batch)) {
            let rate = settings.rate_at(step, settings.epochs * self.epoch_steps);
            let loss = self.stepper.step(step, &self.augmented(step, rows)?, &self.labels(rows), rate)?;
            if !(loss.cross_entropy + loss.penalty).is_finite() {
                return Err(self.diverged(epoch));
            }
            mean.cross_entropy += loss.cross_entropy / self.epoch_steps as f64;
            mean.penalty += loss.penalty / self.epoch_steps as f64;
            self.observer.on_event(Event::Advanced { done: step as u64 + 1 });
        }
        Ok(mean)
    }

    fn augmented(&self, step: usize, rows: &[usize]) -> Result<Tensor> {
        if self.observer.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let settings = self.model.settings();
        let mut stream = mv_core::stream(settings.seed, "augmentation", step as u64);
        let samples: Vec<_> = rows.iter().map(|&row| (row, settings.augmentation.draw(&mut stream))).collect();
        self.model.batch(self.images, &samples)
    }

    /// Refuses a model that ended far worse than guessing, and settles the statistics of a short run.
    fn finish(&self, epoch: usize, loss: &StepLoss) -> Result<()> {
        let (settings, heads) = (self.model.settings(), self.model.heads());
        if loss.cross_entropy > DIVERGED * heads.count() as f64 * (heads.classes() as f64).ln() {
            return Err(self.diverged(epoch));
        }
        let steps = settings.epochs * self.epoch_steps;
        if settings.network.batch_norm && steps < SHORT_RUN {
            for step in steps..steps + SETTLING_PASSES {
                let order = epoch_order(&self.split.training, self.images.labels(), settings, step);
                self.model
                    .network()
                    .forward(&self.augmented(step, &order[..self.batch])?, Pass::Train { seed: step as u64 })?;
            }
        }
        Ok(())
    }

    fn assess(&self, epoch: usize, loss: StepLoss) -> Result<EpochReport> {
        let (heads, Split { training, validation }) = (self.model.heads(), self.split);
        let rows = if validation.is_empty() { &training[..training.len().min(DIAGNOSTIC_ROWS)] } else { validation };
        let values = self.model.embed_rows(self.images, rows, &Silent)?;
        // The loss is from before the last update, and a rectifier or a pool can swallow a NaN.
        if !self.model.is_finite()? || values.iter().any(|value| !value.is_finite()) {
            return Err(self.diverged(epoch));
        }
        let embeddings = Tensor::from_vec(values, (rows.len(), heads.dimensions()), self.model.network().device())?;
        let labels = self.labels(rows);
        let wrong =
            heads.predict(&embeddings)?.iter().zip(&labels).filter(|(predicted, label)| predicted != label).count();
        Ok(EpochReport {
            cross_entropy: loss.cross_entropy / heads.count() as f64,
            penalty: loss.penalty,
            validation_error: (!validation.is_empty()).then(|| wrong as f64 / rows.len() as f64),
            max_head_cosine: heads.max_cosine(self.model.settings().loss.orthogonality, &embeddings, &labels)?,
            head_disagreement: (heads.count() > 1).then(|| heads.disagreement(&embeddings)).transpose()?,
        })
    }

    fn labels(&self, rows: &[usize]) -> Vec<u32> {
        rows.iter().map(|&row| self.images.labels().indices()[row]).collect()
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
