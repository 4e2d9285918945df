//! Experiments that train networks, through `multiverse transfer`.

mod plan;
mod recipe;
mod report;
mod results;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::plan::Call;
pub use self::plan::Plan;
pub use self::results::{Beside, Results};
use super::arguments::Arguments;
use crate::binary::Binary;
use crate::console;

pub fn run(plan: &Plan, binary: &Binary, out: &Path, options: &Arguments) -> Result<()> {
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
    let make = |call| Ok((call, binary.run(&arguments_of(call), Some(&out.join(&call.folder)))?));
    let transfers = plan.calls.iter().map(make).collect::<Result<Vec<_>>>()?;
    let results = Results::new(plan, &transfers)?;
    report::publication(&results, &transfers, out)?.publish(out, &results)
}
