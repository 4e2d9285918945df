//! `cargo xtask reproduce`: drives the release binary through the commands a user has. It never downloads.

mod html;
mod knn;
mod plan;
mod recipe;
mod report;
mod results;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use self::knn::Comparison;
use self::plan::{Call, Plan};
use self::results::Results;
use crate::binary::{Binary, Device};
use crate::dataset::CopiesArgument;
use crate::project::{Project, prepare_folder};
use crate::{UsageError, console};

/// The recipe that follows the demo.
const OFFLINE_COMPARISON: &str = "lmnn-small";

#[derive(clap::Args)]
pub struct Arguments {
    /// A recipe in xtask/recipes: cifar100, omniglot, lfw, lmnn or lmnn-small. Without one, the demo and lmnn-small
    experiment: Option<String>,
    /// `cpu` trains a small network; `best` is our best recipe; `paper` uses the published network and settings
    #[arg(long, default_value = "cpu", requires = "experiment")]
    profile: String,
    /// For lfw, the faces to train on: a folder for each person, or InsightFace's .rec [default: a `fiw` or `casia-webface` folder among the data]
    #[arg(long, value_name = "PATH", requires = "experiment")]
    source: Option<PathBuf>,
    #[command(flatten)]
    copies: CopiesArgument,
    /// Folder for the results [default: results/EXPERIMENT-PROFILE, results/lmnn or results/demo]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where to train. A GPU needs its toolkit, since the binary is built with that feature [default: cpu]
    #[arg(long, value_enum, requires = "experiment")]
    device: Option<Device>,
    /// Make only this one of the profile's calls, by its folder, such as `claims`
    #[arg(long, value_name = "NAME", requires = "experiment")]
    only: Option<String>,
    /// Only train the share of the runs that falls to machine I of N
    #[arg(long, value_name = "I/N", requires = "experiment")]
    shard: Option<String>,
    /// Take finished runs from another machine's results folder; may be repeated
    #[arg(long, value_name = "DIR", requires = "experiment")]
    merge: Vec<PathBuf>,
    /// Use this `multiverse` binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

impl Arguments {
    fn refuse_source(&self, experiment: &str) -> Result<(), UsageError> {
        match self.source {
            Some(_) => Err(UsageError(format!("{experiment} has its own training data; leave out --source"))),
            None => Ok(()),
        }
    }
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    let folder = |name: &str| arguments.out.clone().unwrap_or_else(|| project.path("results").join(name));
    let compare = |experiment, out| Comparison::prepare(project, experiment, &arguments.copies, out);
    let transfer = |plan: Plan| {
        let out = folder(&plan.folder_name());
        prepare_results_folder(&out).map(|()| (plan, out))
    };
    if let Some(folder) = arguments.merge.iter().find(|folder| !folder.is_dir()) {
        return Err(anyhow!("{} is no folder; give --merge another machine's results folder", folder.display()));
    }
    // Missing data and an unwritable folder are found before the build, which takes minutes.
    let (transfer, comparison) = match arguments.experiment.as_deref() {
        Some(experiment) if knn::describes(project, experiment)? => {
            if arguments.profile != "cpu" || arguments.device.is_some_and(|device| device != Device::Cpu) {
                return Err(
                    UsageError(format!("{experiment} runs on the CPU; leave out --profile and --device")).into()
                );
            }
            if arguments.only.is_some() || arguments.shard.is_some() || !arguments.merge.is_empty() {
                return Err(UsageError(format!(
                    "{experiment} trains no networks; leave out --only, --shard and --merge"
                ))
                .into());
            }
            arguments.refuse_source(experiment)?;
            (None, Some(compare(experiment, folder(experiment))?))
        }
        Some(experiment) => (Some(transfer(Plan::from_recipe(project, experiment, arguments)?)?), None),
        None => {
            let (plan, out) = transfer(Plan::demo())?;
            let comparison = compare(OFFLINE_COMPARISON, out.join(OFFLINE_COMPARISON))?;
            (Some((plan, out)), Some(comparison))
        }
    };
    let binary = match &arguments.binary {
        Some(path) => Binary::existing(path)?,
        None => Binary::build(project, arguments.device)?,
    };

    if let Some((plan, out)) = &transfer {
        run_transfer(plan, &binary, out, arguments)?;
    }
    comparison.map_or(Ok(()), |comparison| comparison.run(&binary))
}

fn run_transfer(plan: &Plan, binary: &Binary, out: &Path, options: &Arguments) -> Result<()> {
    // Calls have runs in common, so each may take them from any other, here or from another machine.
    let arguments_of = |call: &Call| {
        let roots = options.merge.iter().map(PathBuf::as_path).chain([out]);
        let folders = roots.flat_map(|root| plan.folders.iter().map(|folder| root.join(folder)));
        let others = folders.filter(|folder| *folder != out.join(&call.folder) && folder.join("runs").is_dir());
        let shard = options.shard.iter().flat_map(|shard| ["--shard".into(), shard.into()]);
        let merges = others.flat_map(|folder| ["--merge".into(), folder.into_os_string()]);
        Vec::from_iter(call.arguments.iter().cloned().chain(merges).chain(shard))
    };
    if options.shard.is_some() {
        for call in &plan.calls {
            binary.run::<serde::de::IgnoredAny>(&arguments_of(call), Some(&out.join(&call.folder)))?;
        }
        return console::result(format!(
            "This shard is done. Bring {} to one machine, and name it with --merge.",
            out.display()
        ));
    }
    let mut results = Results::new(plan);
    let mut details = Vec::new();
    for call in &plan.calls {
        results.add(call, binary.run(&arguments_of(call), Some(&out.join(&call.folder)))?, out);
        details.push((call.folder.as_path(), html::content_of(&out.join(&call.folder).join(html::FILE))?));
    }
    let documents = [report::document(&results), report::page(&results, &details)];
    publish(out, &results, documents, &report::summary(&results), &results.plots)
}

fn prepare_results_folder(out: &Path) -> Result<()> {
    prepare_folder(out).map_err(|cause| anyhow!("{cause:#}\nChoose another with --out DIR."))
}

/// Saves the two tables and the report, then prints the summary and where everything is.
fn publish(
    out: &Path,
    results: &impl Serialize,
    [document, page]: [String; 2],
    summary: &str,
    plots: &[PathBuf],
) -> Result<()> {
    write(&out.join("results.json"), &(serde_json::to_string_pretty(results)? + "\n"))?;
    write(&out.join("results.md"), &document)?;
    write(&out.join(html::FILE), &page)?;

    console::result(summary)?;
    for file in ["results.md", "results.json"] {
        console::result(format!("Table: {}", out.join(file).display()))?;
    }
    for plot in plots {
        console::result(format!("Plot:  {}", out.join(plot).display()))?;
    }
    console::result(format!("Report: {}\n", out.join(html::FILE).display()))
}

fn write(file: &Path, text: &str) -> Result<()> {
    mv_core::write_atomically(file, text.as_bytes())
        .context("the runs are saved, but the table is not; repeat the command once it can be written")
}
