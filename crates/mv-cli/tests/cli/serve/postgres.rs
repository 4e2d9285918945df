//! Galleries in PostgreSQL. These tests stop and start their server, so they need one that may be thrown away:
//! `pg_virtualenv -t cargo test postgres -- --ignored`.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use super::served::{Served, vector, with_gallery};
use crate::pretrained::people::{photo, save};
use crate::sandbox::Sandbox;

/// The database server, which one test has at a time.
struct Database {
    _turn: MutexGuard<'static, ()>,
}

impl Database {
    fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    fn address(&self, gallery: &str) -> String {
        let [user, password, port, database] = ["PGUSER", "PGPASSWORD", "PGPORT", "PGDATABASE"].map(variable);
        format!("postgres://{user}:{password}@localhost:{port}/{database}?gallery={gallery}")
    }

    /// Runs an action of `pg_ctlcluster`, such as `stop`.
    fn control(&self, action: &[&str]) {
        let mut command = Command::new("pg_ctlcluster");
        assert!(command.args([&variable("PGVERSION"), "regress"]).args(action).status().unwrap().success());
    }

    fn run_sql(&self, arguments: &[&str]) {
        let output = Command::new("psql").args(["--set", "ON_ERROR_STOP=1"]).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).expect("these tests run within pg_virtualenv")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_command_takes_an_address_and_shows_no_password() {
    let database = Database::take();
    let address = database.address("commands");
    let sandbox = with_gallery();
    sandbox.fails(&format!("gallery list {address}"), 1, &["there is no gallery postgres://"]);
    let (said, _) = sandbox.text(&format!("gallery copy people.gallery {address}"));
    assert!(said.contains("?gallery=commands now holds 16 samples") && !said.contains(&variable("PGPASSWORD")));
    save(&sandbox, "more/p1/9.png", &photo(1, 4));
    save(&sandbox, "more/p5/0.png", &photo(5, 0));
    for command in [
        "eval identify G more --report report.html",
        "enrol G more",
        "gallery rename G --class p1 --to Bob",
        "gallery remove G --class p2",
        "gallery export G --out rows.npz",
        "gallery list G",
        "identify G people",
        "audit G --report audit.html",
    ] {
        let of_file = sandbox.json(&command.replace('G', "people.gallery"));
        assert_eq!(sandbox.json(&command.replace('G', &address)), of_file, "{command}");
    }
    assert_eq!(sandbox.json(&format!("inspect {address}"))["rows"], 14);
    sandbox.json(&format!("gallery copy {address} back.gallery"));
    assert_eq!(sandbox.json("identify back.gallery people"), sandbox.json("identify people.gallery people"));
    assert!(sandbox.files().values().all(|file| !String::from_utf8_lossy(file).contains(&variable("PGPASSWORD"))));

    sandbox.fails(
        &format!("gallery list {}", address.replace(&variable("PGPASSWORD"), "wrong")),
        1,
        &["authentication"],
    );
    // Any certificate that this server has is for another name.
    sandbox.fails(&format!("gallery list {}&sslmode=require", address.replace("localhost", "127.0.0.1")), 1, &["TLS"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_servers_answer_alike_after_each_change_and_survive_a_crash_of_the_database() {
    let database = Database::take();
    let sandbox = Sandbox::new();
    let servers = [(); 2].map(|()| Served::start(&sandbox, &format!("{} --vectors", database.address("shared"))));
    let best_for = |number| {
        let answers = servers.each_ref().map(|served| served.send_json("POST /v1/identify", &vector(number)).ok());
        assert_eq!(answers[0], answers[1]);
        answers[0]["queries"][0]["candidates"][0]["label"].clone()
    };
    for number in 0..12 {
        servers[number % 2].send_json(&format!("POST /v1/classes/c{number}/samples"), &vector(number)).ok();
        assert_eq!(best_for(number), format!("c{number}"));
    }
    servers[0].send("GET /v1/classes/%00").is_error(404, "not_found");

    database.control(&["stop", "--mode", "immediate"]);
    let replies = [
        servers[0].send_json("POST /v1/identify", &vector(0)),
        servers[0].send_json("POST /v1/classes/lost/samples", &vector(50)),
        servers[0].send("GET /health"),
    ];
    database.control(&["start"]);
    for reply in replies {
        assert!(!reply.is_error(503, "unavailable").contains("localhost"));
    }
    // The second server has not noticed, and connects again within its next request.
    servers[1].send_json("PATCH /v1/classes/c3", &json!({ "label": "Ann" })).ok();
    assert_eq!(best_for(3), "Ann");
    assert_eq!(servers[0].classes().len(), 12);

    // A gallery that is made anew has its own revisions, from 1.
    database.run_sql(&["--command", "DROP SCHEMA multiverse_shared CASCADE"]);
    sandbox.write("other.csv", "label,a,b,c\nBob,1,0,0\n");
    sandbox.json(&format!("enrol {} other.csv", database.address("shared")));
    for served in &servers {
        let reply = served.send_json("POST /v1/identify", &vector(3));
        assert!(reply.status == 503 || reply.text().contains("Bob"));
    }
    assert_eq!(best_for(3), "Bob");
    for served in servers {
        assert!(!served.stop().contains(&variable("PGPASSWORD")));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_gallery_of_format_1_opens_whole_and_a_newer_one_is_refused() {
    let database = Database::take();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fixtures");
    database.run_sql(&["--file", &format!("{fixtures}/gallery-postgres-v1.sql")]);
    let sandbox = Sandbox::new();
    for file in ["known.gallery", "known.csv"] {
        sandbox.write(file, std::fs::read(format!("{fixtures}/gallery-v2/{file}")).unwrap());
    }
    let address = database.address("v1");
    for command in ["gallery list G", "gallery list G --strangers", "identify G known.csv", "enrol G known.csv"] {
        assert_eq!(sandbox.json(&command.replace('G', &address)), sandbox.json(&command.replace('G', "known.gallery")));
    }
    database.run_sql(&["--command", "UPDATE multiverse_v1.documents SET bytes = '2' WHERE name = 'format'"]);
    sandbox.fails(&format!("gallery list {address}"), 1, &["newer multiverse"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_file_of_the_first_format_is_copied_whole() {
    let database = Database::take();
    let address = database.address("from_first");
    let sandbox = Sandbox::new();
    for file in ["known.gallery", "known.csv"] {
        sandbox.write(
            file,
            std::fs::read(format!("{}/tests/cli/fixtures/gallery-v1/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap(),
        );
    }
    sandbox.json(&format!("gallery copy known.gallery {address}"));
    sandbox.json("gallery copy known.gallery copy.gallery");
    for command in ["identify G known.csv", "enrol G", "gallery list G"] {
        let [original, copies @ ..] =
            ["known.gallery", &address, "copy.gallery"].map(|place| sandbox.json(&command.replace('G', place)));
        assert!(copies.iter().all(|copy| *copy == original), "{command}");
    }
}
