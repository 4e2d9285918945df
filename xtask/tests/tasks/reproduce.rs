use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::checkout::{Checkout, assert_mentions, exits_with};
use crate::reproduce_knn::add_shipped_files;
use crate::server::Server;

const FAKE_BINARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tasks/fake-multiverse.sh");
const FAKE_CARGO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tasks/fake-cargo.sh");
const TABLE: &[u8] = b"a\nb\nc\n";
const RECIPE: &str = r#"
title = "Toy transfer"
description = "A test."
dataset = "toy"
data = "{all} --target-classes 2"

[profile.cpu]
note = "Not the paper's network."
arguments = "--model compact"
transfer = [
    { folder = "plain", arguments = "--heads 1,5" },
    { folder = "within", arguments = "--heads 5 --orthogonality within" },
]

[published]
source = "A Paper"
rows = [
    { heads = 1, validation_error = 0.11, cosine_accuracy = 0.12, joint_bayesian_accuracy = 0.13 },
    { heads = 5, orthogonality = "plain", validation_error = 0.21, cosine_accuracy = 0.22, joint_bayesian_accuracy = 0.23 },
    { heads = 5, orthogonality = "within", validation_error = 0.31, cosine_accuracy = 0.32, joint_bayesian_accuracy = 0.33 },
]
"#;

fn reply(runs: &[(u32, &str, Option<&str>)]) -> String {
    let runs = runs.iter().map(|&(heads, orthogonality, control)| {
        json!({
            "heads": heads, "seed": 7, "control": control, "orthogonality": orthogonality,
            "validation_error": 0.5, "cosine_accuracy": 0.77123, "joint_bayesian_accuracy": 0.75,
            "max_head_cosine": (heads > 1).then_some(0.0123), "effective_rank": 21, "seconds": 61.7, "extra": 1,
        })
    });
    let source = json!({"name": "source", "rows": 900, "classes": 9});
    let target = json!({"name": "target", "rows": 200, "classes": 2});
    json!({"runs": Vec::from_iter(runs), "source": source, "target": target, "pairs": 1000}).to_string()
}

fn toy_experiment() -> (Server, Checkout) {
    let server = Server::start(TABLE, &[]);
    let checkout = Checkout::with_table(&server.url, TABLE);
    checkout.write("xtask/recipes/toy.toml", RECIPE);
    checkout.write("datasets/cache/toy/table.txt", TABLE);
    let plain = reply(&[(1, "plain", None), (5, "plain", None), (5, "plain", Some("unconstrained"))]);
    checkout.write("results/toy-cpu/plain/reply.json", plain);
    checkout.write("results/toy-cpu/within/reply.json", reply(&[(5, "within", None)]));
    (server, checkout)
}

pub fn reproduce(checkout: &Checkout, arguments: &str) -> Command {
    let mut command = checkout.xtask("reproduce");
    command.args(arguments.split_whitespace()).args(["--binary", FAKE_BINARY]);
    command
}

#[test]
fn a_call_takes_runs_from_the_other_calls_and_machines() {
    let (_server, checkout) = toy_experiment();
    for folder in ["results/toy-cpu/plain", "far/within"] {
        checkout.write(&format!("{folder}/runs/some"), "");
    }
    exits_with(0, &mut reproduce(&checkout, "toy --only within --merge far --shard 1/2"));
    let calls = checkout.read("calls.log");
    assert_mentions(&calls, &["[--merge][far/within][--merge][results/toy-cpu/plain][--shard][1/2]"]);
    assert!(calls.lines().count() == 1 && !checkout.path("results/toy-cpu/results.json").exists());
    assert_mentions(&exits_with(2, &mut reproduce(&checkout, "toy --only other")).stderr, &["plain, within"]);
}

#[test]
fn each_run_stands_beside_its_own_published_figures() {
    let (_server, checkout) = toy_experiment();
    let outcome = exits_with(0, &mut reproduce(&checkout, "toy"));
    let table = "\
| Model            | Seed | Validation error | Cosine        | Joint Bayesian | Max head cosine | Rank | Seconds |
| ---------------- | ---- | ---------------- | ------------- | -------------- | --------------- | ---- | ------- |
| M1               | 7    | 0.500 (0.110)    | 0.771 (0.120) | 0.750 (0.130)  | -               | 21   | 62      |
| M5 plain         | 7    | 0.500 (0.210)    | 0.771 (0.220) | 0.750 (0.230)  | 0.0123          | 21   | 62      |
| M5 within        | 7    | 0.500 (0.310)    | 0.771 (0.320) | 0.750 (0.330)  | 0.0123          | 21   | 62      |
| M5 unconstrained | 7    | 0.500            | 0.771         | 0.750          | 0.0123          | 21   | 62      |
";
    for text in [&outcome.stdout, &checkout.read("results/toy-cpu/results.md")] {
        assert_mentions(text, &[table, "Not the paper's network.", "published in A Paper", "1000 pairs"]);
        assert_mentions(text, &["plain/kernel-spectrum.svg", "within/fisher-spectrum.svg"]);
    }

    let json: Value = serde_json::from_str(&checkout.read("results/toy-cpu/results.json")).unwrap();
    assert_eq!(json["runs"][2]["cosine_accuracy"], 0.77123);
    assert_eq!(json["runs"][2]["published"]["cosine_accuracy"], 0.32);
    assert_eq!(json["runs"][2]["extra"], 1);
    assert_eq!(json["target"]["classes"], 2);
}

