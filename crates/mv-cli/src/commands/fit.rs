use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use mv_data::StreamedVectors;
use mv_eval::{Calibrated, CalibrationSettings};
use mv_linalg::RowSource;
use mv_metric::{AnyScorer, FitReport, SavedScorer};
use serde_json::json;

use crate::args::{Context, FitArgs, Kind, Recipe, TableArgs, false_accept_rate};
use crate::output;

/// Fit a scorer to vectors, calibrate it, and save it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse fit joint-bayesian faces.npz --far 0.001 --out faces.safetensors\n  \
                        multiverse fit lmnn wine.csv --geometry elliptic --out wine.safetensors")]
pub struct Fit {
    /// The scorer to fit
    #[arg(value_enum)]
    kind: Kind,
    /// A text table, .npz, .npy or .safetensors; cosine and euclidean need no labels
    data: PathBuf,
    /// The scorer file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Hold some classes out of the fit, and learn from them a probability and a threshold [default: for
    /// joint-bayesian, and for cosine with labels]
    #[arg(long, conflicts_with = "raw")]
    calibrate: bool,
    /// Fit all rows, and save no probability or threshold
    #[arg(long, conflicts_with_all = ["calibrate", "far"])]
    no_calibrate: bool,
    /// Calibrate, with the threshold at this false-accept rate [default: where the probability is a half]
    #[arg(long, value_name = "F", conflicts_with = "raw", value_parser = false_accept_rate)]
    far: Option<f64>,
    #[command(flatten)]
    fitting: FitArgs,
    #[command(flatten)]
    table: TableArgs,
}

type FeatureNames = Option<Vec<String>>;
type Fitted = (AnyScorer, Option<FitReport>, Option<Calibrated>);

impl Fit {
    pub fn run(self, context: &Context) -> Result<()> {
        let recipe = self.fitting.recipe(self.kind)?;
        let inputs: Vec<_> = [self.data.as_path()].into_iter().chain(self.table.labels_file()).collect();
        output::refuse_to_overwrite(&self.out, &inputs)?;
        output::refuse_data_name(&self.out)?;
        let (data, feature_names) = self.open(recipe.needs_labels() || self.calibration_asked_for(), context)?;
        output::prepare_file(&self.out)?;

        let started = Instant::now();
        let (scorer, report, calibrated) = self.fit(&recipe, &*data, context).map_err(|error| {
            // A fault met while streaming names the file already.
            let (error, file) = (anyhow::Error::from(error), self.data.display().to_string());
            if error.to_string().starts_with(&format!("{file}:")) { error } else { error.context(file) }
        })?;
        let seconds = started.elapsed().as_secs_f64();
        let mut saved = SavedScorer::new(scorer, data.dimensions());
        saved.feature_names = feature_names;
        saved.calibration = calibrated.as_ref().map(|calibrated| calibrated.calibration);
        saved.save(&self.out)?;
        self.print(&saved, data.rows(), report.as_ref(), calibrated.as_ref(), seconds, context)
    }

    /// Cosine and Joint Bayesian need only sums over the rows, so they stream, and they calibrate unless told not to.
    fn is_verifier(&self) -> bool {
        matches!(self.kind, Kind::Cosine | Kind::JointBayesian)
    }

    fn calibration_asked_for(&self) -> bool {
        self.calibrate || self.far.is_some()
    }

    /// The rows, and the names of their features.
    fn open(&self, needs_labels: bool, context: &Context) -> Result<(Box<dyn RowSource>, FeatureNames)> {
        if self.is_verifier()
            && let Some(stream) = StreamedVectors::open(&self.data, self.table.labels_file())?
        {
            let file = self.data.display();
            ensure!(
                stream.labels().is_some() || !needs_labels,
                "{file}: it has no labels; give them with --labels FILE, or use `np.savez(file, embeddings=X, labels=y)`"
            );
            if self.table.names_columns() {
                let text =
                    format!("{file}: --label-column, --id-column and --ignore-columns apply only to text tables");
                context.progress.warn(&text);
            }
            return Ok((Box::new(stream), None));
        }
        let read = if needs_labels { TableArgs::read } else { TableArgs::read_with_any_labels };
        let vectors = read(&self.table, &self.data, context)?;
        Ok((Box::new(vectors.embeddings), vectors.feature_names))
    }

    fn fit(&self, recipe: &Recipe, data: &dyn RowSource, context: &Context) -> mv_eval::Result<Fitted> {
        let by_default = self.is_verifier() && data.labels().is_some() && !self.no_calibrate && !self.fitting.is_raw();
        let (calibrating, progress) = (by_default || self.calibration_asked_for(), &context.progress);
        let mut settings = CalibrationSettings::default();
        (settings.false_accept_rate, settings.seed) = (self.far, context.seed);
        let learns = !matches!(recipe, Recipe::Cosine);
        if calibrating && learns {
            return settings.fit(data, |rows| recipe.fit(rows, progress), progress);
        }
        let (scorer, report) = recipe.fit(data, progress)?;
        let calibrated = if calibrating { settings.calibrate(&scorer, data, progress)? } else { None };
        if !learns && calibrated.is_none() {
            // Nothing has read the rows, and a damaged file should not pass for a sound one.
            data.for_each_block(&mut |_| {})?;
        }
        Ok((scorer, report, calibrated))
    }

    fn print(
        &self,
        saved: &SavedScorer,
        rows: usize,
        report: Option<&FitReport>,
        calibrated: Option<&Calibrated>,
        seconds: f64,
        context: &Context,
    ) -> Result<()> {
        let name = saved.scorer.name();
        let shrinkage = report.filter(|_| self.kind == Kind::JointBayesian).map(|report| report.shrinkage);
        let result = json!({
            "scorer": name,
            "rows": rows,
            "dimensions": saved.dimensions,
            "rank": report.map(|report| report.rank),
            "shrinkage": shrinkage,
            "iterations": report.map_or(0, |report| report.iterations),
            "stop_reason": report.map(|report| report.stop_reason),
            "calibration": calibrated.map(|calibrated| json!({
                "threshold": calibrated.calibration.threshold(),
                "classes": calibrated.classes,
                "held_out_rows": calibrated.held_out_rows,
                "same_pairs": calibrated.same_pairs,
                "not_same_pairs": calibrated.not_same_pairs,
            })),
            "seconds": seconds,
        });
        context.format.print(&result, || {
            let mut facts =
                vec![("Scorer", name.into()), ("Rows", rows.to_string()), ("Features", saved.dimensions.to_string())];
            if let Some(report) = report {
                facts.push(("Kept rank", report.rank.to_string()));
                facts.extend(shrinkage.map(|share| ("Shrinkage", share.to_string())));
                facts.push(("Iterations", format!("{} ({})", report.iterations, report.stop_reason)));
            }
            if let Some(Calibrated { calibration, classes, held_out_rows, .. }) = calibrated {
                let held = if *held_out_rows > 0 {
                    format!(", whose {held_out_rows} rows were not fitted")
                } else {
                    String::new()
                };
                facts.push(("Calibrated on", format!("{classes} classes{held}")));
                facts.push(("Threshold", format!("{:.4}", calibration.threshold())));
            }
            facts.extend([("Seconds", format!("{seconds:.2}")), ("Saved as", self.out.display().to_string())]);
            output::facts(&facts)
        })
    }
}
