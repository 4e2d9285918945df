mod page;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_eval::{Roc, cllr};
use serde::Serialize;

use crate::args::Context;
use crate::figures::{FigureArgs, Figures, figure};
use crate::output;
use crate::report::{ReportArg, settings};

/// AUC, EER, minDCF and Cllr of scores from any system
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse eval scores scores.txt --far 0.001 --p-target 0.05 --plots curves")]
pub struct Scores {
    /// Lines of `score target|nontarget` or `enrol test score label`, or CSV with `score` and `label` columns
    file: PathBuf,
    #[command(flatten)]
    report: ReportArg,
    #[command(flatten)]
    figures: FigureArgs,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    figures: Figures,
    pairs: usize,
    same_pairs: u64,
}

impl Scores {
    pub fn run(self, context: &Context) -> Result<()> {
        self.figures.cost()?;
        self.report.prepare()?;
        let (list, name) = (mv_data::read_scores(&self.file)?, self.file.display().to_string());
        list.warnings.iter().for_each(|warning| context.progress.warn(warning));
        let roc = Roc::new(&list.scores, &list.same).context(name.clone())?;
        let figures = self.figures.figures(&roc, Some(cllr(&list.scores, &list.same)?))?;
        self.figures.warn_of_small_targets(&roc, context);
        if figures.auc < 0.5 {
            context.progress.warn("same pairs score lower than the others; if the scores are distances, negate them");
        }
        self.figures.plot(&[(&name, &roc)])?;
        self.report.write(context, || {
            let last = settings(self.figures.settings().into_iter().chain([("seed", context.seed.to_string())]));
            page::page(&name, &list, (&roc, &figures), context.seed, last)
        })?;

        let report = Report { figures, pairs: list.scores.len(), same_pairs: roc.same_pairs() };
        context.format.print(&report, || {
            let named = report.figures.named();
            let mut facts: Vec<_> = named.iter().map(|(name, value)| (name.as_str(), figure(*value))).collect();
            facts.push(("Pairs", format!("{}, of which {} same", report.pairs, report.same_pairs)));
            output::facts(&facts)
        })
    }
}
