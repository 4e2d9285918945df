//! Transfer experiments, from a recipe to the verdicts.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::binary::multiverse;
use crate::checkout::{Checkout, assert_mentions, exits_with};
use crate::places::{END, IMAGES, IMAGES_FROM_PAGE, PAGE, RECORDS, START};
use crate::server::Server;

/// Nothing here downloads, so the address is empty.
const MANIFEST: &str = "
title = 'Glyphs'
credit = 'the tests'
licence = 'MIT'
part = [{ name = 'all', path = 'held-out', url = '', sha256 = '', structure = { kind = 'images', images = 900, classes = 60 } }]";
const RECIPE: &str = r#"
title = "Toy <script>"
description = "A `<b>` test."
dataset = "toy"
data = "{all} --source-classes 0-5 --target-classes 6-11 --size 24 --width 0.25 --epochs 1 --pair-count 100"

[profile.cpu]
note = "Not the paper's network."
arguments = "--report-images"
transfer = [
    { folder = "claims", arguments = "--heads 1,2 --seeds 2 --control --ensemble 2 --pixel-baseline" },
    { folder = "within", arguments = "--heads 1,2 --orthogonality within", figures = { "tsne-2.svg" = "Two heads." } },
]

[profile.quick]
note = "Two runs."
arguments = ""
transfer = [{ folder = "one", arguments = "--heads 1" }, { folder = "two", arguments = "--heads 1,2" }]

[profile.sweep]
note = "Two settings."
arguments = "--heads 1,2 --control"
transfer = [
    { folder = "short", setting = "4 <dimensions>", arguments = "--dimensions 4" },
    { folder = "long", setting = "16 dimensions", arguments = "--dimensions 16" },
]

[published]
source = "A Paper"
ensemble = { members = 2, cosine_accuracy = 0.42, joint_bayesian_accuracy = 0.43 }
rows = [
    { heads = 1, validation_error = 0.11, cosine_accuracy = 0.12, joint_bayesian_accuracy = 0.13 },
    { heads = 2, orthogonality = "plain", validation_error = 0.21, cosine_accuracy = 0.22, joint_bayesian_accuracy = 0.23 },
    { heads = 2, orthogonality = "within", validation_error = 0.31, cosine_accuracy = 0.32, joint_bayesian_accuracy = 0.33 },
]
"#;

fn toy_experiment() -> Checkout {
    let checkout = Checkout::new();
    checkout.write("datasets/toy.toml", MANIFEST);
    checkout.write("xtask/recipes/toy.toml", RECIPE);
    exits_with(0, Command::new(multiverse()).args(["sample-data", "--out"]).arg(checkout.path("datasets/cache/toy")));
    checkout
}

/// For what is refused before the data are read.
fn experiment_on_a_table(server: &Server) -> Checkout {
    let checkout = Checkout::with_table(&server.url, b"a\nb\nc\n");
    checkout.write("xtask/recipes/toy.toml", RECIPE);
    checkout.write("datasets/cache/toy/table.txt", "a\nb\nc\n");
    checkout
}

