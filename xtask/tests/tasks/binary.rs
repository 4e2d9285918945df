//! The real `multiverse` binary.

use std::env::{self, consts::EXE_SUFFIX};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The one that `MULTIVERSE_BINARY` names, else the one that cargo built beside xtask, else one that is built now.
pub fn multiverse() -> &'static Path {
    static FOUND: LazyLock<PathBuf> = LazyLock::new(|| {
        let beside = Path::new(env!("CARGO_BIN_EXE_xtask")).with_file_name(format!("multiverse{EXE_SUFFIX}"));
        let binary = match env::var_os("MULTIVERSE_BINARY").filter(|name| !name.is_empty()) {
            Some(named) => path::absolute(named).unwrap(),
            None if beside.is_file() => beside,
            None => build(),
        };
        assert!(binary.is_file(), "there is no binary at {}", binary.display());
        binary
    });
    &FOUND
}

fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "-p", "mv-cli", "--message-format=json-render-diagnostics"]);
    // Some build scripts watch the variables that cargo set for this test, and their crates would be built again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "cannot build the binary:\n{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    messages.filter_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from)).last().unwrap()
}
