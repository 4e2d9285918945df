//! A transfer's runs, each found on the disk or trained.

use std::time::Instant;

use mv_core::{Claim, Observer};
use mv_train::{Checkpoints, Samples, Start};

use super::options::Transfer;
use super::prepared::Prepared;
use super::scoring::Embedded;
use super::store::{RunRecipe, StoredRun, TrainedRun};
use super::variants::Variant;
use crate::Result;
use crate::error::About;
use crate::training::{Trained, discard_checkpoint, train_with};

/// The runs that a transfer asks for, with the data that they share.
pub(super) struct Runs<'a> {
    pub transfer: &'a Transfer,
    pub prepared: &'a Prepared,
    /// The runs that are scored one by one.
    pub variants: Vec<Variant>,
    /// The runs that make up the ensemble.
    pub members: Vec<Variant>,
    pub observer: &'a dyn Observer,
    fingerprints: Vec<String>,
}

impl<'a> Runs<'a> {
    pub fn new(transfer: &'a Transfer, prepared: &'a Prepared, observer: &'a dyn Observer) -> Self {
        let Prepared { settings, source, target, held_out, .. } = prepared;
        let variants = Variant::all(settings, transfer.head_counts(), transfer.seeds, transfer.control);
        let member = |seed_offset| Variant::new(settings, settings.heads.min(1), seed_offset as u64);
        let members = (0..transfer.ensemble.unwrap_or(0)).map(member).collect();
        let mut fingerprints = vec![source.samples.fingerprint(), target.samples.fingerprint()];
        if let Some(held_out) = held_out {
            fingerprints.push(held_out.fingerprint());
        }
        Self { transfer, prepared, variants, members, observer, fingerprints }
    }

    pub fn name_of(&self, variant: &Variant) -> String {
        let kind = variant.kind();
        let seed = variant.settings.seed;
        let has_other_seeds = self.transfer.seeds > 1 || seed != self.prepared.settings.seed;
        if has_other_seeds { kind.name_with_seed(seed) } else { kind.to_string() }
    }

    /// Finds the run in the output folder, or else copies it there from a folder to merge, or else trains it.
    pub fn find_or_train(&self, variant: &Variant) -> Result<StoredRun> {
        let out = &self.transfer.out.path;
        let name = self.name_of(variant);
        let observer = self.observer;
        let recipe = RunRecipe::new(&variant.settings, &self.fingerprints, &self.transfer.training.network);
        observer.check()?;
        if let Some(stored) = recipe.find(out, observer) {
            observer.note(&format!("{name}: already trained, in {}", stored.folder.display()));
            return Ok(stored);
        }
        // Like its folder, the checkpoint is named after all that decides the run, so it is always safe to resume.
        let folder = recipe.folder(out);
        let checkpoints = Checkpoints::new(folder.with_added_extension("checkpoint"), Start::Resume);
        let _claim = Claim::new(&checkpoints.path)?;
        let trained = match self.transfer.merge.iter().find_map(|other| recipe.find(other, observer)) {
            Some(StoredRun { trained, folder: other }) => {
                observer.note(&format!("{name}: copied from {}", other.display()));
                trained
            }
            None => {
                let source = &self.prepared.source;
                observer.note(&format!("{name}: training on {}", source.name));
                recipe.adopt_checkpoint(out, &checkpoints, &source.samples)?;
                self.train(variant, &checkpoints).about(format_args!("{name} on {}", source.name))?
            }
        };
        trained.save(&folder, recipe)?;
        discard_checkpoint(&checkpoints.path, observer);
        Ok(StoredRun { trained, folder })
    }

    fn train(&self, variant: &Variant, checkpoints: &Checkpoints) -> Result<TrainedRun> {
        let start = Instant::now();
        let prepared = self.prepared;
        let observer = self.observer;
        let before_resuming = checkpoints.seconds_trained(&variant.settings, &prepared.source.samples).unwrap_or(0.0);
        let backend = self.transfer.training.network.backend()?;
        let Trained { model, report } = train_with(
            &variant.settings,
            &prepared.source.samples,
            prepared.base.as_ref(),
            &backend,
            Some(checkpoints),
            observer,
        )?;
        let embed = |samples: &Samples| match &prepared.base {
            Some(base) => base.embed(Some(&model), samples, observer),
            None => model.embed(samples, observer),
        };
        let untrained_rows = prepared.untrained_rows(&model, &report);
        let source = embed(&prepared.scorer_samples(&untrained_rows, observer))?;
        let embedded = Embedded { source, target: embed(&prepared.target.samples)? };
        let seconds = before_resuming + start.elapsed().as_secs_f64();
        Ok(TrainedRun { model, report, seconds, embedded })
    }
}
