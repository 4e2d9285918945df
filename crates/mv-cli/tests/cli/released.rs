//! Files in each format that has been saved. `fixtures/README.md` says how they were made.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, number};

const TRANSFER: &str =
    "transfer table.csv --target-classes 4-7 --heads 1 --epochs 2 --width 0.02 --pair-count 20 --out out";

fn with_fixture(name: &str) -> Sandbox {
    let (sandbox, fixtures) =
        (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures").join(name));
    for entry in walkdir::WalkDir::new(&fixtures).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        sandbox.write(entry.path().strip_prefix(&fixtures).unwrap().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    sandbox
}

#[test]
fn a_released_transfers_run_is_found_and_its_results_are_replaced() {
    let sandbox = with_fixture("transfer-v1");
    let released: Value = serde_json::from_slice(&fs::read(sandbox.path("out/transfer.json")).unwrap()).unwrap();
    let (results, notes) = sandbox.text(&format!("{TRANSFER} --json"));
    assert_eq!(notes.contains("already trained"), multiverse::mv_train::ALGORITHM == 1, "{notes}");
    let (now, then) = (&serde_json::from_str::<Value>(&results).unwrap()["runs"][0], &released["runs"][0]);
    for key in ["folder", "seconds", "cosine_accuracy", "effective_rank"] {
        assert_eq!(now[key], then[key], "{key}");
    }
}

#[test]
fn a_gallery_of_format_1_answers_as_it_did_and_takes_changes() {
    let sandbox = with_fixture("gallery-v1");
    let found = sandbox.json("identify known.gallery known.csv --false-matches 0.3");
    let first = &found["queries"][0];
    assert!((number(&found["threshold"]) + 8.559602156750596).abs() < 1e-6, "{found}");
    assert!(first["label"] == "c0" && (number(&first["score"]) - 4.210454725446347).abs() < 1e-6, "{first}");
    assert_eq!(sandbox.json("gallery remove known.gallery --class c0")["rows"], 15);
    assert_eq!(sandbox.json("enrol known.gallery known.csv")["added"], 3);
    let again = sandbox.json("identify known.gallery known.csv --false-matches 0.3");
    assert!((number(&again["threshold"]) - number(&found["threshold"])).abs() < 1e-4, "{again}");
}