fn squeezed(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn number(json: &Value, key: &str) -> f64 {
    json[key].as_f64().unwrap()
}

#[test]
fn a_recipe_leads_to_a_table_a_report_a_record_and_verdicts() {
    let checkout = toy_experiment();
    let outcome = exits_with(0, &mut checkout.reproduce("toy"));
    let [claims, within] =
        ["claims", "within"].map(|call| checkout.json(&format!("results/toy-cpu/{call}/transfer.json")));

    // The run that both calls have is listed once, and each stands beside its own published figure.
    let runs = &claims["runs"];
    let results = checkout.json("results/toy-cpu/results.json");
    let expected = [
        ("M1", &runs[0], " (0.120)"),
        ("M1", &runs[4], " (0.120)"),
        ("M2 plain", &runs[1], " (0.220)"),
        ("M2 plain", &runs[5], " (0.220)"),
        ("M2 within", &within["runs"][1], " (0.320)"),
        ("M1 scaled", &runs[2], ""),
        ("M1 scaled", &runs[6], ""),
        ("M2 unconstrained", &runs[3], ""),
        ("M2 unconstrained", &runs[7], ""),
    ];
    let document = checkout.read("results/toy-cpu/results.md");
    let rows = Vec::from_iter(document.lines().filter(|line| line.starts_with('|')).skip(2).map(squeezed));
    assert_eq!((rows.len(), results["runs"].as_array().unwrap().len()), (11, 9));
    for (at, (name, run, published)) in expected.into_iter().enumerate() {
        let cells = Vec::from_iter(rows[at].split(" | "));
        let cosine = number(run, "cosine_accuracy");
        assert_eq!(
            [&cells[0][2..], cells[1], cells[3]],
            [name, &run["seed"].to_string(), &format!("{cosine:.3}{published}")]
        );
        assert!(run.as_object().unwrap().iter().all(|(key, value)| results["runs"][at][key] == *value), "{name}");
    }
    let [ensemble, pixels] = ["ensemble", "pixels"].map(|key| number(&claims[key], "cosine_accuracy"));
    assert_mentions(&rows[9], &[&format!("| Ensemble of 2 M1 | - | - | {ensemble:.3} (0.420) |")]);
    assert_mentions(&rows[10], &[&format!("| Raw pixels | - | - | {pixels:.3} |")]);
    for text in [&outcome.stdout, &document] {
        assert_mentions(text, &["Not the paper's network.", "published in A Paper", "200 pairs"]);
        assert_mentions(text, &["claims/kernel-spectrum.svg", "within/tsne-2.svg"]);
    }

    let report = checkout.read("results/toy-cpu/report.html");
    assert_mentions(&report, &["<h1>Toy &lt;script&gt;", "<code>&lt;b&gt;</code>", "<td>M2 within</td><td>0</td>"]);
    assert!(!report.contains("<script") && !report.contains("src="));
    for (call, transfer) in [("claims", &claims), ("within", &within)] {
        let accuracy = format!("<td>{:.4} <small>", number(&transfer["runs"][1], "cosine_accuracy"));
        assert_mentions(&report, &[&accuracy, &format!("<a href=\"{call}/report.html\">")]);
        assert_mentions(&checkout.read(&format!("results/toy-cpu/{call}/report.html")), &["<img src=\"data:image/png"]);
        let files = checkout.path("results/toy-cpu").join(call).read_dir().unwrap().map(|entry| entry.unwrap().path());
        let plots = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|end| end == "svg")));
        assert!(plots.len() > 10 && plots.iter().all(|plot| report.contains(&fs::read_to_string(plot).unwrap())));
    }

    checkout.write(PAGE, [START, END].concat());
    exits_with(0, &mut checkout.xtask("results results/toy-cpu"));
    assert_eq!(checkout.json(&format!("{RECORDS}/toy-cpu.json"))["comparisons"], claims["comparisons"]);
    let page = checkout.read(PAGE);
    let verdicts = page.split_once("### Toy").unwrap().1.split_once("| Claim").unwrap().1;
    let verdicts = Vec::from_iter(verdicts.lines().take_while(|line| !line.is_empty()).skip(2).map(squeezed));
    assert!(verdicts.len() == 9 && !verdicts.concat().contains("Not measured"), "{verdicts:#?}");
    let cosine = |run: usize| number(&runs[run], "cosine_accuracy");
    for (claim, against, theirs) in [
        (0, "1 head", cosine(0) + cosine(4)),
        (1, "2 heads, unconstrained", cosine(3) + cosine(7)),
        (2, "1 head, loss times 2", cosine(2) + cosine(6)),
        (3, "ensemble of 2", 2.0 * ensemble),
    ] {
        let cells = Vec::from_iter(verdicts[claim].split(" | "));
        assert_eq!(cells[2], format!("gain in cosine accuracy over {against}"));
        assert!((cells[3].parse::<f64>().unwrap() - (cosine(1) + cosine(5) - theirs) / 2.0).abs() < 1e-4);
    }

    // Calls that are recorded one by one, in any order, add up to the same record.
    let record = format!("{RECORDS}/toy-cpu.json");
    let whole = checkout.json(&record);
    fs::remove_file(checkout.path(&record)).unwrap();
    for call in ["within", "claims", "within"] {
        exits_with(0, &mut checkout.reproduce(&format!("toy --only {call}")));
        exits_with(0, &mut checkout.xtask("results results/toy-cpu"));
    }
    assert_eq!(checkout.json(&record), whole);
    assert_mentions(&page, &[&format!("![Two heads.]({IMAGES_FROM_PAGE}/toy-cpu-within-tsne-2.svg)")]);
    let figure = checkout.read(&format!("{IMAGES}/toy-cpu-within-tsne-2.svg"));
    assert_eq!(figure, checkout.read("results/toy-cpu/within/tsne-2.svg"));
}

