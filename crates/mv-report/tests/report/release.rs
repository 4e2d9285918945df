//! Each result, filled with the first release's figures, gives that release's JSON and text.

use std::fmt::Display;

use mv_eval::{CrossValidation, Roc};
use mv_report::{KnnCrossValidated, KnnTested, Ranking, Retrieved, Rival, ScoreFigures, Speed, System, Verified};
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::{parsed, released, transfer, transfer_json};

#[track_caller]
fn assert_as_released<T: Serialize + Display>(name: &str, result: impl FnOnce(&Value) -> T) {
    let expected = released(name);
    let result = result(&expected["json"]);
    assert_eq!(serde_json::to_value(&result).unwrap(), expected["json"]);
    assert_eq!(
        result.to_string(),
        expected["text"].as_str().unwrap().replace("It is saved as scorer.safetensors\n", "")
    );
}

#[test]
fn a_ranking() {
    assert_as_released("compare", parsed::<Ranking>);
}

#[test]
fn a_verification_with_both_rivals() {
    let system = |json: &Value| System {
        scorer: parsed(&json["scorer"]),
        data: parsed(&json["data"]),
        verification: parsed(json),
        figures: parsed(json),
        saved_threshold_accuracy: parsed(&json["saved_threshold_accuracy"]),
        intervals: parsed(&json["intervals"]),
        roc: Roc::new(&[1.0, 0.0], &[true, false]).unwrap(),
        is_overfitted: false,
    };
    let rival = |json: &Value| Some(Rival { system: system(json), difference: parsed(&json["difference"]) });
    assert_as_released("verify", |json| Verified {
        main: system(json),
        baseline: rival(&json["baseline"]),
        against: rival(&json["against"]),
        pairs: parsed(&json["pairs"]),
        same_pairs: parsed(&json["same_pairs"]),
        classes: parsed(&json["classes"]),
    });
}

#[test]
fn scores_neighbours_and_retrieval() {
    assert_as_released("scores", |json| ScoreFigures { figures: parsed(json), pairs: 6, same_pairs: 3 });
    assert_as_released("tested", |json| KnnTested { k: 3, result: parsed(json) });
    let mut protocol = CrossValidation::default();
    (protocol.folds, protocol.repeats) = (3, 2);
    assert_as_released("cross-validated", |json| KnnCrossValidated { protocol, result: parsed(json) });
    assert_as_released("retrieval", |json| {
        let mut nested = json.clone();
        for rank in [1, 2, 4, 8, 10] {
            nested["recall_at"][rank.to_string()] = json[format!("recall_at_{rank}")].clone();
        }
        Retrieved { scorer: "cosine".into(), result: parsed(&nested) }
    });
}

#[test]
fn a_transfer_spells_its_names_from_typed_identities() {
    assert_eq!(serde_json::to_value(transfer()).unwrap(), transfer_json());
    let text: String = parsed(&released("transfer")["text"]);
    assert_eq!(transfer().to_string(), text.split_once("\nModels, embeddings").unwrap().0);
}

#[test]
fn a_speed_without_training() {
    let json = json!({"train_images_per_second": null, "embed_images_per_second": 12.34, "peak_mib": 5.0});
    let speed: Speed = parsed(&json);
    assert_eq!(serde_json::to_value(speed).unwrap(), json);
    assert_eq!(speed.to_string(), "Embedding  12.3 images per second\n");
}
