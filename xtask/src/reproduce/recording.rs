//! `cargo xtask reproduce --record`: a long experiment, call by call, from wherever its record ends.
//!
//! A record is small and is kept in the repository, so the experiment can go on with another checkout or machine.

use anyhow::Result;

use super::arguments::Arguments;
use super::experiment::{Experiment, Kind};
use super::transfer::TransferExperiment;
use crate::binary::Binary;
use crate::project::Project;
use crate::usage::UsageError;
use crate::{console, results};

pub fn run(project: &Project, experiment: &str, arguments: &Arguments) -> Result<()> {
    if !matches!(Kind::of(project, experiment)?, Kind::Transfer) {
        return Err(UsageError(format!("{experiment} has no records; leave out --record")).into());
    }
    let name = arguments.name_with_profile(experiment);
    let out = arguments.results_folder(project, &name);
    let whole = TransferExperiment::prepare(project, experiment, arguments, out.clone())?;
    let mut missing = whole.call_names();
    if let Some(record) = results::earlier_record(project, &name, whole.command(), whole.arguments_by_call())? {
        missing.retain(|call| !record.has_call(call));
    }
    if missing.is_empty() {
        return console::result(format!("{name} is recorded already. To repeat it, leave out --record."));
    }

    let binary = Binary::named_or_built(project, arguments.binary.as_deref(), arguments.device)?;
    for call in missing {
        let one_call = Arguments { only: Some(call), ..arguments.clone() };
        TransferExperiment::prepare(project, experiment, &one_call, out.clone())?.run(&binary)?;
        results::record(project, std::slice::from_ref(&out))?;
    }
    Ok(())
}
