//! Finding groups, and wrong labels.

use serde_json::json;

use crate::samples::{CLEAR, Design, Sample, csv, sandbox};

const APART: Design = Design { signal: 5.0, features: 24, ..CLEAR };

#[test]
fn a_calibrated_scorer_groups_new_classes() {
    let album = Design { seed: 1, classes: 12, ..APART }.samples();
    let sandbox = sandbox(&[("others.csv", csv(&APART.samples())), ("album.csv", csv(&album))]);
    sandbox.fails("cluster album.csv", 2, &["--threshold"]);
    sandbox.json("fit cosine others.csv --out scorer");
    let expected = album.iter().enumerate().map(|(row, sample)| json!({ "id": sample.id, "cluster": row / 6 }));
    let expected = json!(Vec::from_iter(expected));
    for flags in ["--scorer scorer", "--threshold 0.8"] {
        let found = sandbox.json(&format!("cluster album.csv {flags}"));
        assert_eq!((&found["clusters"], &found["assignments"]), (&json!(12), &expected));
    }
}

#[test]
fn an_audit_finds_what_was_planted_and_nothing_else() {
    let mut all = APART.samples();
    all[0].label = "c9".into();
    all[12..15].iter_mut().for_each(|sample| sample.label = "<b>twin".into());
    let values = all[30].values.iter().map(|value| value + 0.001).collect();
    all.push(Sample { id: "copy".into(), values, ..all[30].clone() });
    let sandbox = sandbox(&[("all.csv", csv(&all)), ("clean.csv", csv(&APART.samples()))]);
    let found = sandbox.json("audit all.csv --report audit.html");
    let only = |key: &str, words: &[&str]| {
        let list = found[key].as_array().unwrap();
        assert!(list.len() == 1 && words.iter().all(|word| list[0].to_string().contains(word)), "{list:?}");
    };
    only("suspects", &[r#""id":"c0_day0_0""#, r#""label":"c9""#, r#""suggested":"c0""#]);
    only("duplicates", &["c5_day0_0", "copy"]);
    only("twin_classes", &["<b>twin", "c2"]);
    let report = std::fs::read_to_string(sandbox.path("audit.html")).unwrap();
    assert!(report.contains("&lt;b&gt;twin") && !report.contains("<b>twin"));

    let clean = sandbox.json("audit clean.csv");
    assert!(["suspects", "duplicates", "twin_classes"].iter().all(|key| clean[key] == json!([])), "{clean}");
}
