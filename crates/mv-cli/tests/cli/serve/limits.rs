//! What a server does with too much, and with too slow.

use std::io::Write;

use serde_json::json;

use super::served::{Served, rest_of, until, vector, with_gallery};
use crate::sandbox::Sandbox;

#[test]
fn too_many_bytes_pixels_images_or_vectors_are_refused() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery --max-body 1");
    served.send_bytes("POST /v1/identify", &vec![1; 8 << 20]).is_error(413, "too_large");
    // Neither waits for the end of its body.
    assert!(rest_of(served.begin("POST /v1/identify", "Content-Length: 99999999999")).starts_with("HTTP/1.1 413"));
    let mut chunked = served.begin("POST /v1/identify", "Transfer-Encoding: chunked");
    write!(chunked, "200000\r\n{}\r\n", "a".repeat(2 << 20)).unwrap();
    assert!(rest_of(chunked).starts_with("HTTP/1.1 413"));

    let message = served.send_bytes("POST /v1/identify", b"P5 9000 9000 255 ").is_error(413, "too_large");
    assert!(message.contains("81000000 pixels"));
    sandbox.write("small.png", "a");
    served.send_files("POST /v1/identify", &sandbox, &["small.png"; 65]).is_error(413, "too_large");
    served.send_json("POST /v1/identify", &json!({ "vectors": vec![[1.0]; 1025] })).is_error(413, "too_large");
}

#[test]
fn a_slow_body_gets_408_and_a_slow_head_is_cut_off() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "new.gallery --vectors --timeout 1");
    let slow_body = served.begin("POST /v1/identify", "Content-Length: 10");
    let mut slow_head = std::net::TcpStream::connect(&served.address).unwrap();
    slow_head.write_all(b"GET /health HTTP/1.1\r\n").unwrap();
    let answer = rest_of(slow_body);
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains(r#""code":"timeout""#), "{answer}");
    assert_eq!(rest_of(slow_head), "");
}

#[test]
fn while_a_change_waits_questions_go_on_and_a_full_queue_says_503() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "new.gallery --vectors --queue 2");
    served.send_json("POST /v1/classes/first/samples", &vector(0)).ok();
    let other_process = rusqlite::Connection::open(sandbox.path("new.gallery")).unwrap();
    other_process.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        for number in 1..=2 {
            let served = &served;
            scope.spawn(move || served.send_json(&format!("POST /v1/classes/c{number}/samples"), &vector(number)).ok());
        }
        served.await_metric(r#"multiverse_queued_requests{queue="change"} 2"#);
        let refused = served.send_json("POST /v1/classes/refused/samples", &vector(3));
        let answers = [
            served.send_json("POST /v1/identify", &vector(0)),
            served.send("GET /v1/classes"),
            served.send("GET /health"),
        ];
        drop(other_process);
        refused.is_error(503, "busy");
        assert_eq!(answers.map(|answer| answer.status), [200; 3]);
    });
    assert_eq!(served.classes(), ["c1", "c2", "first"]);
}

#[test]
fn health_fails_while_the_gallery_is_locked_or_gone() {
    let sandbox = with_gallery();
    let served = Served::start(&sandbox, "people.gallery --timeout 1");
    let other_process = rusqlite::Connection::open(sandbox.path("people.gallery")).unwrap();
    other_process.execute_batch("BEGIN EXCLUSIVE").unwrap();
    served.send("GET /health").is_error(503, "unavailable");
    drop(other_process);
    until(|| served.send("GET /health").status == 200);
    std::fs::remove_file(sandbox.path("people.gallery")).unwrap();
    until(|| served.send("GET /health").text().contains("deleted"));
}
