//! The transfer protocol: train on source classes, then verify pairs from classes never seen.

mod comparisons;
mod report;
mod results;
mod scoring;
mod store;
mod variants;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result};
use mv_data::ImageSet;
use mv_eval::{PairSet, sample_pairs};
use mv_linalg::Labels;
use mv_train::{Checkpoints, Samples, TrainSettings};

use self::results::{DataSummary, Ensemble, Results, RunResult};
use self::scoring::Embedded;
use self::store::{Recipe, TrainedRun};
pub use self::variants::Shard;
use self::variants::Variant;
use crate::args::{Context, DeviceArg};
use crate::{interrupt, output};

/// Pairs of each kind. With the paper's 3,000, the sampling error is as large as the effects.
pub const DEFAULT_PAIRS: usize = 50_000;
const FOLDS: usize = 10;
/// Not the run's seed, so that every run is judged on the same pairs.
const PAIR_SEED: u64 = 0;

/// Samples, and what to call them in the results.
pub struct Data {
    pub name: String,
    pub samples: Samples,
}

pub struct Transfer<'a> {
    pub source: Data,
    /// Source classes that are kept out of training, to fit Joint Bayesian on instead of the validation samples.
    pub held_out: Option<Samples>,
    pub target: Data,
    /// The target's images, for the report.
    pub pictures: Option<ImageSet>,
    pub pairs: PairSet,
    /// What every run has in common.
    pub settings: TrainSettings,
    /// The number of heads in each run.
    pub heads: &'a [usize],
    pub seeds: u64,
    pub has_controls: bool,
    /// If given, only its runs are trained, and none is judged.
    pub shard: Option<Shard>,
    /// Other output folders, whose finished runs are copied.
    pub merge: &'a [PathBuf],
    /// One-head networks to judge together.
    pub ensemble: Option<usize>,
    pub pixel_baseline: bool,
    pub device: DeviceArg,
    pub out: &'a Path,
}

/// Pairs drawn from a target's labels.
pub fn draw_pairs(target: &Labels, per_kind: usize) -> mv_eval::Result<PairSet> {
    sample_pairs(target, per_kind, FOLDS, PAIR_SEED)
}

