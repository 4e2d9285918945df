//! A scratch checkout. Its data set is called `toy`, a name no real manifest has, so no test can reach a real host.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::binary::multiverse;

pub struct Checkout {
    root: TempDir,
}

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The calls of the binary that were made, without their `--out` and `--json`.
    pub fn calls(&self) -> Vec<&str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("Running multiverse ")).collect()
    }
}

impl Checkout {
    pub fn new() -> Self {
        Self { root: tempfile::tempdir().unwrap() }
    }

    /// `toy` as a text file of three lines.
    pub fn with_table(url: &str, content: &[u8]) -> Self {
        Self::with_part(url, content, "path = 'table.txt'\nstructure = { kind = 'lines', lines = 3 }")
    }

    /// `toy` as an archive of `records/train.bin`, which has two records of four bytes.
    pub fn with_archive(url: &str, content: &[u8]) -> Self {
        let part = "path = 'records'\narchive = 'records.tar.gz'\n\
                    structure = { kind = 'records', file = 'train.bin', records = 2, record_bytes = 4 }";
        Self::with_part(url, content, part)
    }

    fn with_part(url: &str, content: &[u8], part: &str) -> Self {
        assert!(url.starts_with("http://127.0.0.1:"));
        let sha256 = hex::encode(Sha256::digest(content));
        let checkout = Self::new();
        let header = "title = 'Toy'\ncredit = 'the tests'\nlicence = 'MIT'";
        let manifest = format!("{header}\n[[part]]\nname = 'all'\nurl = '{url}'\nsha256 = '{sha256}'\n{part}");
        checkout.write("datasets/toy.toml", manifest);
        checkout
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn json(&self, relative: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    /// With the real binary.
    pub fn reproduce(&self, arguments: &str) -> Command {
        let mut command = self.xtask(&format!("reproduce {arguments} --binary"));
        command.arg(multiverse());
        command
    }

    pub fn xtask(&self, arguments: &str) -> Command {
        let root = self.root.path().canonicalize().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.args(arguments.split_whitespace()).current_dir(&root);
        command.env("CARGO_MANIFEST_DIR", root.join("xtask")).env("RUST_BACKTRACE", "1").env_remove("MULTIVERSE_DATA");
        for proxy in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command
    }
}

#[track_caller]
pub fn exits_with(code: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    assert!(!stderr.contains("panicked") && !stderr.contains("backtrace"), "{stderr}");
    Outcome { stdout, stderr }
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
    }
}
