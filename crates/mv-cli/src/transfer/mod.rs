//! The transfer protocol: train on source classes, then verify pairs from classes never seen.

mod results;
mod store;

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result};
use mv_data::ImageSet;
use mv_eval::{PairSet, sample_pairs, verify};
use mv_linalg::{Labels, Spectra};
use mv_metric::{Cosine, JointBayesianSettings};
use mv_train::TrainSettings;

use self::results::{DataSummary, Results, RunResult};
use self::store::{Recipe, TrainedRun};
use crate::args::{Context, DeviceArg};
use crate::output;

/// Pairs of each kind. With the paper's 3,000, the sampling error is as large as the effects.
pub const DEFAULT_PAIRS: usize = 50_000;
const FOLDS: usize = 10;
/// Not the run's seed, so that every run is judged on the same pairs.
const PAIR_SEED: u64 = 0;

/// Images, and what to call them in the results.
pub struct Data {
    pub name: String,
    pub images: ImageSet,
}

pub struct Transfer<'a> {
    pub source: Data,
    pub target: Data,
    /// What every run has in common.
    pub settings: TrainSettings,
    /// The number of heads in each run.
    pub heads: &'a [usize],
    pub pairs_per_kind: usize,
    pub device: DeviceArg,
    pub out: &'a Path,
}

impl Transfer<'_> {
    /// Does the runs that `out` does not hold yet, then writes and prints the results of all.
    pub fn run(&self, context: &Context) -> Result<()> {
        let pairs = sample_pairs(self.target.images.labels(), self.pairs_per_kind, FOLDS, PAIR_SEED)
            .with_context(|| format!("cannot verify on the target, {}", self.target.name))?;
        self.warn_of_overlap(context);
        output::prepare_file(&self.out.join(results::JSON_FILE))?;

        let fingerprints = [&self.source, &self.target].map(|data| data.images.fingerprint());
        let mut runs = Vec::new();
        for settings in &self.plan() {
            let recipe = Recipe::new(settings, &fingerprints, self.device);
            let (name, folder) = (results::run_name(settings), recipe.folder(self.out)?);
            let trained = if let Some(trained) = TrainedRun::load(&folder, &recipe, &context.progress) {
                context.progress.note(&format!("{name}: already trained, in {}", folder.display()));
                trained
            } else {
                context.progress.note(&format!("{name}: training on {}", self.source.name));
                self.train(settings, &recipe, &folder, context)
                    .with_context(|| format!("{name} on {}", self.source.name))?
            };
            runs.push(evaluate(settings, &trained, &pairs, folder.strip_prefix(self.out)?, context).context(name)?);
        }

        let results = Results {
            runs,
            source: DataSummary::of(&self.source),
            target: DataSummary::of(&self.target),
            pairs: pairs.len(),
        };
        results.write(self.out)?;
        context.format.print(&results, || {
            format!("{}\nModels, embeddings and plots are in {}", results.markdown(), self.out.display())
        })
    }

    fn warn_of_overlap(&self, context: &Context) {
        let (source, target) = (&self.source.images, &self.target.images);
        let source_names: HashSet<_> = source.labels().class_names().iter().collect();
        let names = target.labels().class_names();
        let shared_names = names.iter().filter(|name| source_names.contains(name)).count();
        for (shared, all, what) in
            [(shared_names, names.len(), "class names"), (target.count_also_in(source), target.len(), "images")]
        {
            if shared > 0 {
                context.progress.warn(&format!(
                    "{shared} of the target's {all} {what} are also in the source; what was seen in training \
                     overstates the accuracy on unseen classes"
                ));
            }
        }
    }

    fn plan(&self) -> Vec<TrainSettings> {
        let with_heads = |&heads: &usize| {
            let mut settings = self.settings.clone();
            settings.heads = heads;
            settings
        };
        self.heads.iter().map(with_heads).collect()
    }

    fn train(&self, settings: &TrainSettings, recipe: &Recipe, folder: &Path, context: &Context) -> Result<TrainedRun> {
        let (start, progress, source) = (Instant::now(), &context.progress, &self.source.images);
        let (model, report) = settings.train(source, &self.device.open()?, progress)?;
        let mut scorer_images = source.select(&report.validation_rows);
        if !shows_spread(scorer_images.labels()) {
            progress.warn("too few images are held out for Joint Bayesian, so it is fitted on the training images too");
            scorer_images = source.clone();
        }
        let (source, target) = (model.embed(&scorer_images, progress)?, model.embed(&self.target.images, progress)?);
        let trained = TrainedRun { report, seconds: start.elapsed().as_secs_f64(), source, target };
        trained.save(folder, recipe, &model)?;
        Ok(trained)
    }
}

/// Whether both the spread between classes and that within them can be estimated.
fn shows_spread(labels: &Labels) -> bool {
    labels.class_count() >= 2 && labels.len() > labels.class_count()
}

fn evaluate(
    settings: &TrainSettings,
    run: &TrainedRun,
    pairs: &PairSet,
    folder: &Path,
    context: &Context,
) -> Result<RunResult> {
    let (joint_bayesian, _) = JointBayesianSettings::default().fit(&run.source, &context.progress)?;
    let spectra = Spectra::of(&run.target)?;
    Ok(RunResult {
        heads: settings.heads,
        seed: settings.seed,
        control: None,
        orthogonality: settings.loss.orthogonality,
        validation_error: run.report.validation_error(),
        cosine_accuracy: verify(&Cosine::default(), &run.target, pairs)?.accuracy,
        joint_bayesian_accuracy: verify(&joint_bayesian, &run.target, pairs)?.accuracy,
        max_head_cosine: run.report.max_head_cosine(),
        effective_rank: spectra.effective_rank,
        seconds: run.seconds,
        folder: folder.to_owned(),
        name: results::run_name(settings),
        spectra,
    })
}
