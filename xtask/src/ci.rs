//! `cargo xtask ci`: the script holds the checks, so that CI needs no build to start them.

use anyhow::{Context, Result, ensure};

use crate::project::{Project, command_outside_cargo};

pub fn run(project: &Project) -> Result<()> {
    let script = project.path(".ci/run");
    let status = command_outside_cargo("bash")
        .arg(&script)
        .status()
        .with_context(|| format!("cannot run {}, which needs bash on the PATH", script.display()))?;
    ensure!(status.success(), "{} failed ({status}); fix the last step shown above", script.display());
    Ok(())
}
