//! Calls of `multiverse eval knn`, each saved so that it is made only once.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use mv_download::sha256_of;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::data::Data;
use crate::binary::{Binary, command_line};
use crate::console;
use crate::project::prepare_folder;

/// What `multiverse eval knn --json` prints.
#[derive(Deserialize, Serialize)]
pub struct Run {
    pub accuracy: f64,
    pub standard_error: Option<f64>,
    pub fold_accuracies: Option<Vec<f64>>,
    pub wrong_rows: Option<Vec<usize>>,
    pub outside_domain: Option<u64>,
}

pub struct Runner<'a> {
    binary: &'a Binary,
    binary_checksum: String,
    folder: PathBuf,
    pub commands: Vec<String>,
}

impl<'a> Runner<'a> {
    pub fn new(binary: &'a Binary, folder: PathBuf) -> Result<Self> {
        prepare_folder(&folder)?;
        Ok(Self { binary, binary_checksum: sha256_of(binary.path())?, folder, commands: Vec::new() })
    }

    pub fn evaluate(&mut self, data: &Data, flags: &str) -> Result<Run> {
        let mut arguments = vec![OsString::from("eval"), "knn".into()];
        arguments.extend(data.files.iter().map(OsString::from));
        arguments.extend(flags.split_whitespace().map(OsString::from));
        let command = command_line(&arguments);
        self.commands.push(command.clone());

        // Named by all that decides the result, so other data, flags or code never get an old figure.
        let checksums: String = data.files.iter().map(|file| sha256_of(file)).collect::<Result<_, _>>()?;
        let name = sha256(format!("{}{checksums}{flags}", self.binary_checksum).as_bytes());
        let file = self.folder.join(format!("{}.json", &name[..16]));
        if let Some(run) = fs::read(&file).ok().and_then(|saved| serde_json::from_slice(&saved).ok()) {
            console::note(format!("Already run: {command}"));
            return Ok(run);
        }
        let run = self.binary.run(&arguments, None)?;
        mv_core::write_atomically(&file, &serde_json::to_vec(&run)?)?;
        Ok(run)
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
