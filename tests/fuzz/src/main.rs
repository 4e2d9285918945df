//! Feeds libFuzzer's inputs to the reader that `READER` names. `run` builds and starts it.

#![no_main]

#[path = "../../cases/readers/seeds.rs"]
mod seeds;
#[path = "../../cases/readers/targets.rs"]
mod targets;

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use targets::{TARGETS, Target};

static CHOSEN: OnceLock<(&Target, PathBuf)> = OnceLock::new();

/// Lists the readers if none is named. Otherwise adds its seeds to the folder `CORPUS`.
fn start() -> (&'static Target, PathBuf) {
    let Ok(name) = env::var("READER") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        std::process::exit(0);
    };
    let target = TARGETS.iter().find(|target| target.name == name).expect("READER names no reader");
    let [corpus, scratch] = ["CORPUS", "SCRATCH"].map(|name| PathBuf::from(env::var_os(name).expect(name)));
    for (number, seed) in (target.seeds)().iter().enumerate() {
        targets::put(&corpus, &format!("seed-{number}"), seed);
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    (target, scratch)
}

libfuzzer_sys::fuzz_target!(init: { CHOSEN.get_or_init(start); }, |bytes: &[u8]| {
    let (target, scratch) = CHOSEN.get_or_init(start);
    drop(target.run(scratch, bytes));
});