#[test]
fn one_report_holds_the_published_figures_and_every_calls_details() {
    let (_server, checkout) = toy_experiment();
    checkout.write("xtask/recipes/toy.toml", RECIPE.replace("Toy transfer", "<script>").replace("A test", "`<img>`"));
    assert_mentions(&exits_with(0, &mut reproduce(&checkout, "toy")).stdout, &["toy-cpu/report.html"]);
    let report = checkout.read("results/toy-cpu/report.html");
    assert_mentions(&report, &["<td>M5 within</td><td>7</td><td>0.500 (0.310)</td><td>0.771 (0.320)</td>", "A Paper"]);
    assert_mentions(&report, &["<p>Details of plain</p>", "<p>Details of within</p>"]);
    assert_mentions(&report, &["<h1>&lt;script&gt;", "<code>&lt;img&gt;</code>"]);
    for absent in ["<script", "<img", "<link", "href", "src=", "Its title"] {
        assert!(!report.contains(absent), "{absent}");
    }
    assert_eq!(report.matches("<main>").count(), 1);
}

#[test]
fn the_recipe_becomes_one_call_for_each_transfer() {
    let (_server, checkout) = toy_experiment();
    checkout.write("my data/toy/table.txt", TABLE);
    exits_with(0, reproduce(&checkout, "toy --device cpu").args(["--data", "my data"]));
    let shared = "[transfer][my data/toy/table.txt][--target-classes][2][--model][compact]";
    let calls = format!(
        "{shared}[--heads][1,5][--device][cpu][--out][results/toy-cpu/plain][--json]\n\
         {shared}[--heads][5][--orthogonality][within][--device][cpu][--out][results/toy-cpu/within][--json]\n"
    );
    assert_eq!(checkout.read("calls.log"), calls);
    assert_mentions(&checkout.read("results/toy-cpu/results.md"), &["multiverse transfer 'my data/toy/table.txt' --"]);
}

#[test]
fn with_no_experiment_the_demo_runs_and_is_labelled_as_generated() {
    for (arguments, out) in [("", "results/demo"), ("--out elsewhere", "elsewhere")] {
        let checkout = Checkout::new();
        add_shipped_files(&checkout);
        checkout.write(&format!("{out}/reply.json"), reply(&[(1, "plain", None)]));
        exits_with(0, &mut reproduce(&checkout, arguments));
        assert!(checkout.read("calls.log").starts_with(&format!("[demo][--out][{out}][--json]\n[eval][knn]")));
        assert_mentions(&checkout.read(&format!("{out}/lmnn-small/results.md")), &["| wine ", "| balance-scale "]);
        assert_mentions(&checkout.read(&format!("{out}/results.md")), &["data are generated", "no published figures"]);
        assert_mentions(&checkout.read(&format!("{out}/report.html")), &["data are generated", "Details of"]);
        assert_mentions(&checkout.read(&format!("{out}/lmnn-small/report.html")), &["<td>wine</td>"]);
    }
}

#[test]
fn the_binary_is_taken_from_wherever_cargo_built_it() {
    let (_server, checkout) = toy_experiment();
    let built = checkout.path("multiverse");
    std::os::unix::fs::symlink(FAKE_BINARY, &built).unwrap();
    exits_with(0, checkout.xtask("reproduce toy --device cuda").env("CARGO", FAKE_CARGO).env("BUILT", built));
    assert_mentions(&checkout.read("cargo.log"), &["build --release -p mv-cli", "--features cuda"]);
    assert_mentions(&checkout.read("calls.log"), &["[--device][cuda]"]);
}

#[test]
fn a_failed_call_leaves_the_earlier_table_whole() {
    let (_server, checkout) = toy_experiment();
    exits_with(0, &mut reproduce(&checkout, "toy"));
    let tables =
        || ["results.md", "results.json", "report.html"].map(|file| checkout.read(&format!("results/toy-cpu/{file}")));
    let before = tables();

    checkout.write("results/toy-cpu/within/reply.json", "not JSON");
    assert_mentions(&exits_with(1, &mut reproduce(&checkout, "toy")).stderr, &["expected JSON"]);
    fs::remove_file(checkout.path("results/toy-cpu/within/reply.json")).unwrap();
    assert_mentions(&exits_with(1, &mut reproduce(&checkout, "toy")).stderr, &["stopped being finite", "failed"]);
    assert_eq!(tables(), before);
}

#[test]
fn bad_data_or_an_unwritable_folder_stops_it_before_any_training_or_download() {
    let (server, checkout) = toy_experiment();
    let refusal = |arguments| exits_with(1, &mut reproduce(&checkout, arguments)).stderr;
    assert_mentions(&refusal("toy --out datasets/toy.toml/results"), &["cannot write", "--out"]);
    checkout.write("datasets/cache/toy/table.txt", "a\n");
    assert_mentions(&refusal("toy"), &["table.txt has 1 lines"]);
    fs::remove_dir_all(checkout.path("datasets/cache")).unwrap();
    assert_mentions(&refusal("toy"), &["missing", "cargo xtask fetch toy"]);

    assert!(!checkout.path("calls.log").exists());
    assert!(server.requested_offsets().is_empty());
}

#[test]
fn unknown_choices_are_usage_errors() {
    let (_server, checkout) = toy_experiment();
    for (arguments, hint) in [
        ("toys", "one of: toy"),
        ("toy --profile huge", "one of: cpu"),
        ("toy --source faces", "leave out --source"),
        ("toy --device abacus", "cuda"),
        ("--profile paper", "EXPERIMENT"),
    ] {
        assert_mentions(&exits_with(2, &mut reproduce(&checkout, arguments)).stderr, &[hint]);
    }
}