#[test]
fn an_experiment_that_is_cut_short_goes_on_from_its_record_without_its_results_folder() {
    let checkout = toy_experiment();
    checkout.write(PAGE, [START, END].concat());
    let record = |code| exits_with(code, &mut checkout.reproduce("toy --profile quick --record"));
    let last_call = "\"--heads 1,2\" }]";
    checkout.write("xtask/recipes/toy.toml", RECIPE.replace(last_call, "\"--heads 2,2\" }]"));
    assert_eq!(record(1).calls().len(), 2);
    assert_mentions(&checkout.read(PAGE), &["have not been made: `two`.", "| M1 "]);

    // Runs with other settings must not join those that are recorded.
    checkout.write("xtask/recipes/toy.toml", RECIPE.replace("--epochs", "--flip --epochs"));
    let refused = record(1);
    assert!(refused.calls().is_empty());
    assert_mentions(&refused.stderr, &["the call `one`", "delete it to start a new one"]);

    fs::remove_dir_all(checkout.path("results")).unwrap();
    checkout.write("xtask/recipes/toy.toml", RECIPE.replace(last_call, "\"--heads 2 --average-heads\" }]"));
    let resumed = exits_with(0, &mut checkout.reproduce("toy --profile quick --record --precision f32"));
    assert_eq!(resumed.calls().len(), 1);
    assert_mentions(resumed.calls()[0], &["--average-heads", "--precision f32"]);
    let page = checkout.read(PAGE);
    assert_mentions(&page, &["| M1 ", "(0.120)", "| M2 plain, averaged "]);
    let last_cell = |model: &str| {
        let row = page.lines().find(|line| line.starts_with(model)).unwrap();
        row.trim_end_matches('|').rsplit('|').next().unwrap().trim()
    };
    assert_eq!(["| Model ", "| M1 ", "| M2 "].map(last_cell), ["Precision", "-", "f32"]);
    assert!(!page.contains("have not been made") && !page.contains("(0.220)"), "{page}");
    assert!(record(0).calls().is_empty());

    // The page's command names a device or a precision only once every run has it.
    assert_mentions(&page, &["reproduce toy --profile quick\n"]);
    exits_with(0, &mut checkout.reproduce("toy --profile quick --device cpu --precision f32"));
    exits_with(0, &mut checkout.xtask("results results/toy-quick"));
    let command = "reproduce toy --profile quick --device cpu --precision f32\n";
    assert_mentions(&checkout.read(PAGE), &[command, "| Device ", " cpu |"]);
}

