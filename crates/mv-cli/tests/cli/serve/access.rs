//! Who may do what, and what is never shown.

use serde_json::json;

use super::served::{Served, vector, with_gallery};
use crate::pretrained::people::{photo, save};
use crate::sandbox::Sandbox;

#[test]
fn every_described_route_but_health_needs_a_token_and_the_second_only_asks() {
    let sandbox = Sandbox::new().with("MULTIVERSE_TOKEN", "all\n").with("MULTIVERSE_ASK_TOKEN", "ask");
    let served = Served::start(&sandbox, "new.gallery --vectors");
    assert!(served.address.starts_with("127.0.0.1:") && served.token.is_empty());
    let description = served.send("GET /openapi.json").ok();
    let mut open_to_askers = Vec::new();
    for (path, methods) in description["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/health") {
        for method in methods.as_object().unwrap().keys() {
            let request = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for wrong in ["", "al", "all2"] {
                served.with_token(wrong).send(&request).is_error(401, "unauthorized");
            }
            let reply = served.with_token("all").send(&request);
            assert!(!matches!(reply.status, 401 | 403 | 500..), "{request}");
            assert!(!reply.headers.keys().any(|name| name.as_str().starts_with("access-control")));
            if served.with_token("ask").send(&request).status != 403 {
                open_to_askers.push(request);
            }
        }
    }
    assert_eq!(
        open_to_askers,
        ["GET /metrics", "POST /v1/embed", "GET /v1/gallery", "POST /v1/identify", "POST /v1/same"]
    );
    assert_eq!(served.send("GET /health").ok(), json!({ "status": "ok" }));
    served.send("GET /v2").is_error(404, "not_found");
    served.with_token("all").send("PUT /v1/identify").is_error(405, "method_not_allowed");
}

#[test]
fn a_server_does_not_start_on_unsafe_tokens_or_a_mistyped_gallery() {
    let serve = "serve new.gallery --vectors --port 0";
    Sandbox::new().with("MULTIVERSE_TOKEN", " ").fails(serve, 1, &["empty"]);
    Sandbox::new().with("MULTIVERSE_TOKEN", "a").with("MULTIVERSE_ASK_TOKEN", "a").fails(serve, 1, &["must differ"]);
    Sandbox::new().fails("serve peeple.gallery --port 0", 1, &["no gallery peeple.gallery"]);
    Sandbox::new().fails("serve new.gallery --scorer cosine --photos lost --port 0", 1, &["lost is no folder"]);
}

#[test]
fn logs_and_metrics_hold_no_name_id_or_token() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "new.gallery --vectors");
    served.send_json("POST /v1/classes/secret1/samples?id=secret2", &vector(0)).ok();
    served.send_json("POST /v1/identify", &vector(0)).ok();
    served.send("GET /v1/classes/secret3").is_error(404, "not_found");
    served.send("GET /v1/classes?secret4=1").is_error(400, "bad_request");
    served.send("GET /secret5").is_error(404, "not_found");
    served.with_token("secret6").send("GET /v1/classes").is_error(401, "unauthorized");
    let metrics = served.send("GET /metrics").text();
    assert!(metrics.contains(r#"requests_total{method="POST",route="/v1/classes/{name}/samples",status="201"} 1"#));
    let token = served.token.clone();
    let log = served.stop();
    assert_eq!(log.lines().count(), 6, "{log}");
    assert!([log, metrics].iter().all(|text| !text.contains("secret") && !text.contains(&token)));
}

#[test]
fn only_the_very_photos_that_were_enrolled_are_shown() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery --photos people");
    let reply = served.send("GET /v1/classes/p1/samples/p1%2F2.png/photo");
    assert_eq!(image::load_from_memory(&reply.bytes).unwrap().width(), 96);
    served.send("GET /v1/classes/p0/samples/p1%2F2.png/photo").is_error(404, "not_found");

    // An id names a file that is not the enrolled one, a file outside the folder, and a link to that.
    save(&sandbox, "people/private.png", &photo(9, 0));
    for (person, id) in [(5, "private.png"), (6, "..%2Foutside6.png"), (7, "link.png")] {
        let outside = format!("outside{person}.png");
        save(&sandbox, &outside, &photo(person, 0));
        #[cfg(unix)]
        if id == "link.png" {
            std::os::unix::fs::symlink(sandbox.path(&outside), sandbox.path("people/link.png")).unwrap();
        }
        served.send_files(&format!("POST /v1/classes/new/samples?id={id}"), &sandbox, &[&outside]).ok();
        served.send(&format!("GET /v1/classes/new/samples/{id}/photo")).is_error(404, "not_found");
    }
    let without_folder = Served::start(&sandbox, "people.gallery");
    without_folder.send("GET /v1/classes/p1/samples/p1%2F2.png/photo").is_error(404, "not_found");
}

#[test]
fn a_path_or_an_address_is_never_taken_from_a_caller() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery");
    served.send_bytes("POST /v1/identify", b"people/p0/0.png").is_error(422, "unreadable_image");
    served.send_json("POST /v1/identify", &json!({ "path": "people/p0/0.png" })).is_error(400, "bad_request");
    for query in ["model=sface.onnx", "labels=a.txt", "detector=yunet.onnx"] {
        served
            .send_files(&format!("POST /v1/identify?{query}"), &sandbox, &["people/p0/0.png"])
            .is_error(400, "bad_request");
    }
}

#[test]
fn no_message_shows_the_password_of_an_address() {
    // The server's socket would be in this folder, so nothing is connected to.
    let sandbox = Sandbox::new();
    let socket = sandbox.path("").to_str().unwrap().replace('/', "%2F");
    sandbox.write("rows.csv", "label,u,v\na,1,0\nb,0,1\n");
    for address in [
        format!("postgres://ann:s3cret@{socket}/shop"),
        format!("jdbc:postgresql://ann:s3cret@{socket}/shop"),
        format!("mysql://ann:s3cret@{socket}/shop"),
        format!("postgres://{socket}/shop?password=s3cret&s3cret=1"),
        format!("postgres://ann:s3cret/s3cret@{socket}/shop"),
    ] {
        for command in [
            "enrol A rows.csv",
            "identify A rows.csv",
            "identify rows.csv A",
            "gallery list A",
            "gallery list A A",
            "gallery copy A b.gallery",
            "audit A",
            "inspect A",
            "eval identify A rows.csv",
            "serve A --port 0",
            "serve a.gallery --port=A",
            "fit cosine A --out scorer",
        ] {
            let output = sandbox.run(&command.replace('A', &address));
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(!output.status.success() && !said.contains("s3cret"), "{command}: {said}");
        }
    }
    assert_eq!(sandbox.files().len(), 1);
}
