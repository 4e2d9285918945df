//! `cargo xtask bench`, on a stand-in for Criterion whose times the test dictates.

use std::process::Command;

use crate::checkout::{Checkout, Outcome, assert_mentions, exits_with};

fn repository() -> Checkout {
    let checkout = Checkout::new();
    checkout.write("Cargo.toml", "");
    for arguments in ["init", "add .", "-c user.name=test -c user.email=test@example.com commit -m first"] {
        exits_with(0, Command::new("git").args(arguments.split(' ')).current_dir(checkout.path("")));
    }
    checkout
}

/// Runs the task, with these milliseconds for the benchmark's successive runs. All must be used.
#[track_caller]
fn bench(checkout: &Checkout, arguments: &str, milliseconds: &[u32], code: i32) -> Outcome {
    checkout.write("times", milliseconds.iter().map(|time| format!("{time}000000\n")).collect::<String>());
    let fake = |name: &str| format!("{}/tests/tasks/fake-{name}.sh", env!("CARGO_MANIFEST_DIR"));
    let mut command = checkout.xtask(&format!("bench {arguments}"));
    let outcome = exits_with(
        code,
        command.env("CARGO", fake("cargo")).env("BUILT", fake("bench")).env_remove("CARGO_TARGET_DIR"),
    );
    assert_eq!(checkout.read("times"), "");
    outcome
}

#[test]
fn a_lasting_slowdown_fails_and_a_passing_one_does_not() {
    let checkout = repository();
    bench(&checkout, "--out base.json", &[10, 14, 10], 0);
    let base = checkout.read("base.json");
    let record: serde_json::Value = serde_json::from_str(&base).unwrap();
    assert_eq!(record["seconds"]["kernel/forward"], serde_json::json!([0.01, 0.014, 0.01]));
    assert_eq!(record["commit"].as_str().unwrap().len(), 40);

    bench(&checkout, "--baseline base.json", &[11, 30, 12], 0);
    bench(&checkout, "--baseline base.json", &[15, 15, 15, 15, 10], 0);
    let failed = bench(&checkout, "--baseline base.json --out base.json", &[12; 9], 1);
    assert_mentions(&(failed.stdout + &failed.stderr), &["1.20", "SLOWER", "beyond noise: kernel/forward"]);
    assert_eq!(checkout.read("base.json"), base);
}

#[test]
fn another_commit_is_timed_in_turns() {
    let checkout = repository();
    assert_mentions(&bench(&checkout, "--against HEAD --rounds 2", &[20, 10, 20, 10], 0).stdout, &["0.50", "faster"]);
    bench(&checkout, "--against HEAD --rounds 1", &[10, 20, 10, 20, 10, 20], 1);
    assert_mentions(&bench(&checkout, "--against nowhere", &[], 1).stderr, &["no commit nowhere"]);
}

#[test]
fn a_baseline_from_another_machine_is_refused() {
    let checkout = repository();
    bench(&checkout, "--rounds 1 --out base.json", &[10], 0);
    checkout.write("other.json", checkout.read("base.json").replace("\"cpu\": \"", "\"cpu\": \"Abacus "));
    assert_mentions(&bench(&checkout, "--baseline other.json", &[], 1).stderr, &["Abacus", "--against"]);
    assert_mentions(&bench(&checkout, "--baseline Cargo.toml", &[], 1).stderr, &["Cargo.toml was not written by"]);
}
