//! Experiments that train networks, through `multiverse transfer`.

mod plan;
mod recipe;
mod report;
mod results;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use self::plan::{Call, Plan};
use self::results::FinishedCall;
pub use self::results::{CaptionedPlot, Results, WithPublished};
use super::arguments::Arguments;
use super::experiment::Experiment;
use super::results_folder::ResultsFolder;
use crate::binary::Binary;
use crate::console;
use crate::project::Project;

pub struct TransferExperiment {
    plan: Plan,
    /// The share of the runs that this machine trains, if it is one of several.
    shard: Option<String>,
    /// The results folders of other machines.
    merge: Vec<PathBuf>,
    out: ResultsFolder,
}

impl TransferExperiment {
    pub fn prepare(project: &Project, experiment: &str, options: &Arguments, out: PathBuf) -> Result<Self> {
        let plan = Plan::from_recipe(project, experiment, options, &out)?;
        Self::new(plan, options, out)
    }

    /// Prepares `multiverse demo`, which generates its own data.
    pub fn demo(options: &Arguments, out: PathBuf) -> Result<Self> {
        Self::new(Plan::demo(), options, out)
    }

    fn new(plan: Plan, options: &Arguments, out: PathBuf) -> Result<Self> {
        let out = ResultsFolder::prepare(out)?;
        Ok(Self { plan, shard: options.shard.clone(), merge: options.merge.clone(), out })
    }

    /// The names that `--only` knows the planned calls by.
    pub fn call_names(&self) -> Vec<String> {
        self.plan.call_names()
    }

    /// The command that makes all the profile's calls.
    pub fn command(&self) -> &str {
        &self.plan.command
    }

    /// The recipe's arguments for each of the profile's calls, by the call's name.
    pub fn arguments_by_call(&self) -> &BTreeMap<String, String> {
        &self.plan.arguments
    }

    /// A call's own arguments, and those by which it shares its runs.
    fn arguments(&self, call: &Call) -> Vec<OsString> {
        let mut arguments = call.arguments.clone();
        // Calls have runs in common, so each may take them from any other, here or from another machine.
        let own_folder = self.out.join(&call.folder);
        for root in self.merge.iter().map(PathBuf::as_path).chain([self.out.path()]) {
            for folder in &self.plan.folders {
                let folder = root.join(folder);
                if folder != own_folder && folder.join("runs").is_dir() {
                    arguments.extend(["--merge".into(), folder.into_os_string()]);
                }
            }
        }
        if let Some(shard) = &self.shard {
            arguments.extend(["--shard".into(), shard.into()]);
        }
        arguments
    }

    /// Trains this machine's share of the runs, which gives no table yet.
    fn run_shard(&self, binary: &Binary) -> Result<()> {
        for call in &self.plan.calls {
            binary.execute(&self.arguments(call), Some(&self.out.join(&call.folder)))?;
        }
        console::result(format!(
            "This shard is done. Bring {} to one machine, and name it with --merge.",
            self.out.path().display()
        ))
    }
}

impl Experiment for TransferExperiment {
    fn run(&self, binary: &Binary) -> Result<()> {
        if self.shard.is_some() {
            return self.run_shard(binary);
        }
        let mut finished = Vec::new();
        for call in &self.plan.calls {
            let transfer = binary.run(&self.arguments(call), Some(&self.out.join(&call.folder)))?;
            finished.push(FinishedCall { call, transfer });
        }
        let results = Results::new(&self.plan, &finished)?;
        self.out.save(&results, &report::report(&results, &finished, self.out.path())?)
    }
}