#[test]
fn a_sweep_gives_the_gain_of_each_setting_in_a_table_and_a_plot() {
    let checkout = toy_experiment();
    let outcome = exits_with(0, &mut checkout.reproduce("toy --profile sweep"));
    checkout.write(PAGE, [START, END].concat());
    exits_with(0, &mut checkout.xtask("results results/toy-sweep"));
    for (call, setting) in [("short", "4 <dimensions>"), ("long", "16 dimensions")] {
        let runs = &checkout.json(&format!("results/toy-sweep/{call}/transfer.json"))["runs"];
        let [one, two, scaled] = [0, 1, 2].map(|run| number(&runs[run], "cosine_accuracy"));
        for text in [&outcome.stdout, &checkout.read(PAGE)] {
            let row = squeezed(text.lines().find(|line| line.starts_with(&format!("| {}", &setting[..2]))).unwrap());
            let cells = Vec::from_iter(row.split(" | ").map(|cell| cell.split(' ').next().unwrap()));
            let expected = [format!("{one:.3}"), format!("{:+.3}", two - one), format!("{:+.3}", two - scaled)];
            assert_eq!([cells[1], cells[5], cells[6]], expected);
        }
    }
    assert_mentions(&checkout.read(PAGE), &[&format!("({IMAGES_FROM_PAGE}/toy-sweep.svg)")]);
    assert_mentions(&checkout.read(&format!("{IMAGES}/toy-sweep.svg")), &["4 &lt;dimensions&gt;", "16 dimensions"]);
}

#[test]
fn shards_are_merged_and_a_failed_call_leaves_the_earlier_table_whole() {
    let checkout = toy_experiment();
    fs::rename(checkout.path("datasets/cache"), checkout.path("my data")).unwrap();
    let quick = |code, flags: &str| {
        exits_with(code, checkout.reproduce(&format!("toy --profile quick {flags}")).args(["--data", "my data"]))
    };
    assert_eq!(quick(0, "--only two --shard 1/2 --out far --device cpu").calls().len(), 1);
    quick(0, "--shard 2/2 --out near");
    assert!(!checkout.path("far/results.json").exists());
    assert_mentions(&quick(2, "--only other").stderr, &["one, two"]);

    let merged = quick(0, "--merge far --out near");
    assert_mentions(merged.calls()[0], &["transfer 'my data/toy/held-out' --", "--merge far/two --merge near/two"]);
    assert!(!merged.stderr.contains("epoch 1"), "{}", merged.stderr);
    let tables = || ["results.md", "results.json", "report.html"].map(|file| checkout.read(&format!("near/{file}")));
    let before = tables();

    checkout.write("xtask/recipes/toy.toml", RECIPE.replace("\"--heads 1,2\"", "\"--heads 2,2\""));
    assert_mentions(&quick(1, "--out near").stderr, &["failed", "any earlier table are kept"]);
    assert_eq!(tables(), before);
}

#[test]
fn the_sources_that_the_user_supplies_are_joined_and_named_in_the_notes() {
    let checkout = toy_experiment();
    let recipe = "title = 'Toy'\ndescription = ''\ndataset = 'toy'\ndata = '{source} --source-classes 100-105 --target {all}'\n\
                  [profile.cpu]\nnote = ''\nsource = { what = 'glyphs', names = [] }\n\
                  arguments = '--size 24 --width 0.25 --epochs 1 --pair-count 100'\n\
                  transfer = [{ folder = 'plain', arguments = '--heads 1' }]";
    checkout.write("xtask/recipes/toy.toml", recipe);
    checkout
        .write("datasets/toy.toml", MANIFEST.replace("path = 'held-out'", "path = 'new', other_paths = ['held-out']"));
    let outcome = exits_with(0, &mut checkout.reproduce("toy --source datasets/cache/toy/training"));
    assert_mentions(&outcome.stdout, &["Trained on `training`", "is `held-out`", "900 images of 60 classes"]);
    assert!(!checkout.read("results/toy-cpu/plain/report.html").contains("<img"));

    // The two sets name their classes alike, and still none are joined.
    let mut classes = checkout.path("datasets/cache/toy/training").read_dir().unwrap();
    for class in ["datasets/cache/first/a", "datasets/cache/first/b", "second/a", "second/b"] {
        fs::create_dir_all(checkout.path(class).parent().unwrap()).unwrap();
        fs::rename(classes.next().unwrap().unwrap().path(), checkout.path(class)).unwrap();
    }
    checkout.write("xtask/recipes/toy.toml", recipe.replace(" --source-classes 100-105", ""));
    checkout.write(PAGE, [START, END].concat());
    let joined = exits_with(0, &mut checkout.reproduce("toy --source first --source second --record"));
    assert_mentions(&joined.stdout, &["Trained on `first` and `second`", "images of 4 classes"]);
    assert_mentions(&checkout.read(PAGE), &["toy --profile cpu --source first --source second\n"]);
    for (sources, words) in [
        ("--source second --record", "delete it to start a new one"),
        ("--source second --source ./second", "an earlier --source"),
        ("--source second --source datasets/toy.toml", "is no folder"),
    ] {
        assert_mentions(&exits_with(1, &mut checkout.reproduce(&format!("toy {sources}"))).stderr, &[words]);
    }
}

