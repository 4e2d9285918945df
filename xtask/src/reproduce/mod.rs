//! `cargo xtask reproduce`: drives the release binary through the commands a user has. It never downloads.

mod binary;
mod plan;
mod recipe;
mod report;
mod results;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use self::binary::{Binary, Device};
use self::plan::Plan;
use self::results::Results;
use crate::console;
use crate::dataset::CopiesArgument;
use crate::project::{Project, prepare_folder};

#[derive(clap::Args)]
pub struct Arguments {
    /// A recipe in xtask/recipes: cifar100 or omniglot. Without one, a short run on generated data
    experiment: Option<String>,
    /// `cpu` trains a small network; `paper` uses the published network and settings
    #[arg(long, default_value = "cpu", requires = "experiment")]
    profile: String,
    #[command(flatten)]
    copies: CopiesArgument,
    /// Folder for the results [default: results/EXPERIMENT-PROFILE, or results/demo]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where to train. A GPU needs its toolkit, since the binary is built with that feature [default: cpu]
    #[arg(long, value_enum, requires = "experiment")]
    device: Option<Device>,
    /// Use this `multiverse` binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    // Missing data and an unwritable folder are found before the build, which takes minutes.
    let plan = match &arguments.experiment {
        Some(experiment) => Plan::from_recipe(project, experiment, arguments)?,
        None => Plan::demo(),
    };
    let out = arguments.out.clone().unwrap_or_else(|| project.path("results").join(plan.folder_name()));
    prepare_folder(&out).map_err(|cause| anyhow!("{cause:#}\nChoose another with --out DIR."))?;
    let binary = match &arguments.binary {
        Some(path) => Binary::existing(path)?,
        None => Binary::build(project, arguments.device)?,
    };

    let mut results = Results::new(&plan);
    for call in &plan.calls {
        results.add(call, binary.run(&call.arguments, &out.join(&call.folder))?, &out);
    }

    let json = serde_json::to_string_pretty(&results)? + "\n";
    write(&out.join("results.json"), &json)?;
    write(&out.join("results.md"), &report::document(&results))?;

    console::result(report::summary(&results))?;
    for file in ["results.md", "results.json"] {
        console::result(format!("Table: {}", out.join(file).display()))?;
    }
    for plot in &results.plots {
        console::result(format!("Plot:  {}", out.join(plot).display()))?;
    }
    Ok(())
}

fn write(file: &Path, text: &str) -> Result<()> {
    mv_core::write_atomically(file, text.as_bytes())
        .context("the runs are saved, but the table is not; repeat the command once it can be written")
}
