//! The server answers as the commands do.

use serde_json::{Value, json};

use super::served::{Served, vector, with_gallery};
use crate::pretrained::people::*;
use crate::sandbox::Sandbox;

#[test]
fn identify_gives_the_commands_json_with_its_flags() {
    let sandbox = with_gallery();
    save(&sandbox, "party.png", &company(&[face(1, 5), face(6, 0), blurred_face(0)]));
    save(&sandbox, "new.png", &photo(2, 4));
    let served = Served::start(&sandbox, "people.gallery");
    for (query, flags) in [
        ("", ""),
        ("all_faces&k=2", "--all-faces -k 2"),
        ("all-faces=True&keep_poor=1&false-matches=0.5", "--all-faces --keep-poor --false-matches 0.5"),
        ("threshold=-0.25&all_faces=false", "--threshold -0.25"),
    ] {
        let answer = served.send_files(&format!("POST /v1/identify?{query}"), &sandbox, &["party.png", "new.png"]).ok();
        assert_eq!(answer, sandbox.json(&format!("identify people.gallery party.png new.png {flags}")), "{query}");
    }
    let photo = std::fs::read(sandbox.path("new.png")).unwrap();
    assert_eq!(served.send_bytes("POST /v1/identify", &photo).ok()["queries"][0]["label"], "p2");
    for query in
        ["k=0", "k=101", "false_matches=1", "threshold=NaN", "threshold=1&false_matches=0.1", "all_faces=maybe"]
    {
        served.send_bytes(&format!("POST /v1/identify?{query}"), &photo).is_error(400, "bad_request");
    }
    assert_eq!(served.send("GET /v1/audit").ok(), sandbox.json("audit people.gallery"));
    assert_eq!(served.send("GET /v1/gallery").ok()["rule"], sandbox.json("gallery list people.gallery")["rule"]);
}

#[test]
fn two_photos_of_one_name_are_not_taken_for_one_photo() {
    let sandbox = with_gallery();
    save(&sandbox, "a/image.png", &company(&[face(0, 5), face(1, 5)]));
    save(&sandbox, "b/image.png", &company(&[face(1, 6), face(0, 6)]));
    let served = Served::start(&sandbox, "people.gallery");
    let answer = served.send_files("POST /v1/identify?all_faces", &sandbox, &["a/image.png", "b/image.png"]).ok();
    let labels = Vec::from_iter(answer["queries"].as_array().unwrap().iter().map(|query| &query["label"]));
    assert_eq!(labels, ["p0", "p1", "p1", "p0"]);
}

#[test]
fn an_unusable_image_fails_by_itself_and_never_passes_for_unknown() {
    let sandbox = with_gallery();
    save(&sandbox, "nobody.png", &image::RgbImage::new(64, 64));
    sandbox.write("cut.png", &std::fs::read(sandbox.path("people/p0/0.png")).unwrap()[..200]);
    let served = Served::start(&sandbox, "people.gallery");
    let answer = served.send_files("POST /v1/identify", &sandbox, &["cut.png", "people/p3/0.png", "nobody.png"]).ok();
    assert!(answer["queries"][0]["error"].is_string() && answer["queries"][2]["error"].is_string());
    assert_eq!(answer["queries"][1]["label"], "p3");
    for route in ["identify", "same", "embed", "classes/new/samples", "strangers"] {
        let send = |file| served.send_files(&format!("POST /v1/{route}"), &sandbox, &[file, file]);
        assert!(send("cut.png").is_error(422, "unreadable_image").contains("cut.png"));
        send("nobody.png").is_error(422, "no_face");
        served.send(&format!("POST /v1/{route}")).is_error(400, "bad_request");
    }
}

#[test]
fn same_and_embed_agree_with_the_commands_for_a_verifier() {
    let sandbox = with_people(Sandbox::new());
    for (person, take) in (4..14).flat_map(|person| (0..4).map(move |take| (person, take))) {
        save(&sandbox, &format!("people/p{person}/{take}.png"), &photo(person, take));
    }
    save(&sandbox, "blurred.png", &blurred_face(0));
    sandbox.json(&format!("compare people --model {RECOGNISER} {DETECTOR} --out verifier"));
    let served = Served::start(&sandbox, "new.gallery --model verifier");
    let first = "people/p0/0.png";
    for (other, query) in [("people/p0/1.png", ""), ("people/p1/1.png", "always-decide"), ("blurred.png", "")] {
        let flag = if query.is_empty() { String::new() } else { format!("--{query}") };
        let answer = served.send_files(&format!("POST /v1/same?{query}"), &sandbox, &[first, other]).ok();
        assert_eq!(answer, sandbox.json(&format!("same verifier {first} {other} {flag}")));
    }
    served.send_files("POST /v1/same", &sandbox, &[first]).is_error(400, "bad_request");

    let pair = [first, "people/p0/1.png"];
    let embedded = served.send_files("POST /v1/embed", &sandbox, &pair).ok();
    let vectors = [0, 1].map(|row| &embedded["embeddings"][row]["vector"]);
    let values = vectors[0].as_array().unwrap().iter().map(|value| f64::from(value.as_f64().unwrap() as f32));
    assert_eq!(Vec::from_iter(values), rows(&sandbox, &format!("verifier {first}")));
    let of_vectors = served.send_json("POST /v1/same", &json!({ "vectors": vectors })).ok();
    assert_eq!(of_vectors["same"], served.send_files("POST /v1/same", &sandbox, &pair).ok()["same"]);
}

#[test]
fn callers_at_the_same_time_each_get_their_own_answer() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery");
    std::thread::scope(|scope| {
        for caller in 0..8 {
            let served = &served;
            let sandbox = &sandbox;
            scope.spawn(move || {
                for take in 0..4 {
                    let person = format!("p{}", (caller + take) % 4);
                    let answer =
                        served.send_files("POST /v1/identify", sandbox, &[&format!("people/{person}/{take}.png")]);
                    assert_eq!(answer.ok()["queries"][0]["label"], person);
                }
            });
        }
    });
}

#[test]
fn vectors_that_do_not_fit_are_refused_and_spoil_nothing() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "new.gallery --vectors");
    served.send_json("POST /v1/identify", &vector(0)).is_error(409, "empty_gallery");
    served.send_json("POST /v1/classes/x/samples", &json!({ "vectors": [[0, 0, 0]] })).is_error(422, "bad_vectors");
    for number in 0..12 {
        served.send_json(&format!("POST /v1/classes/c{}/samples", number / 2), &vector(number)).ok();
    }
    let bad: [Value; 6] =
        [json!([]), json!([[]]), json!([[1, 2]]), json!([[1, 2, 3], [1]]), json!([[0, 0, 0]]), json!([[1e300, 0, 1]])];
    for vectors in bad {
        served.send_json("POST /v1/classes/x/samples", &json!({ "vectors": vectors })).is_error(422, "bad_vectors");
    }
    for extreme in [1e30, 1e-320] {
        let reply = served.send_json("POST /v1/classes/x/samples", &json!({ "vectors": [[extreme, 0, extreme]] }));
        assert!(reply.status < 500, "{}", served.log());
    }
    served.send_bytes("POST /v1/identify", b"\x89PNG").is_error(409, "no_model");
    // As a shell on Windows sends it: with a byte order mark, and without its type.
    let answer = served.send_bytes("POST /v1/identify", format!("\u{feff} {}\r\n", vector(0)).as_bytes()).ok();
    assert_eq!(answer, served.send_json("POST /v1/identify", &vector(0)).ok());
    served.send("GET /v1/audit").ok();
}