impl Transfer<'_> {
    /// Proves that the results can be written.
    pub fn prepare(out: &Path) -> Result<()> {
        [results::JSON_FILE, report::FILE].iter().try_for_each(|file| output::prepare_file(&out.join(file)))
    }

    /// Does the runs that `out` does not hold yet, then writes and prints the results of all.
    pub fn run(&self, context: &Context) -> Result<()> {
        let overlaps = self.overlaps();
        overlaps.iter().for_each(|overlap| context.progress.warn(overlap));
        let report_file = self.out.join(report::FILE);
        Self::prepare(self.out)?;
        let all_samples = [&self.source.samples, &self.target.samples].into_iter().chain(&self.held_out);
        let fingerprints: Vec<_> = all_samples.map(Samples::fingerprint).collect();
        let variants = Variant::all(&self.settings, self.heads, self.seeds, self.has_controls);
        let members =
            Vec::from_iter((0..self.ensemble.unwrap_or(0)).map(|seed| Variant::new(&self.settings, 1, seed as u64)));
        if let Some(shard) = self.shard {
            return self.train_only(
                variants.iter().chain(&members).filter(|run| shard.has(run)),
                &fingerprints,
                context,
            );
        }
        let score = |embedded: &Embedded| embedded.score(&self.pairs, &context.progress);

        let (mut runs, mut validation_rows) = (Vec::new(), Vec::new());
        for variant in &variants {
            let ((trained, folder), name) = (self.trained(variant, &fingerprints, context)?, self.name_of(variant));
            let accuracies = score(&trained.embedded).context(name.clone())?;
            runs.push(RunResult::new(
                (variant, name),
                &trained,
                (accuracies, &self.pairs),
                folder.strip_prefix(self.out)?,
            )?);
            validation_rows = trained.report.validation_rows;
        }
        let ensemble = self.ensemble.map(|count| -> Result<_> {
            let train = |member| Ok(self.trained(member, &fingerprints, context)?.0.embedded);
            let embedded = members.iter().map(train).collect::<Result<Vec<_>>>()?;
            Ok(Ensemble {
                members: count,
                accuracies: score(&Embedded::ensemble(&embedded.iter().collect::<Vec<_>>())?)?,
            })
        });
        let pixels = self.pixel_baseline.then(|| {
            let source = self.scorer_samples(&validation_rows, context);
            Embedded::score_pixels(&source, &self.target.samples, &self.pairs, &context.progress)
        });

        let results = Results {
            runs,
            comparisons: Vec::new(),
            ensemble: ensemble.transpose().context("the ensemble")?,
            pixels: pixels.transpose().context("the pixel baseline")?,
            backbone: self.source.samples.origin().map(mv_core::Pipeline::pinned),
            source: DataSummary::of(&self.source),
            target: DataSummary::of(&self.target),
            pairs: self.pairs.len(),
        }
        .compared();
        results.write(self.out)?;
        report::page(self, &results, overlaps.iter().map(|overlap| format!("{overlap}.")).collect())?
            .write(&report_file, "")?;
        context.format.print(&results, || {
            let (table, out, report) = (results.markdown(), self.out.display(), report_file.display());
            format!("{table}\nModels, embeddings and plots are in {out}\nThe report is {report}")
        })
    }

    /// A warning for each kind of thing that the source and the target share.
    fn overlaps(&self) -> Vec<String> {
        let (source, target) = (&self.source.samples, &self.target.samples);
        let source_names: HashSet<_> = source.labels().class_names().iter().collect();
        let names = target.labels().class_names();
        let shared_names = names.iter().filter(|name| source_names.contains(name)).count();
        let mut overlaps = Vec::new();
        for (shared, all, what) in
            [(shared_names, names.len(), "class names"), (target.count_also_in(source), target.len(), "samples")]
        {
            if shared > 0 {
                overlaps.push(format!(
                    "{shared} of the target's {all} {what} are also in the source; what was seen in training \
                     overstates the accuracy on unseen classes"
                ));
            }
        }
        overlaps
    }

    fn train_only<'a>(
        &self,
        runs: impl Iterator<Item = &'a Variant>,
        fingerprints: &[String],
        context: &Context,
    ) -> Result<()> {
        let folders =
            runs.map(|run| Ok(self.trained(run, fingerprints, context)?.1)).collect::<Result<BTreeSet<_>>>()?;
        context.format.print(&serde_json::json!({ "folders": folders }), || {
            let (count, out) = (folders.len(), self.out.display());
            format!("This shard's {count} runs are in {out}. To judge all runs, leave out --shard and add --merge for each other shard's folder.")
        })
    }

    fn name_of(&self, run: &Variant) -> String {
        if self.seeds > 1 || run.settings.seed != self.settings.seed { run.name_with_seed() } else { run.name() }
    }

    /// The run with these settings and its folder, from the disk if it is there.
    fn trained(&self, variant: &Variant, fingerprints: &[String], context: &Context) -> Result<(TrainedRun, PathBuf)> {
        let settings = &variant.settings;
        let (recipe, progress) = (Recipe::new(settings, fingerprints, self.device), &context.progress);
        let (name, folder) = (self.name_of(variant), recipe.folder(self.out)?);
        if let Some(trained) = TrainedRun::load(&folder, &recipe, progress) {
            progress.note(&format!("{name}: already trained, in {}", folder.display()));
            return Ok((trained, folder));
        }
        for other in self.merge.iter().map(|out| recipe.folder(out)) {
            let other = other?;
            if let Some(trained) = TrainedRun::load(&other, &recipe, progress) {
                progress.note(&format!("{name}: copied from {}", other.display()));
                trained.save(&folder, &recipe)?;
                return Ok((trained, folder));
            }
        }
        progress.note(&format!("{name}: training on {}", self.source.name));
        let start = Instant::now();
        // Like its folder, the checkpoint is named after all that decides the run, so it is always safe to resume.
        let checkpoints = Checkpoints::new(folder.with_added_extension("checkpoint"), true);
        output::prepare_file(&checkpoints.path)?;
        let outcome = interrupt::train(
            settings,
            (&self.source.samples, &self.device.open()?),
            &checkpoints,
            "give the same command again",
            progress,
        );
        let (model, report) = outcome.with_context(|| format!("{name} on {}", self.source.name))?;
        let source = model.embed(self.scorer_samples(&report.validation_rows, context), progress)?;
        let embedded = Embedded { source, target: model.embed(&self.target.samples, progress)? };
        let trained = TrainedRun { model, report, seconds: start.elapsed().as_secs_f64(), embedded };
        trained.save(&folder, &recipe)?;
        interrupt::discard(&checkpoints.path, progress);
        Ok((trained, folder))
    }

    /// What Joint Bayesian is fitted on.
    fn scorer_samples(&self, validation_rows: &[usize], context: &Context) -> Samples {
        let unseen = self.held_out.clone().unwrap_or_else(|| self.source.samples.select(validation_rows));
        let labels = unseen.labels();
        if labels.class_count() >= 2 && labels.len() > labels.class_count() {
            return unseen;
        }
        context.progress.warn("too few samples are held out for Joint Bayesian, so it is fitted on the training set");
        self.source.samples.clone()
    }
}
