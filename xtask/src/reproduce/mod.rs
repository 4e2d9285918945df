//! `cargo xtask reproduce`: drives the release binary through the commands a user has. It never downloads.

mod arguments;
mod knn;
mod markdown;
mod publish;
mod retrieval;
mod source;
mod transfer;

use anyhow::{Result, anyhow};

pub use self::arguments::Arguments;
use self::knn::Comparison;
pub use self::publish::JSON_FILE;
use self::publish::prepare_results_folder;
use self::transfer::Plan;
pub use self::transfer::{Beside, Results};
use crate::binary::{Binary, Device};
use crate::project::Project;
use crate::usage::UsageError;

/// The recipe that follows the demo.
const OFFLINE_COMPARISON: &str = "lmnn-small";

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
    let binary = || match &arguments.binary {
        Some(path) => Binary::existing(path),
        None => Binary::build(project, arguments.device),
    };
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
        Some(experiment) if retrieval::describes(project, experiment)? => {
            let out = folder(&format!("{experiment}-{}", arguments.profile));
            return retrieval::Experiment::prepare(project, experiment, arguments, out)?.run(&binary()?);
        }
        Some(experiment) => (Some(transfer(Plan::from_recipe(project, experiment, arguments)?)?), None),
        None => {
            let (plan, out) = transfer(Plan::demo())?;
            let comparison = compare(OFFLINE_COMPARISON, out.join(OFFLINE_COMPARISON))?;
            (Some((plan, out)), Some(comparison))
        }
    };
    let binary = binary()?;

    if let Some((plan, out)) = &transfer {
        transfer::run(plan, &binary, out, arguments)?;
    }
    comparison.map_or(Ok(()), |comparison| comparison.run(&binary))
}
