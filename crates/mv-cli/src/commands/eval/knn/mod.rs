mod page;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::RangedU64ValueParser;
use mv_core::Observer;
use mv_eval::{CrossValidation, knn_accuracy};
use mv_linalg::Embeddings;

use self::page::{Outcome, Part, Votes};
use crate::args::{Context, Recipe, ScorerArgs, ScorerSource, TableArgs};
use crate::columns::Columns;
use crate::output::{self, rate};
use crate::report::{ReportArg, Section, count, settings};

const SEEN_ROWS: &str =
    "if the scorer was fitted on these rows, the accuracy is too high; give TEST, or --fit one in each fold";

/// Nearest-neighbour accuracy on TEST, or cross-validated on TRAIN; euclidean unless told
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse eval knn wine.csv --fit lmnn --geometry elliptic --repeats 4\n  \
                        multiverse eval knn train.csv test.csv --scorer scorer.safetensors")]
pub struct Knn {
    /// Labelled rows that vote: a text table, .npz, .npy or .safetensors. --labels applies to these
    train: PathBuf,
    /// Labelled rows to classify
    test: Option<PathBuf>,
    /// Neighbours that vote
    #[arg(short, value_name = "K", default_value = "3")]
    k: NonZeroUsize,
    /// Without TEST: the parts that TRAIN is split into
    #[arg(long, value_name = "N", default_value_t = 5, conflicts_with = "test")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
    folds: usize,
    /// Without TEST: the number of different splits
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "test")]
    repeats: NonZeroUsize,
    /// As --labels, for TEST
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArg,
    #[command(flatten)]
    scorer: ScorerArgs,
    #[command(flatten)]
    table: TableArgs,
}

impl Knn {
    pub fn run(self, context: &Context) -> Result<()> {
        self.report.prepare()?;
        let (source, columns) = self.scorer.source()?.unwrap_or_else(|| {
            context.progress.note("Using euclidean, the distance between standardised features; --fit lmnn learns one");
            (ScorerSource::Fitted(Recipe::Euclidean), None)
        });
        let training = self.table.read(&self.train, context)?;
        let mut columns = columns.unwrap_or_else(|| Columns::of(&training, &self.train));
        let training = columns.align(training, &self.train)?;
        let Some(path) = &self.test else { return self.cross_validate(&source, &training, context) };
        let test = self.table.with_labels_file(self.test_labels.clone()).read(path, context)?;
        self.test_on(&columns.align(test, path)?, path, &source, &training, context)
    }

    fn test_on(
        &self,
        test: &Embeddings,
        path: &Path,
        source: &ScorerSource,
        training: &Embeddings,
        context: &Context,
    ) -> Result<()> {
        let scorer = source.scorer_for(training, &context.progress).context(self.train.display().to_string())?;
        let result = knn_accuracy(&scorer, training, test, self.k.get(), &context.progress)
            .with_context(|| format!("classifying {} by {}", path.display(), self.train.display()))?;
        context.progress.warn_outside_domain(result.outside_domain, "test rows");
        self.report.write(context, || {
            let (mut votes, k) = (Votes::default(), self.k.get());
            let [voters, tested] = [training, test].map(|data| (0..data.rows()).collect::<Vec<_>>());
            votes.add(&scorer, Part(training, &voters), Part(test, &tested), k)?;
            let subject = format!("{}, classified by {}", path.display(), self.train.display());
            let outcome = Outcome { subject, k, accuracy: result.accuracy, training, test, caveats: Vec::new() };
            votes.page(outcome, self.settings(training, context))
        })?;
        context.format.print(&result, || {
            let rows = format!("{}, of which {} wrong", result.rows, result.wrong_rows.len());
            self.summary(result.accuracy, result.standard_error, ("Test rows", rows))
        })
    }

    fn cross_validate(&self, source: &ScorerSource, data: &Embeddings, context: &Context) -> Result<()> {
        let is_saved = matches!(source, ScorerSource::Saved(_));
        if is_saved {
            context.progress.warn(SEEN_ROWS);
        }
        let mut protocol = CrossValidation::default();
        (protocol.k, protocol.folds) = (self.k.get(), self.folds);
        (protocol.repeats, protocol.seed) = (self.repeats.get(), context.seed);
        let (mut votes, mut folds_to_keep) = (Votes::default(), if self.report.is_wanted() { self.folds } else { 0 });
        // With its number for an id, each row can be recognised among a fold's training rows.
        let numbered = data.clone().with_ids((0..data.rows()).map(|row| row.to_string()).collect())?;
        let fit = |training: &Embeddings, observer: &dyn Observer| {
            let scorer = source.scorer_for(training, observer)?;
            if folds_to_keep > 0 {
                folds_to_keep -= 1;
                let voters: Vec<usize> =
                    training.ids().into_iter().flatten().filter_map(|id| id.parse().ok()).collect();
                let tested: Vec<usize> = (0..data.rows()).filter(|row| voters.binary_search(row).is_err()).collect();
                votes.add(&scorer, Part(data, &voters), Part(data, &tested), protocol.k)?;
            }
            Ok(scorer)
        };
        let result = protocol.run(&numbered, fit, &context.progress).context(self.train.display().to_string())?;
        context.progress.warn_outside_domain(result.outside_domain, "held-out rows");
        self.report.write(context, || {
            let subject =
                format!("{}, cross-validated in {} x {} folds", self.train.display(), self.repeats, self.folds);
            let caveats = match is_saved {
                true => vec![format!("Beware: {SEEN_ROWS}.")],
                false => {
                    vec!["The map uses the first fold's scorer, which was fitted on most of the rows shown.".into()]
                }
            };
            let repeated = (self.repeats.get() > 1).then(|| "The mistakes are those of the first repeat.".into());
            let caveats = caveats.into_iter().chain(repeated).collect();
            let outcome =
                Outcome { subject, k: protocol.k, accuracy: result.accuracy, training: data, test: data, caveats };
            votes.page(outcome, self.settings(data, context))
        })?;
        context.format.print(&result, || {
            let rows = format!("{}, in {} x {} folds", result.rows, self.repeats, self.folds);
            self.summary(result.accuracy, result.standard_error, ("Rows", rows))
        })
    }

    fn settings(&self, training: &Embeddings, context: &Context) -> Section {
        settings([
            ("neighbours", self.k.to_string()),
            ("training rows", count(training.rows())),
            ("dimensions", count(training.dimensions())),
            ("seed", context.seed.to_string()),
        ])
    }

    fn summary(&self, accuracy: f64, standard_error: f64, rows: (&str, String)) -> String {
        let name = format!("{}-NN accuracy", self.k);
        output::facts(&[(&name, rate(accuracy)), ("Standard error", rate(standard_error)), rows])
    }
}
