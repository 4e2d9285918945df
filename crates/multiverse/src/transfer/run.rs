//! A transfer from its data to its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mv_core::{Claim, Observer};
use mv_eval::{ENOUGH_CLASSES, Roc};
use mv_report::Transfer as Results;
use mv_report::transfer::TransferDetails;

use super::judge::{Judged, judge};
use super::options::{Target, Transfer};
use super::prepare::Prepared;
use super::runs::Runs;
use super::variants::Shard;
use crate::reporting::Pictures;
use crate::warning::is_inverted;
use crate::{Data, FileKind, Output, Result, Warning};

impl Transfer {
    /// Does the runs that the output folder does not hold yet, then writes the results of all there, with a report.
    pub fn run(&self, source: impl Into<Data>, target: &Target, observer: &dyn Observer) -> Result<Results> {
        let source = source.into();
        let settings = self.settings(&source)?;
        let target_files = if let Target::Data(target) = target { Vec::from_iter(target.files()) } else { Vec::new() };
        let inputs = Vec::from_iter(source.files().chain(target_files).chain(self.pairs.as_deref()));
        let _claim = self.claim(&inputs)?;
        self.judge_and_write(&self.prepare(settings, &source, target, observer)?, &inputs, observer)
    }

    /// Only trains the runs that fall to one of several machines, for [`merge`](Self::merge) to gather. Returns their
    /// folders.
    pub fn run_shard(
        &self,
        source: impl Into<Data>,
        target: &Target,
        shard: Shard,
        observer: &dyn Observer,
    ) -> Result<BTreeSet<PathBuf>> {
        let source = source.into();
        let prepared = self.prepare(self.settings(&source)?, &source, target, observer)?;
        prepared.overlaps().into_iter().for_each(|overlap| observer.warn(overlap));
        let runs = Runs::new(self, &prepared, observer);
        let own = runs.variants.iter().chain(&runs.members).filter(|variant| shard.has(variant));
        own.map(|variant| Ok(runs.trained(variant)?.1)).collect()
    }

    /// Refuses, before the work, a folder whose results could not be written after it.
    pub(super) fn claim(&self, inputs: &[&Path]) -> Result<Claim> {
        for name in [Results::JSON_FILE, Results::MARKDOWN_FILE, Results::REPORT_FILE] {
            self.out.join(name).refuse_inputs(inputs)?;
        }
        if !self.out.force {
            Results::check_folder(&self.out.path)?;
        }
        self.out.join(Results::REPORT_FILE).claim(FileKind::Report, inputs)
    }

    pub(super) fn judge_and_write(
        &self,
        prepared: &Prepared,
        inputs: &[&Path],
        observer: &dyn Observer,
    ) -> Result<Results> {
        let overlaps = prepared.overlaps();
        let caveats = Vec::from_iter(overlaps.iter().map(|overlap| format!("{overlap}.")));
        overlaps.into_iter().for_each(|overlap| observer.warn(overlap));
        let Judged { mut results, details, classes } = judge(&Runs::new(self, prepared, observer))?;
        if is_inverted(Roc::new(&details[0].cosine.scores, prepared.pairs.same())?.auc()) {
            observer.warn(Warning::InvertedScores);
        }
        if classes < ENOUGH_CLASSES {
            let has_intervals = results.runs[0].accuracies.estimates.values().any(|estimate| estimate.low.is_some());
            observer.warn(Warning::FewClasses { classes, has_intervals });
        }

        let pictures = prepared.pictures.clone().map(|images| Pictures::Loaded(images).into_pngs());
        let details = TransferDetails {
            runs: &details,
            pairs: &prepared.pairs,
            classes,
            ids: prepared.target.samples.ids(),
            labels: &prepared.target.labels,
            pictures: pictures.as_deref(),
            caveats: &caveats,
            settings: &prepared.settings,
            device: self.training.network.device.name(),
            command: self.command.as_deref(),
        };
        let files = results.files(&self.out.path, &details)?;
        observer.check()?;
        files.paths().try_for_each(|path| Output::from(path).refuse_inputs(inputs))?;
        files.write(self.out.force)?;
        Ok(results)
    }
}
