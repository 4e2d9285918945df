//! Files that version 0.1.0 saved. `fixtures/README.md` says how they were made.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

const TRANSFER: &str =
    "transfer table.csv --target-classes 4-7 --heads 1 --epochs 2 --width 0.02 --pair-count 20 --out out";

#[test]
fn a_released_transfers_run_is_found_and_its_results_are_replaced() {
    let (sandbox, fixtures) =
        (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures/transfer-v1"));
    for entry in walkdir::WalkDir::new(&fixtures).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        sandbox.write(entry.path().strip_prefix(&fixtures).unwrap().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    let released: Value = serde_json::from_slice(&fs::read(sandbox.path("out/transfer.json")).unwrap()).unwrap();
    let (results, notes) = sandbox.text(&format!("{TRANSFER} --json"));
    assert_eq!(notes.contains("already trained"), multiverse::mv_train::ALGORITHM == 1, "{notes}");
    let (now, then) = (&serde_json::from_str::<Value>(&results).unwrap()["runs"][0], &released["runs"][0]);
    for key in ["folder", "seconds", "cosine_accuracy", "effective_rank"] {
        assert_eq!(now[key], then[key], "{key}");
    }
}