#[cfg(unix)]
#[test]
fn with_no_experiment_the_demo_and_a_comparison_run_with_the_binary_that_cargo_built() {
    let checkout = toy_experiment();
    checkout.write("xtask/recipes/lmnn-small.toml", crate::reproduce_knn::RECIPE);
    checkout.write("datasets/samples/wine.csv", include_str!("../../../datasets/samples/wine.csv"));
    let script = |name: &str| format!("{}/tests/tasks/{name}.sh", env!("CARGO_MANIFEST_DIR"));
    std::os::unix::fs::symlink(script("short-demo"), checkout.path("multiverse")).unwrap();
    let built = |arguments| {
        let mut command = checkout.xtask(arguments);
        command.env("CARGO", script("fake-cargo")).env("BUILT", checkout.path("multiverse"));
        command.env("REAL", multiverse()).env("IMAGES", "datasets/cache/toy/held-out");
        command
    };
    assert_eq!(exits_with(0, &mut built("reproduce")).calls()[0], "demo");
    assert_mentions(&checkout.read("results/demo/results.md"), &["data are generated", "no published figures"]);
    assert_mentions(&checkout.read("results/demo/report.html"), &["data are generated", "transfer/report.html"]);
    assert_mentions(&checkout.read("results/demo/transfer/report.html"), &["Transfer to unseen classes"]);
    assert_mentions(&checkout.read("results/demo/lmnn-small/report.html"), &["<td>wine</td>"]);

    // The call itself fails, unless the binary was built for a GPU.
    let output = built("reproduce toy --profile quick --only one --device cuda").output().unwrap();
    assert_mentions(&checkout.read("cargo.log"), &["build --release -p mv-cli", "--features cudnn"]);
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["--heads 1 --device cuda"]);
}

#[test]
fn bad_data_or_a_folder_that_cannot_take_the_results_stops_it_before_any_training_or_download() {
    let server = Server::start(b"", &[]);
    let checkout = experiment_on_a_table(&server);
    let refusal = |arguments| {
        let outcome = exits_with(1, &mut checkout.reproduce(arguments));
        assert!(outcome.calls().is_empty());
        outcome.stderr
    };
    assert_mentions(&refusal("toy --out datasets/toy.toml/results"), &["cannot write", "--out"]);
    checkout.write("mine/report.html", "<h1>My report</h1>");
    assert_mentions(&refusal("toy --out mine"), &["report.html exists", "--out"]);
    checkout.write("datasets/cache/toy/table.txt", "a\n");
    assert_mentions(&refusal("toy"), &["table.txt has 1 lines"]);
    fs::remove_dir_all(checkout.path("datasets/cache")).unwrap();
    assert_mentions(&refusal("toy"), &["missing", "cargo xtask fetch toy"]);
    assert!(server.requested_offsets().is_empty());
}

#[test]
fn unknown_choices_are_usage_errors() {
    let server = Server::start(b"", &[]);
    let checkout = experiment_on_a_table(&server);
    for (arguments, hint) in [
        ("toys", "one of: toy"),
        ("toy --profile huge", "one of: cpu"),
        ("toy --source faces", "leave out --source"),
        ("toy --device abacus", "cuda"),
        ("--profile paper", "EXPERIMENT"),
    ] {
        assert_mentions(&exits_with(2, &mut checkout.reproduce(arguments)).stderr, &[hint]);
    }
}
