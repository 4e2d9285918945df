use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_linalg::Embeddings;
use mv_metric::{AsNorm, Scorer};
use rayon::prelude::*;
use serde::Serialize;

use crate::args::{CohortArgs, Context, TableArgs};
use crate::columns::open_scorer;
use crate::output::Format;
use crate::pairs;
use crate::sheet::Sheet;

/// Score listed pairs, as CSV; a calibrated scorer adds a probability and a decision
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse score scorer.safetensors new.npz --pairs pairs.csv > scores.csv\n  \
                        multiverse score scorer.safetensors test.npz --pairs trials --enrol spk2utt --cohort train.npz")]
pub struct Score {
    /// A scorer from `fit`
    scorer: PathBuf,
    /// A text table, .npz, .npy or .safetensors, which needs no labels
    data: PathBuf,
    /// The pairs to score: LFW, Kaldi, VoxCeleb or `id1,id2`
    #[arg(long, value_name = "FILE")]
    pairs: PathBuf,
    /// Lines of `model id1 id2 ...`; either side of a pair may then name such a set
    #[arg(long, alias = "enroll", value_name = "FILE")]
    enrol: Option<PathBuf>,
    /// Leave out the ids that DATA lacks, and their pairs
    #[arg(long)]
    skip_missing: bool,
    #[command(flatten)]
    cohort: CohortArgs,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(Serialize)]
struct Scored<'a> {
    id1: &'a str,
    id2: &'a str,
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same: Option<bool>,
    /// The pair file's own answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'static str>,
}

#[derive(Serialize)]
struct Report<'a> {
    pairs: Vec<Scored<'a>>,
    skipped: usize,
}

impl Score {
    pub fn run(self, context: &Context) -> Result<()> {
        let (saved, mut columns) = open_scorer(&self.scorer)?;
        let data = columns.align(self.table.read_with_any_labels(&self.data, context)?, &self.data)?;
        let cohort = self.cohort.read(&data, &mut columns, &self.table, context)?;
        let (names, sides) = self.sides(&data, context)?;
        let list = pairs::read(&self.pairs, context)?;
        let joined = pairs::join(&list, &names, self.skip_missing, context)?;
        let pairs: Vec<_> = joined.rows.iter().map(|&(a, b)| [&sides[a][..], &sides[b][..]]).collect();

        let scores = match &cohort {
            Some(cohort) => AsNorm::new(&saved, cohort, self.cohort.cohort_top)
                .and_then(|normalised| score_all(&normalised, &data, &pairs, false, context)),
            None => score_all(&saved, &data, &pairs, true, context),
        };
        let scores = scores.context(self.data.display().to_string())?;
        let calibration = saved.calibration.filter(|_| {
            let applies = cohort.is_none() && pairs.iter().flatten().all(|side| side.len() == 1);
            if !applies {
                let kind = if cohort.is_some() { "normalised" } else { "set" };
                context.progress.warn(&format!(
                    "the scorer's calibration does not apply to {kind} scores, so there is no probability or decision"
                ));
            }
            applies
        });

        let scored = joined.kept.iter().zip(scores).enumerate().map(|(pair, (&position, score))| {
            let (id1, id2) = list.ids_of(position);
            let (probability, same) = calibration.map(|map| (map.probability(score), map.is_same(score))).unzip();
            let label = joined.same.as_ref().map(|answers| if answers[pair] { "target" } else { "nontarget" });
            Scored { id1, id2, score, probability, same, label }
        });
        match context.format {
            Format::Text => write_csv(scored, calibration.is_some(), joined.same.is_some()),
            Format::Json => {
                context.format.print(&Report { pairs: scored.collect(), skipped: joined.skipped }, String::new)
            }
        }
    }

    /// Each name that a side of a pair may have, and its rows: every sample, and then every enrolled set.
    fn sides(&self, data: &Embeddings, context: &Context) -> Result<(Vec<String>, Vec<Vec<usize>>)> {
        let ids = data.ids().unwrap_or_default();
        let samples = ids.iter().enumerate().map(|(row, id)| (id.clone(), vec![row]));
        let Some(path) = &self.enrol else { return Ok(samples.unzip()) };
        let enrolment = mv_data::read_enrolment(path, ids, self.skip_missing)?;
        if enrolment.skipped > 0 {
            context.progress.warn(&format!("{}: skipped {} missing id(s)", path.display(), enrolment.skipped));
        }
        Ok(samples.chain(enrolment.sets).unzip())
    }
}

/// Sets get the scorer's own rule if `has_set_rule`, and otherwise the mean score of their pairs. That is AS-norm's
/// rule too, but taken here from rows that have met the cohort once, and not again for every trial.
fn score_all(
    scorer: &dyn Scorer,
    data: &Embeddings,
    pairs: &[[&[usize]; 2]],
    has_set_rule: bool,
    context: &Context,
) -> mv_metric::Result<Vec<f64>> {
    let (prepared, moved) = scorer.prepare_for_search(data)?;
    context.progress.warn_outside_domain(moved, "rows");
    let score = |&[left, right]: &[&[usize]; 2]| {
        let count = left.len() * right.len();
        // Only a learned metric moves rows, and the mean is its rule.
        if count > 1 && has_set_rule && moved == 0 {
            return scorer.score_sets(&data.select(left), &data.select(right));
        }
        let all = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
        let shares = all.map(|(a, b)| Ok(scorer.score(prepared.row(a)?, prepared.row(b)?) / count as f64));
        let mean = shares.sum::<mv_metric::Result<f64>>()?;
        if mean.is_finite() { Ok(mean) } else { Err(mv_linalg::Error::Overflow.into()) }
    };
    pairs.par_iter().map(score).collect()
}

fn write_csv<'a>(scored: impl Iterator<Item = Scored<'a>>, is_calibrated: bool, has_labels: bool) -> Result<()> {
    let mut sheet = Sheet::new();
    let decision = ["probability", "same"].into_iter().filter(|_| is_calibrated);
    sheet.write(&Vec::from_iter(
        ["id1", "id2", "score"].into_iter().chain(decision).chain(has_labels.then_some("label")),
    ))?;
    for Scored { id1, id2, score, probability, same, label } in scored {
        let figures = [
            Some(format!("{score:?}")),
            probability.map(|value| format!("{value:?}")),
            same.map(|same| same.to_string()),
        ];
        let figures = figures.iter().flatten().map(String::as_str);
        sheet.write(&Vec::from_iter([id1, id2].into_iter().chain(figures).chain(label)))?;
    }
    sheet.finish()
}
