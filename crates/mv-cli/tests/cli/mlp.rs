//! Training on vectors.

use rand::Rng;

use crate::sandbox::Sandbox;

/// Rows of a class, four features that tell it, and four of loud noise that hide it from a plain cosine.
fn rows(classes: std::ops::Range<u64>) -> Vec<Vec<String>> {
    let class_rows = |class: u64| {
        let mut stream = mv_core::stream(0, "test", class);
        let centre: [f64; 4] = std::array::from_fn(|_| stream.random_range(-1.0..1.0));
        let row = move |_| {
            let signal = centre.map(|centre| centre + stream.random_range(-0.1..0.1));
            let noise = [(); 4].map(|()| stream.random_range(-50.0..50.0));
            let features = signal.into_iter().chain(noise).map(|value: f64| value.to_string());
            [format!("kind {class}")].into_iter().chain(features).collect()
        };
        (0..12).map(row)
    };
    classes.flat_map(class_rows).collect()
}

fn table(rows: &[Vec<String>], columns: &[usize]) -> String {
    let header = ["label", "a", "b", "c", "d", "e", "f", "g", "h"].map(String::from).to_vec();
    let line = |row: &Vec<String>| columns.iter().map(|&column| &*row[column]).collect::<Vec<_>>().join(",") + "\n";
    [&header].into_iter().chain(rows).map(line).collect()
}

const ALL: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8];
const BACKWARDS: &[usize] = &[8, 7, 6, 5, 4, 3, 2, 1, 0];

#[test]
fn transfer_learns_to_ignore_noise_whatever_the_order_of_the_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("seen.csv", table(&rows(0..60), ALL));
    sandbox.write("unseen.csv", table(&rows(60..80), BACKWARDS));
    let result = sandbox.json("transfer seen.csv --target unseen.csv --heads 2 --epochs 20 --raw-baseline --out out");
    let accuracy = |run: &serde_json::Value| run["cosine_accuracy"].as_f64().unwrap();
    assert!(accuracy(&result["runs"][0]) > 0.85 && accuracy(&result["pixels"]) < 0.6, "{result}");
}

#[test]
fn a_model_matches_columns_by_name_and_needs_no_labels_to_embed() {
    let (sandbox, rows) = (Sandbox::new(), rows(0..5));
    sandbox.write("table.csv", table(&rows, ALL));
    sandbox.write("unlabelled.csv", table(&rows, &BACKWARDS[..8]));
    sandbox.write("short.csv", table(&rows, &ALL[..8]));
    sandbox.text("train table.csv --epochs 2 --out model.safetensors");
    assert_eq!(sandbox.json("inspect model.safetensors")["feature_names"][7], "h");

    let embed = |name: &str| {
        sandbox.text(&format!("embed model.safetensors {name}.csv --out {name}.npz"));
        mv_data::read_embeddings(&sandbox.path(format!("{name}.npz"))).unwrap()
    };
    let (labelled, unlabelled) = (embed("table"), embed("unlabelled"));
    assert_eq!(labelled.values(), unlabelled.values());
    assert_eq!((labelled.labels().unwrap().name_of(59), unlabelled.labels()), ("kind 4", None));
    sandbox.fails("embed model.safetensors short.csv --out short.npz", 1, &["short.csv", "lacks 1", "h"]);
    sandbox.fails("embed model.safetensors table.npz --out again.npz", 1, &["128", "8"]);
}

#[test]
fn images_and_vectors_are_never_taken_for_each_other() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("photos", 0, 4, 4);
    sandbox.write("table.csv", table(&rows(0..5), ALL));
    sandbox.text("train table.csv --epochs 1 --out mlp.safetensors");
    for (arguments, code, word) in [
        ("train photos --model mlp --out m", 2, "takes vectors"),
        ("train photos --label-column 1 --out m", 2, "holds images"),
        ("train table.csv --model nin --out m", 2, "no folder or zip"),
        ("train table.csv --flip --out m", 2, "--flip applies to images"),
        ("transfer table.csv --target photos --out out", 1, "holds vectors"),
        ("transfer photos --target table.csv --out out", 1, "table.csv"),
        ("embed mlp.safetensors photos --out e.npz", 1, "takes vectors"),
    ] {
        sandbox.fails(arguments, code, &[word]);
    }
}
