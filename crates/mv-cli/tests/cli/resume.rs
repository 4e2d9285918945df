//! Training that is killed or interrupted, and resumed.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use mv_core::ModelFile;
use serde_json::Value;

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
    // Only the next run in that folder can clear up after a killed one.
    assert!(!sandbox.hidden_files().is_empty());
    sandbox.write("table.csv", "label,x\na,1\nb,2\n");
    sandbox.text("fit cosine table.csv --out scorer");
    assert_eq!(sandbox.hidden_files().len(), 0);
    sandbox.fails(&format!("{train} --heads 2"), 1, &["broken.checkpoint", "heads 5, not 2"]);
    for (flags, words) in
        [("--smoothing 0.1", "smoothing 0.0, not 0.1"), ("--clip 2", "clip"), ("--logits cosface", "logits")]
    {
        sandbox.fails(&format!("{train} {flags}"), 1, &["is of a run with", words]);
    }
    let kept = std::fs::read(sandbox.path("broken.checkpoint")).unwrap();
    sandbox.fails(&format!("train seen {SETTINGS} --out broken"), 1, &["broken.checkpoint", "--resume", "--restart"]);
    assert!(kept == std::fs::read(sandbox.path("broken.checkpoint")).unwrap());
    let (code, message) = stop(&sandbox, &train, "INT");
    assert!(code == Some(1) && message.contains("broken.checkpoint") && message.contains("--resume"), "{message}");

    assert!(sandbox.text(&train).1.contains("resuming after"));
    assert!(std::fs::read(sandbox.path("broken")).unwrap() == std::fs::read(sandbox.path("unbroken")).unwrap());
    assert!(!sandbox.path("broken.checkpoint").exists());
}

#[test]
fn a_resumed_transfer_counts_the_seconds_from_before_it_was_killed() {
    const A_YEAR: f64 = 365.0 * 86_400.0;
    let sandbox = Sandbox::new();
    sandbox.glyphs("seen", 0, 10, 20);
    let transfer = format!("transfer seen --target-classes 5-9 --heads 1 {SETTINGS} --out out");
    stop(&sandbox, &transfer, "KILL");

    let mut files = std::fs::read_dir(sandbox.path("out/runs")).unwrap().map(|entry| entry.unwrap().path());
    let path = files.find(|path| path.extension().is_some_and(|end| end == "checkpoint")).unwrap();
    let checkpoint = ModelFile::open(&path).unwrap();
    let mut header: Value = checkpoint.settings().unwrap();
    header["position"]["seconds"] = A_YEAR.into();
    let mut aged = ModelFile::new(checkpoint.kind(), &header).unwrap();
    for name in checkpoint.tensor_names() {
        let shape = checkpoint.shape(name).unwrap();
        aged.insert_f32(name, shape, &checkpoint.f32(name, shape).unwrap()).unwrap();
    }
    aged.save(&path).unwrap();

    assert!(sandbox.json(&transfer)["runs"][0]["seconds"].as_f64().unwrap() > A_YEAR);
}

#[test]
fn a_second_run_on_one_output_is_refused_and_a_restart_gives_up_the_first() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("seen", 0, 10, 20);
    for command in ["train seen --out model", "transfer seen --target-classes 5-9 --out out"] {
        let command = format!("{command} --model compact --size 16 --width 0.5 --epochs 1000000");
        let mut first = sandbox.command(&command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(first.stderr.take().unwrap()).lines().any(|line| line.unwrap().starts_with("epoch ")));
        let second = sandbox.run(&command);
        first.kill().unwrap();
        first.wait().unwrap();
        let message = String::from_utf8(second.stderr).unwrap();
        assert!(second.status.code() == Some(1) && message.contains("another run is writing"), "{message}");
    }
    assert!(sandbox.path("model.checkpoint").exists());
    sandbox.text("train seen --size 16 --epochs 1 --restart --out model");
    assert!(!sandbox.path("model.checkpoint").exists());
}

#[test]
fn interrupting_other_work_ends_it_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    let rows = (0..3000).map(|row| format!("c{},{},{}\n", row % 30, row * row % 101, row * row % 103));
    sandbox.write("table.csv", String::from_iter(rows));
    let command = "eval knn table.csv --fit lmnn --repeats 100000 --report page.html";
    let mut child = sandbox.command(command).stderr(Stdio::piped()).spawn().unwrap();
    // The note on how the table was read comes after the report has been claimed.
    BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(sandbox.hidden_files().len(), 1);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), sandbox.files().len()), (None, 1));
}
