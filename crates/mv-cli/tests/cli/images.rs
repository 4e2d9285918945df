use crate::sandbox::{QUICK, Sandbox};

#[test]
fn train_embed_and_spectrum_chain_together() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("seen", 0, 6, 20);
    sandbox.glyphs("unseen", 6, 4, 5);
    let trained = sandbox.json(&format!("train seen {QUICK} --out models/a.safetensors"));
    assert!((0.0..=1.0).contains(&trained["validation_error"].as_f64().unwrap()));
    assert!(trained["images_per_second"].is_f64());

    sandbox.json(&format!("train seen {QUICK} --threads 1 --out models/b.safetensors"));
    let model = |name: &str| std::fs::read(sandbox.path(format!("models/{name}.safetensors"))).unwrap();
    assert!(model("a") == model("b"));

    let embedded = sandbox.json("embed models/a.safetensors unseen --out unseen.npz");
    assert_eq!(embedded, serde_json::json!({ "rows": 20, "dimensions": 128 }));

    let spectra = sandbox.json("spectrum unseen.npz --plots plots");
    for key in ["kernel", "fisher"] {
        let values: Vec<f64> = serde_json::from_value(spectra[key].clone()).unwrap();
        assert!(values[0] > 0.0 && values.is_sorted_by(|a, b| a >= b), "{key}");
        assert!(
            std::fs::read_to_string(sandbox.path(format!("plots/{key}-spectrum.svg"))).unwrap().contains("<polyline")
        );
    }
    assert!((1..20).contains(&spectra["effective_rank"].as_u64().unwrap()));
}

#[test]
fn transfer_reports_each_run_and_does_not_repeat_it() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("all", 0, 12, 20);
    let command = format!("transfer all --target-classes 8-11 {QUICK} --out out");
    let results = sandbox.json(&format!("{command} --heads 1,3"));
    assert_eq!((&results["source"]["classes"], &results["target"]["rows"]), (&8.into(), &80.into()));
    for (run, heads) in results["runs"].as_array().unwrap().iter().zip([1, 3]) {
        assert!(run["heads"] == heads && run["seed"] == 0 && run["control"].is_null());
        assert_eq!(run["max_head_cosine"].is_null(), heads == 1);
        for key in ["cosine_accuracy", "joint_bayesian_accuracy"] {
            assert!((0.4..=1.0).contains(&run[key].as_f64().unwrap()), "{run}");
        }
    }

    let (again, progress) = sandbox.text(&format!("{command} --heads 1,3 --json"));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&again).unwrap(), results);
    assert!(!progress.contains("epoch"), "{progress}");
    assert!(sandbox.text(&format!("{command} --heads 3 --lambda 0.1")).1.contains("epoch"));
    assert_eq!(sandbox.path("out/runs").read_dir().unwrap().count(), 3);
}

#[test]
fn transfer_warns_of_shared_classes_and_copes_with_tiny_ones() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("source", 0, 8, 3);
    sandbox.glyphs("target", 6, 6, 5);
    let (table, warnings) = sandbox.text(&format!("transfer source --target target --heads 2 {QUICK} --quiet"));
    assert!(warnings.contains("2 of the target's 6 class names") && warnings.contains("too few samples are held out"));
    assert!(warnings.contains("6 of the target's 30 samples"), "{warnings}");
    assert!(table.contains("| 2 heads |") && !table.contains("NaN"), "{table}");
}

#[test]
fn transfer_follows_a_pair_file_with_every_scorer_an_ensemble_and_raw_pixels() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("source", 0, 12, 6);
    sandbox.glyphs("glyphs", 12, 12, 4);
    let mut pairs = String::from("3 4\n");
    for person in 0..12 {
        for image in 0..4 {
            let glyph = std::fs::read(sandbox.path(format!("glyphs/glyph{:04}/{image:02}.png", 12 + person))).unwrap();
            sandbox.write(&format!("people/P{person}/P{person}_{:04}.png", image + 1), glyph);
        }
    }
    for first in [0, 4, 8] {
        pairs.extend((0..4).map(|k| format!("P{} 1 2\n", first + k)));
        pairs.extend((0..4).map(|k| format!("P{} 3 P{} 4\n", first + k, first + (k + 1) % 4)));
    }
    sandbox.write("pairs.txt", pairs);
    let results = sandbox.json(&format!(
        "transfer source --target people --pairs pairs.txt --heads 1 --ensemble 2 --pixel-baseline \
         --hold-out-classes 0.25 --model scratch --batch-norm --mirror {QUICK} --out out"
    ));
    assert!(results["pairs"] == 24 && results["source"]["classes"] == 9 && results["ensemble"]["members"] == 2);
    for system in [&results["runs"][0], &results["ensemble"], &results["pixels"]] {
        assert!(system["joint_bayesian_on_folds_accuracy"].is_f64(), "{system}");
    }
    assert_eq!(sandbox.path("out/runs").read_dir().unwrap().count(), 2);

    // The run's figure is the one that `eval verify` gives for its embeddings.
    let target = format!("out/{}/target.npz", results["runs"][0]["folder"].as_str().unwrap());
    let verified = sandbox.json(&format!("eval verify {target} --pairs pairs.txt --fit joint-bayesian"));
    assert_eq!(verified["accuracy"], results["runs"][0]["joint_bayesian_on_folds_accuracy"]);
}

#[test]
fn bench_reports_both_speeds() {
    let speeds =
        Sandbox::new().json("bench --model nin --width 0.1 --batch 4 --heads 2 --orthogonality within --steps 1");
    assert!(speeds["train_images_per_second"].is_f64() && speeds["embed_images_per_second"].is_f64());
}
