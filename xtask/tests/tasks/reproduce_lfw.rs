//! The shipped recipe, on a stand-in for its data set.

use serde_json::{Value, json};

use crate::checkout::{Checkout, assert_mentions, exits_with};
use crate::reproduce::reproduce;

/// Nothing here downloads, so the addresses are empty.
const MANIFEST: &str = "
title = 'Faces'
credit = 'the tests'
licence = 'MIT'
part = [
    { name = 'pairs', path = 'pairs.txt', url = '', sha256 = '', structure = { kind = 'lines', lines = 1 } },
    { name = 'images', path = 'lfw_funneled', other_paths = ['lfw-deepfunneled'], url = '', sha256 = '', structure = { kind = 'images', images = 1, classes = 1 } },
]";

fn faces() -> Checkout {
    let checkout = Checkout::new();
    checkout.write("datasets/lfw.toml", MANIFEST);
    checkout.write("xtask/recipes/lfw.toml", include_str!("../../recipes/lfw.toml"));
    checkout.write("datasets/cache/lfw/pairs.txt", "Ada 1 1\n");
    checkout.write("datasets/cache/lfw-deepfunneled/Ada/Ada_0001.jpg", "");
    let run = |heads: u32| {
        json!({
            "heads": heads, "seed": 0, "control": null, "orthogonality": "plain", "validation_error": null,
            "cosine_accuracy": 0.81, "joint_bayesian_accuracy": 0.82, "joint_bayesian_on_folds_accuracy": 0.83,
            "standard_error": 0.004, "max_head_cosine": null, "effective_rank": 21, "seconds": 9.0,
        })
    };
    let data = json!({"name": "faces", "rows": 900, "classes": 9});
    let reply = json!({
        "runs": [run(1), run(5)], "source": data, "target": data, "pairs": 6000,
        "ensemble": {"members": 3, "cosine_accuracy": 0.84, "joint_bayesian_accuracy": 0.85,
            "joint_bayesian_on_folds_accuracy": 0.86, "standard_error": 0.005},
        "pixels": {"cosine_accuracy": 0.61, "joint_bayesian_accuracy": 0.62,
            "joint_bayesian_on_folds_accuracy": null, "standard_error": 0.006},
    });
    for profile in ["cpu", "paper"] {
        checkout.write(&format!("results/lfw-{profile}/plain/reply.json"), reply.to_string());
    }
    checkout
}

#[test]
fn runs_ensemble_and_pixels_stand_beside_the_published_table() {
    let checkout = faces();
    checkout.write("train.rec", "");
    let outcome = exits_with(0, &mut reproduce(&checkout, "lfw --profile paper --source train.rec"));
    let data =
        "[transfer][train.rec][--target][datasets/cache/lfw-deepfunneled][--pairs][datasets/cache/lfw/pairs.txt]";
    assert_mentions(&checkout.read("calls.log"), &[data, "[--heads][1,2,3,5][--ensemble][3]"]);

    let squeezed = Vec::from_iter(outcome.stdout.split_whitespace()).join(" ");
    let rows = [
        "| Cosine | Standard error | Joint Bayesian | Joint Bayesian on folds |",
        "| M1 | 0 | - (0.070) | 0.810 (0.962) | 0.004 | 0.820 (0.966) | 0.830 (0.970) |",
        "| M5 plain | 0 | - (0.120) | 0.810 (0.973) | 0.004 | 0.820 (0.978) | 0.830 (0.981) |",
        "| Ensemble of 3 M1 | - | - | 0.840 (0.968) | 0.005 | 0.850 (0.972) | 0.860 (0.975) |",
        "| Raw pixels | - | - | 0.610 | 0.006 | 0.620 | - |",
    ];
    assert_mentions(&squeezed, &rows);
    assert_mentions(&squeezed, &["is `lfw-deepfunneled`", "Trained on `train.rec`", "plain/fisher-spectrum.svg"]);

    let json: Value = serde_json::from_str(&checkout.read("results/lfw-paper/results.json")).unwrap();
    assert_eq!(json["ensemble"]["members"], 3);
    assert_eq!(json["ensemble"]["published"]["cosine_accuracy"], 0.968);
    assert_eq!(json["pixels"]["cosine_accuracy"], 0.61);
}

#[test]
fn without_a_source_each_profile_takes_the_folder_that_suits_it() {
    let checkout = faces();
    let refusal = |arguments| exits_with(1, &mut reproduce(&checkout, arguments)).stderr;
    assert_mentions(&refusal("lfw"), &["fiw or casia-webface", "--source PATH"]);
    assert_mentions(&refusal("lfw --source nowhere"), &["nowhere does not exist"]);
    assert!(!checkout.path("calls.log").exists());

    checkout.write("datasets/cache/fiw/a/1.jpg", "");
    checkout.write("datasets/cache/casia-webface/a/1.jpg", "");
    let small = exits_with(0, &mut reproduce(&checkout, "lfw")).stdout;
    assert_mentions(&small, &["Trained on `fiw`", "stand-in", "shares some people"]);
    let paper = exits_with(0, &mut reproduce(&checkout, "lfw --profile paper")).stdout;
    assert_mentions(&paper, &["Trained on `casia-webface`"]);
}
