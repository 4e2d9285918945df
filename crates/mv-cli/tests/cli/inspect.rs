use serde_json::json;

use crate::sandbox::{QUICK, Sandbox};

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let (script, _) = Sandbox::new().text(&format!("completions {shell}"));
        assert!(["retrieval", "label-column"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn inspect_tells_data_and_models_apart_and_describes_each() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("glyphs", 0, 3, 6);
    sandbox.write("table.csv", "id;width;depth;class\np;1,5;2;cat\nq;2,5;1;dog\nr;0,5;4;cat\n");
    sandbox.text(&format!("train glyphs {QUICK} --heads 2 --out network.safetensors"));
    sandbox.text("embed network.safetensors glyphs --out vectors.safetensors");
    sandbox.text("fit cosine table.csv --out scorer");

    for (file, expected) in [
        ("glyphs", json!({ "kind": "images", "rows": 18, "dimensions": null, "classes": 3 })),
        (
            "table.csv",
            json!({ "rows": 3, "dimensions": 2, "classes": 2, "smallest_class": 1, "first_ids": ["p", "q", "r"] }),
        ),
        ("vectors.safetensors", json!({ "kind": "vectors", "rows": 18, "dimensions": 128, "classes": 3 })),
        ("network.safetensors", json!({ "kind": "network", "model": "compact-deep", "heads": 2, "classes": 3 })),
        ("scorer", json!({ "scorer": "cosine", "feature_names": ["width", "depth"], "threshold": null })),
    ] {
        let facts = sandbox.json(&format!("inspect {file}"));
        assert!(expected.as_object().unwrap().iter().all(|(key, value)| facts.get(key) == Some(value)), "{facts}");
    }
    assert!(sandbox.text("inspect table.csv").0.contains("semicolons"));

    sandbox.write("cut.safetensors", &std::fs::read(sandbox.path("network.safetensors")).unwrap()[..5000]);
    sandbox.fails("inspect cut.safetensors", 1, &["cut.safetensors", "truncated"]);
    sandbox.fails("inspect nothing.csv", 1, &["nothing.csv"]);
}
