use std::io::Write;

use anyhow::Result;
use clap_complete::Shell;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse completions bash > ~/.local/share/bash-completion/completions/multiverse
  multiverse completions fish > ~/.config/fish/completions/multiverse.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut definition: clap::Command) -> Result<()> {
        // The generator panics if it cannot write, as into a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition, "multiverse", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
