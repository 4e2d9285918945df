//! The transfer protocol: train on source classes, then verify pairs from classes never seen.

mod report;
mod results;
mod scoring;
mod store;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result};
use mv_eval::{PairSet, sample_pairs};
use mv_linalg::Labels;
use mv_train::{Checkpoints, Samples, TrainSettings};

use self::results::{DataSummary, Ensemble, Results, RunResult};
use self::scoring::Embedded;
use self::store::{Recipe, TrainedRun};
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
    pub pairs: PairSet,
    /// What every run has in common.
    pub settings: TrainSettings,
    /// The number of heads in each run.
    pub heads: &'a [usize],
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
    /// Does the runs that `out` does not hold yet, then writes and prints the results of all.
    pub fn run(&self, context: &Context) -> Result<()> {
        let overlaps = self.overlaps();
        overlaps.iter().for_each(|overlap| context.progress.warn(overlap));
        let report_file = self.out.join(report::FILE);
        output::prepare_file(&self.out.join(results::JSON_FILE))?;
        output::prepare_file(&report_file)?;
        let all_samples = [&self.source.samples, &self.target.samples].into_iter().chain(&self.held_out);
        let fingerprints: Vec<_> = all_samples.map(Samples::fingerprint).collect();
        let score = |embedded: &Embedded| embedded.score(&self.pairs, &context.progress);

        let (mut runs, mut validation_rows) = (Vec::new(), Vec::new());
        for &heads in self.heads {
            let settings = self.variant(heads, 0);
            let (trained, folder) = self.trained(&settings, &fingerprints, context)?;
            let accuracies = score(&trained.embedded).with_context(|| results::run_name(&settings))?;
            runs.push(RunResult::new(&settings, &trained, accuracies, folder.strip_prefix(self.out)?)?);
            validation_rows = trained.report.validation_rows;
        }
        let ensemble = self.ensemble.map(|members| -> Result<_> {
            let train = |member| Ok(self.trained(&self.variant(1, member as u64), &fingerprints, context)?.0.embedded);
            let embedded = (0..members).map(train).collect::<Result<Vec<_>>>()?;
            Ok(Ensemble { members, accuracies: score(&Embedded::ensemble(&embedded.iter().collect::<Vec<_>>())?)? })
        });
        let pixels = self.pixel_baseline.then(|| {
            let source = self.scorer_samples(&validation_rows, context);
            Embedded::score_pixels(&source, &self.target.samples, &self.pairs, &context.progress)
        });

        let results = Results {
            runs,
            ensemble: ensemble.transpose().context("the ensemble")?,
            pixels: pixels.transpose().context("the pixel baseline")?,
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

    /// The settings with this many heads, and the seed that is `seed_offset` after the given one.
    fn variant(&self, heads: usize, seed_offset: u64) -> TrainSettings {
        let mut settings = self.settings.clone();
        (settings.heads, settings.seed) = (heads, settings.seed.wrapping_add(seed_offset));
        settings
    }

    /// The run with these settings and its folder, from the disk if it is there.
    fn trained(
        &self,
        settings: &TrainSettings,
        fingerprints: &[String],
        context: &Context,
    ) -> Result<(TrainedRun, PathBuf)> {
        let (recipe, progress) = (Recipe::new(settings, fingerprints, self.device), &context.progress);
        let (name, folder) = (results::run_name(settings), recipe.folder(self.out)?);
        if let Some(trained) = TrainedRun::load(&folder, &recipe, progress) {
            progress.note(&format!("{name}: already trained, in {}", folder.display()));
            return Ok((trained, folder));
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
        let trained = TrainedRun { report, seconds: start.elapsed().as_secs_f64(), embedded };
        trained.save(&folder, &recipe, &model)?;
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
