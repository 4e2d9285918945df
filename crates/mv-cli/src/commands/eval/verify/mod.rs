mod data;
mod page;
mod report;
mod system;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::builder::RangedU64ValueParser;
use mv_eval::{Bootstrap, PairSet, sample_disjoint_pairs, sample_pairs};
use mv_linalg::Embeddings;
use mv_metric::Cosine;

use self::report::Report;
use self::system::{Protocol, System};
use crate::args::{CohortArgs, Context, Recipe, ScorerArgs, ScorerSource, TableArgs};
use crate::columns::Columns;
use crate::figures::{ENOUGH_CLASSES, FigureArgs, default_resamples};
use crate::pairs::{self, FOLDS};
use crate::report::{Items, Pictures, ReportArg, count, settings, survey};
use crate::transfer::DEFAULT_PAIRS;

/// Same/not-same accuracy over ten folds, with ROC figures and intervals; cosine unless told
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse eval verify lfw.npz --pairs pairs.txt --fit joint-bayesian\n  \
                        multiverse eval verify new.npz --against old.npz --far 0.001 --plots curves")]
pub struct Verify {
    /// A text table, .npz, .npy or .safetensors. --labels applies to these
    data: PathBuf,
    /// Pairs with their answers: LFW, Kaldi, VoxCeleb or `id1,id2,same` [default: sampled from the labels]
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Leave out the pairs whose ids DATA lacks
    #[arg(long, requires = "pairs")]
    skip_missing: bool,
    /// Without --pairs: the most pairs of each kind to sample
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PAIRS, conflicts_with = "pairs")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(FOLDS as u64..))]
    pair_count: usize,
    /// Other embeddings of the same items, to join to DATA's
    #[arg(long, value_name = "FILE", num_args = 1..)]
    ensemble: Vec<PathBuf>,
    /// Other embeddings of the same items, to compare with; scored by --fit's kind, or else by cosine
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Resamples of the classes behind each interval [default: 1000, falling to 100 at four million pairs]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(40..=1_000_000))]
    resamples: Option<usize>,
    /// The images that DATA's ids name, to show the report's mistakes as pictures
    #[arg(long, value_name = "DATA", requires = "report")]
    images: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArg,
    #[command(flatten)]
    scorer: ScorerArgs,
    #[command(flatten)]
    cohort: CohortArgs,
    #[command(flatten)]
    figures: FigureArgs,
    #[command(flatten)]
    table: TableArgs,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        self.figures.cost()?;
        self.report.prepare()?;
        let cosine = ScorerSource::Fitted(Recipe::Cosine);
        let (source, columns) = self.scorer.source()?.unwrap_or((ScorerSource::Fitted(Recipe::Cosine), None));
        let needs_labels = self.pairs.is_none() || matches!(&source, ScorerSource::Fitted(kind) if kind.needs_labels());
        let read = if needs_labels { TableArgs::read } else { TableArgs::read_with_any_labels };
        let vectors = read(&self.table, &self.data, context)?;
        let (vectors, name) = data::joined(vectors, &self.data, &self.ensemble, &self.table, context)?;
        let mut columns = columns.unwrap_or_else(|| Columns::of(&vectors, name.as_ref()));
        let data = columns.align(vectors, name.as_ref())?;
        let cohort = self.cohort.read(&data, &mut columns, &self.table, context)?;
        let pictures = self.images.as_ref().map(|path| Pictures::named_by(&data, path, context)).transpose()?;
        let read_other = |path: &PathBuf| data::same_items(path, &data, &self.data, &self.table, context);
        let other = self.against.as_ref().map(read_other).transpose()?;

        let cohort = cohort.as_ref().map(|cohort| (cohort, self.cohort.cohort_top));
        let main = System { source: &source, data: &data, file: &name, cohort };
        let pairs = self.pair_set(&data, main.is_fitted(), context)?;
        let resamples = self.resamples.unwrap_or(default_resamples(&pairs));
        let bootstrap = Bootstrap::new(&data, &pairs, resamples, context.seed)?;
        let pair_file = self.pairs.as_deref();
        let protocol = Protocol { pairs: &pairs, pair_file, bootstrap: &bootstrap, figures: &self.figures, context };

        let outcome = protocol.run(&main)?;
        let baseline = (!main.is_plain_cosine()).then_some(System { source: &cosine, cohort: None, ..main });
        let baseline = baseline.map(|system| protocol.run(&system)).transpose()?;
        // A saved scorer and a cohort belong to the space of DATA.
        let source = if main.is_fitted() { &source } else { &cosine };
        let against = other.as_ref().zip(self.against.as_ref()).map(|(data, path)| {
            protocol.run(&System { source, data, file: &path.display().to_string(), cohort: None })
        });
        let report = Report::new(outcome, baseline, against.transpose()?, bootstrap.classes());

        let curves = report.curves();
        self.figures.warn_of_small_targets(curves[0].1, context);
        if report.classes < ENOUGH_CLASSES {
            let verdict =
                if report.has_intervals() { "the intervals may be too narrow" } else { "there are no intervals" };
            context.progress.warn(&format!("the pairs name too few classes ({}), so {verdict}", report.classes));
        }
        self.figures.plot(&curves.iter().map(|(name, roc)| (name.as_str(), *roc)).collect::<Vec<_>>())?;
        self.report.write(context, || {
            // No one scorer stands for those that the folds fit.
            let mut closing = match main.source {
                ScorerSource::Saved(saved) => survey(&name, &data, &saved.scorer, "the saved scorer")?,
                ScorerSource::Fitted(_) => survey(&name, &data, &Cosine::default(), "cosine")?,
            };
            let sizes = [("rows", data.rows()), ("dimensions", data.dimensions()), ("resamples", resamples)];
            let sizes = sizes.map(|(name, size)| (name, count(size))).into_iter();
            closing.push(settings(sizes.chain([("seed", context.seed.to_string())]).chain(self.figures.settings())));
            page::page(&report, &pairs, Items::of(&data, pictures.as_ref()), closing)
        })?;
        context.format.print(&report, || report.text())
    }

    fn pair_set(&self, data: &Embeddings, disjoint: bool, context: &Context) -> Result<PairSet> {
        let Some(path) = &self.pairs else {
            let sample = if disjoint { sample_disjoint_pairs } else { sample_pairs };
            let pairs = sample(data.require_labels()?, self.pair_count, FOLDS, context.seed);
            return pairs.context(self.data.display().to_string());
        };
        let list = pairs::read(path, context)?;
        let pairs = if disjoint {
            pairs::disjoint_pair_set(&list, data, self.skip_missing, context)
        } else {
            pairs::pair_set(&list, data.ids().unwrap_or_default(), self.skip_missing, context)
        };
        let pairs = pairs.map_err(pairs::naming(path))?;
        if let Some(classes) = data.labels().map(|labels| labels.indices()) {
            let answers = pairs.rows().iter().zip(pairs.same());
            let contrary = answers.filter(|&(&(a, b), &same)| (classes[a] == classes[b]) != same).count();
            if contrary > 0 {
                let (pairs, data) = (path.display(), self.data.display());
                context.progress.warn(&format!("{contrary} answer(s) in {pairs} contradict the labels of {data}"));
            }
        }
        Ok(pairs)
    }
}
