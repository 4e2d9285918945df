//! Nothing that was acknowledged is lost.

use std::io::{Read, Write};
use std::sync::Mutex;

use super::served::{Served, rest_of, until, vector};
use crate::sandbox::Sandbox;

#[test]
fn acknowledged_enrolments_survive_kills() {
    let sandbox = Sandbox::new();
    let acknowledged = Mutex::new(Vec::new());
    for round in 0..5 {
        let served = Served::start(&sandbox, "new.gallery --vectors");
        std::thread::scope(|scope| {
            for writer in 0..3 {
                let caller = served.caller.clone();
                let acknowledged = &acknowledged;
                scope.spawn(move || {
                    for number in (100_000 * round + writer..).step_by(3) {
                        let request = format!("POST /v1/classes/c{number}/samples");
                        let body = vector(number).to_string();
                        let Some(reply) = caller.try_send(&request, "application/json", body.as_bytes()) else { break };
                        assert_eq!(reply.status, 201, "{}", reply.text());
                        acknowledged.lock().unwrap().push(format!("c{number}"));
                    }
                });
            }
            until(|| acknowledged.lock().unwrap().len() >= 10 * (round + 1));
            drop(served);
        });
    }
    let classes = Served::start(&sandbox, "new.gallery").classes();
    assert!(acknowledged.into_inner().unwrap().iter().all(|name| classes.contains(name)));
}

#[test]
fn sigterm_finishes_what_is_under_way_and_takes_nothing_new() {
    let sandbox = Sandbox::new();
    let mut served = Served::start(&sandbox, "new.gallery --vectors");
    let body = vector(0).to_string();
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue", body.len());
    let mut under_way = served.begin("POST /v1/classes/ann/samples", &headers);
    under_way.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    served.terminate();
    until(|| served.try_send("GET /health", "text/plain", b"").is_none());

    under_way.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(under_way).starts_with("HTTP/1.1 201"));
    assert!(served.process.wait().unwrap().success());
    assert_eq!(sandbox.json("gallery list new.gallery")["rows"], 1);
}
