use std::fs;

use serde_json::{Value, json};

use crate::checkout::{Checkout, assert_mentions, exits_with};
use crate::reproduce::reproduce;

fn reply(checkout: &Checkout, fit: &str, folds: [f64; 4], wrong_rows: &[usize]) {
    let accuracy = folds.iter().sum::<f64>() / 4.0;
    let reply = json!({"accuracy": accuracy, "fold_accuracies": folds, "wrong_rows": wrong_rows, "outside_domain": 0});
    checkout.write(&format!("replies/{fit}.json"), reply.to_string());
}

/// The real LMNN recipes and sample, and what the stand-in binary answers.
pub fn add_shipped_files(checkout: &Checkout) {
    checkout.write("xtask/recipes/lmnn.toml", include_str!("../../recipes/lmnn.toml").replace("\"uci\"", "\"toy\""));
    checkout.write("xtask/recipes/lmnn-small.toml", include_str!("../../recipes/lmnn-small.toml"));
    checkout.write("datasets/samples/wine.csv", include_str!("../../../datasets/samples/wine.csv"));
    reply(checkout, "euclidean", [0.5, 0.6, 0.7, 0.8], &[0, 1, 2]);
    reply(checkout, "lmnn", [0.6, 0.6, 0.9, 0.9], &[2, 3]);
}

/// The real manifest's parts, on loopback addresses, as files whose lines are their own numbers.
fn with_numbered_lines() -> Checkout {
    let checkout = Checkout::new();
    add_shipped_files(&checkout);
    let manifest =
        include_str!("../../../datasets/uci.toml").replace("https://archive.ics.uci.edu", "http://127.0.0.1:9");
    for part in manifest.parse::<toml::Table>().unwrap()["part"].as_array().unwrap() {
        let lines = 1..=part["structure"]["lines"].as_integer().unwrap();
        let text: String = lines.map(|line| format!("{line}\n")).collect();
        checkout.write(&format!("datasets/cache/toy/{}", part["path"].as_str().unwrap()), text);
    }
    checkout.write("datasets/toy.toml", manifest);
    checkout
}

#[test]
fn differences_are_paired_over_folds_or_over_test_rows() {
    let checkout = with_numbered_lines();
    let outcome = exits_with(0, &mut reproduce(&checkout, "lmnn"));
    for text in [&outcome.stdout, &checkout.read("results/lmnn/results.md")] {
        assert_mentions(text, &["| 65.0      | 75.0 (+10.0 ± 4.1) |", "optimistic", "pictures/balls.svg", "4000 test"]);
    }
    let json: Value = serde_json::from_str(&checkout.read("results/lmnn/results.json")).unwrap();
    // The folds differ by 0.1, 0, 0.2 and 0.1. Of letter's 4,000 rows, two are gained and one is lost.
    let letter_variance = (3.0 - 1.0 / 4000.0) / 3999.0;
    for (table, mean, squared_error) in [(0, 0.1, 0.02 / 3.0 / 4.0), (7, 1.0 / 4000.0, letter_variance / 4000.0)] {
        let figure = |key: &str| json["tables"][table]["runs"][1]["difference"][key].as_f64().unwrap();
        assert!((figure("mean") - mean).abs() < 1e-12);
        assert!((figure("standard_error") - f64::sqrt(squared_error)).abs() < 1e-12);
    }

    for (file, first, count) in [("vowel-train", 1, 528), ("letter-train", 1, 16_000), ("letter-test", 16_001, 4000)] {
        let expected: String = (first..first + count).map(|line| format!("{line}\n")).collect();
        assert_eq!(checkout.read(&format!("results/lmnn/data/{file}.data")), expected);
    }
    let calls = [
        "vowel-train.data][--fit][euclidean][-k][3][--folds][5][--repeats][4][--label-column][14][--ignore-columns][1-3]",
        "letter-test.data][--fit][lmnn][--geometry][flat][--passes][3][-k][3][--json]",
    ];
    assert_mentions(&checkout.read("calls.log"), &calls);
}

#[test]
fn the_report_says_where_a_difference_is_clear_and_holds_its_pictures() {
    let checkout = with_numbered_lines();
    exits_with(0, &mut reproduce(&checkout, "lmnn"));
    let report = checkout.read("results/lmnn/report.html");
    // Ten points are more than two errors of 4.1, but one row in letter's 4,000 is not.
    let verdict = "better on wine, iris, balance-scale, ionosphere, sonar, vowel, segmentation; worse on none.";
    let plot = checkout.read("results/lmnn/plots/wine.svg");
    assert_mentions(&report, &[verdict, "75.0 <small>(+10.0 ± 4.1)</small>", "<title>Balls</title>", &plot]);
    assert!(plot.matches("<circle").count() == 5 && !report.contains("src=") && !report.contains("NaN"));
}

#[test]
fn only_unfinished_or_changed_runs_are_made_again() {
    let checkout = Checkout::new();
    add_shipped_files(&checkout);
    let calls_made = |code| {
        checkout.write("calls.log", "");
        exits_with(code, &mut reproduce(&checkout, "lmnn-small"));
        checkout.read("calls.log").lines().count()
    };
    fs::remove_file(checkout.path("replies/lmnn.json")).unwrap();
    assert_eq!(calls_made(1), 2);
    add_shipped_files(&checkout);
    assert_eq!(calls_made(0), 11);
    let table = checkout.read("results/lmnn-small/results.json");
    assert_eq!(calls_made(0), 0);
    assert_eq!(checkout.read("results/lmnn-small/results.json"), table);
    checkout.write("datasets/samples/wine.csv", "other,data\n");
    assert_eq!(calls_made(0), 6);
}

#[test]
fn missing_data_and_training_options_stop_it_at_once() {
    let checkout = with_numbered_lines();
    assert_mentions(&exits_with(2, &mut reproduce(&checkout, "lmnn --profile paper")).stderr, &["--profile"]);
    fs::remove_file(checkout.path("datasets/cache/toy/iris.data")).unwrap();
    assert_mentions(&exits_with(1, &mut reproduce(&checkout, "lmnn")).stderr, &["iris.data", "cargo xtask fetch"]);
    assert!(!checkout.path("calls.log").exists());
}
