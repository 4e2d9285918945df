//! Training that is killed or interrupted, and resumed.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::sandbox::Sandbox;

/// Long enough that a signal arrives before the end, even on a busy machine.
const SETTINGS: &str = "--model compact --size 16 --epochs 150 --batch 20 --width 0.5 --learning-rate 0.02";

/// Sends `signal` once an epoch is reported, and returns the exit code and the rest of stderr.
fn stop(sandbox: &Sandbox, arguments: &str, signal: &str) -> (Option<i32>, String) {
    let mut child = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    assert!((&mut stderr).lines().any(|line| line.unwrap().starts_with("epoch ")));
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    let mut rest = String::new();
    stderr.read_to_string(&mut rest).unwrap();
    (child.wait().unwrap().code(), rest)
}

#[test]
fn a_killed_and_then_interrupted_run_resumes_to_the_unbroken_model() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("seen", 0, 10, 20);
    sandbox.text(&format!("train seen {SETTINGS} --out unbroken"));

    let train = format!("train seen {SETTINGS} --out broken --resume");
    assert_eq!(stop(&sandbox, &train, "KILL").0, None);
    sandbox.fails(&format!("{train} --heads 2"), 1, &["broken.checkpoint", "heads 5, not 2"]);
    let (code, message) = stop(&sandbox, &train, "INT");
    assert!(code == Some(1) && message.contains("broken.checkpoint") && message.contains("--resume"), "{message}");

    assert!(sandbox.text(&train).1.contains("resuming after"));
    assert!(std::fs::read(sandbox.path("broken")).unwrap() == std::fs::read(sandbox.path("unbroken")).unwrap());
    assert!(!sandbox.path("broken.checkpoint").exists());
}
