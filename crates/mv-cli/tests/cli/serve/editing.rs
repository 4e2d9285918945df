//! Enrolling, listing, renaming and erasing.

use serde_json::json;

use super::served::{Served, vector, with_gallery};
use crate::pretrained::people::*;
use crate::sandbox::Sandbox;

#[test]
fn a_new_gallery_remembers_its_model_and_takes_photos_as_the_command_does() {
    let sandbox = with_gallery();
    Served::start(&sandbox, &format!("new.gallery --model {RECOGNISER} {DETECTOR}")).stop();
    let served = Served::start(&sandbox, "new.gallery");
    served.send_files("POST /v1/identify", &sandbox, &["people/p0/0.png"]).is_error(409, "empty_gallery");
    for person in 0..4 {
        let files = [0, 1, 2, 3].map(|take| format!("people/p{person}/{take}.png"));
        let request = format!("POST /v1/classes/p{person}/samples");
        assert_eq!(served.send_files(&request, &sandbox, &files.each_ref().map(String::as_str)).status, 201);
    }
    assert_eq!(sandbox.json("identify new.gallery people"), sandbox.json("identify people.gallery people"));
    assert_eq!(sandbox.json("enrol new.gallery people")["skipped"], 16);

    let again = served.send_files("POST /v1/classes/other/samples", &sandbox, &["people/p1/0.png"]);
    assert_eq!(
        (again.status, &again.ok()["items"]),
        (200, &json!([{ "id": "0.png~2", "outcome": "skipped", "label": "p1" }]))
    );
    assert!(again.ok()["warnings"][0].as_str().unwrap().contains("p1"));
}

#[test]
fn of_several_faces_the_caller_must_say_which_to_enrol() {
    let sandbox = with_gallery();
    save(&sandbox, "people/party.png", &company(&[face(5, 0), face(6, 0), blurred_face(0)]));
    let served = Served::start(&sandbox, "people.gallery --photos people");
    let enrol = |query: &str| {
        served.send_files(&format!("POST /v1/classes/new/samples?{query}"), &sandbox, &["people/party.png"])
    };
    assert!(enrol("").is_error(422, "several_faces").contains("`face`"));
    enrol("face=3").is_error(422, "poor_face");
    assert_eq!(enrol("face=4").status, 422);
    assert_eq!(enrol("face=2").ok()["items"][0]["id"], "party.png#2");
    assert_eq!(sandbox.json("enrol people.gallery people/party.png#2 --as new")["skipped"], 1);

    // The pictures are of the two faces, and not of their photo.
    enrol("face=1").ok();
    let picture = |number| served.send(&format!("GET /v1/classes/new/samples/party.png%23{number}/photo"));
    assert!(picture(1).status == 200 && picture(2).status == 200 && picture(1).bytes != picture(2).bytes);
}

#[test]
fn classes_and_samples_are_listed_in_pages_moved_joined_and_erased() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "new.gallery --vectors");
    assert_eq!(served.send("GET /v1/classes").ok(), json!({ "members": [], "next": null }));
    served.send("DELETE /v1/classes/Ann").is_error(404, "not_found");
    for (number, class) in ["Ann", "Ann", "Anne", "Zoe%CC%88", "a%2Fb", "%3Cb%3E"].iter().enumerate() {
        served.send_json(&format!("POST /v1/classes/{class}/samples?id=x%2F{number}"), &vector(number)).ok();
    }
    assert_eq!(served.send_json("POST /v1/classes/Ann/samples", &vector(1)).ok()["items"][0]["id"], "x/1");
    served.send_json("POST /v1/classes/unknown/samples", &vector(9)).is_error(400, "bad_request");
    assert_eq!(served.classes(), ["<b>", "Ann", "Anne", "Zo\u{eb}", "a/b"]);
    let page = served.send("GET /v1/classes?limit=1&search=aN").ok();
    assert_eq!(page, json!({ "members": [{ "label": "Ann", "rows": 2 }], "next": "Ann" }));
    let page = served.send("GET /v1/classes?limit=1&search=aN&after=Ann").ok();
    assert_eq!(page, json!({ "members": [{ "label": "Anne", "rows": 1 }], "next": null }));
    let page = served.send("GET /v1/classes/Ann?after=x%2F0").ok();
    assert_eq!(page, json!({ "label": "Ann", "rows": 2, "samples": [{ "id": "x/1", "label": "Ann" }], "next": null }));

    assert_eq!(served.send_json("PATCH /v1/classes/Anne", &json!({ "label": "Ann" })).ok()["classes"], 4);
    served.send_json("PATCH /v1/classes/Ann/samples/x%2F0", &json!({ "label": "a/b" })).ok();
    assert_eq!(served.send("GET /v1/classes/a%2Fb/samples/x%2F0").ok(), json!({ "id": "x/0", "label": "a/b" }));
    served.send("DELETE /v1/classes/Ann/samples/x%2F0").is_error(404, "not_found");
    served.send_json("PATCH /v1/classes/Ann", &json!({ "label": " " })).is_error(400, "bad_request");
    served.send("DELETE /v1/classes/a%2Fb/samples/x%2F0").ok();
    assert_eq!(served.send("DELETE /v1/classes/Zo%C3%AB").ok(), json!({ "rows": 4, "classes": 3, "strangers": 0 }));
    assert!(!String::from_utf8_lossy(&std::fs::read(sandbox.path("new.gallery")).unwrap()).contains("Zo\u{eb}"));

    assert_eq!(served.send_json("POST /v1/strangers", &vector(20)).ok()["strangers"], 1);
    assert_eq!(served.send("DELETE /v1/classes/unknown").ok()["strangers"], 0);
}

#[test]
fn changes_by_the_command_show_at_once_and_so_does_a_replaced_file() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery");
    let best = || {
        served.send_files("POST /v1/identify", &sandbox, &["people/p1/0.png"]).ok()["queries"][0]["candidates"][0]
            .take()
    };
    sandbox.json("gallery copy people.gallery backups/old.gallery");
    sandbox.fails("gallery copy people.gallery backups/old.gallery", 1, &["holds a gallery already"]);
    sandbox.fails("gallery copy people.gallery redis://db", 1, &["only postgres://"]);
    sandbox.fails("gallery copy people.gallery sface.onnx", 1, &["no gallery"]);
    assert_eq!(best()["label"], "p1");
    sandbox.json("gallery rename people.gallery --class p1 --to Bob");
    assert_eq!(best()["label"], "Bob");
    sandbox.json("gallery remove people.gallery --class Bob");
    assert_eq!(served.classes(), ["p0", "p2", "p3"]);

    // The copy finds the model from its own folder, and from another working folder.
    let mut elsewhere = sandbox.command("identify ../../backups/old.gallery 0.png");
    assert!(elsewhere.current_dir(sandbox.path("people/p1")).output().unwrap().status.success());
    std::fs::rename(sandbox.path("backups/old.gallery"), sandbox.path("people.gallery")).unwrap();
    assert_eq!(best()["label"], "p1");
}
