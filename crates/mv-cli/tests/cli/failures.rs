//! Each failure names its cause and leaves every file as it was.

use crate::sandbox::{QUICK, Sandbox};

#[test]
fn failed_runs_leave_earlier_results_whole() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("all", 0, 8, 20);
    sandbox.glyphs("lonely", 0, 1, 20);
    sandbox.write("cifar-100-binary/train.bin", vec![0; 3074 * 3 + 100]);
    sandbox.write(
        "cifar-100-binary/fine_label_names.txt",
        (0..100).map(|class| format!("c{class}\n")).collect::<String>(),
    );
    sandbox.text(&format!("transfer all --target-classes 5-7 --heads 2 {QUICK} --out out"));
    sandbox.text(&format!("train all {QUICK} --out model.safetensors"));

    for (arguments, words) in [
        ("nowhere --target all", &["nowhere"][..]),
        ("cifar-100-binary --target-classes 90-99", &["train.bin"]),
        ("all --target-classes 1-7", &["at least two classes"]),
        ("all --target lonely", &["lonely", "class"]),
        ("all --target-classes 5-7 --learning-rate 1e9", &["diverged", "lower the learning rate"]),
    ] {
        sandbox.fails(&format!("transfer {arguments} {QUICK} --out out"), 1, words);
    }
    sandbox.fails(&format!("train all {QUICK} --learning-rate 1e9 --out model.safetensors"), 1, &["diverged"]);
    sandbox.fails(&format!("train lonely {QUICK} --out model.safetensors"), 1, &["lonely", "at least two classes"]);
    sandbox.fails(&format!("train all {QUICK} --learning-rate 4 --out model.safetensors"), 1, &["diverged"]);
    sandbox.fails("train all --out all/glyph0001/00.png", 2, &["is an input"]);
    sandbox.fails("embed model.safetensors all --out model.safetensors", 2, &["is an input"]);

    let model = std::fs::read(sandbox.path("model.safetensors")).unwrap();
    sandbox.write("cut.safetensors", &model[..model.len() / 2]);
    sandbox.fails("embed cut.safetensors all --out all.npz", 1, &["cut.safetensors", "truncated"]);
    sandbox.write("all/glyph0001/broken.png", "no picture");
    sandbox.fails(&format!("train all {QUICK} --out model.safetensors"), 1, &["broken.png"]);
}

#[test]
fn mistakes_in_the_command_line_exit_with_two() {
    let sandbox = Sandbox::new();
    sandbox.glyphs("all", 0, 4, 4);
    for (arguments, word) in [
        ("transfer all", "--target"),
        ("transfer all --target-classes 3-9", "0-3"),
        ("transfer all --target-classes 0-3", "no class is left"),
        ("transfer all --target-classes 2-3 --heads 1,0", "heads"),
        ("train all --out m --epochs 0", "epochs"),
        ("train all --out m --width NaN", "width"),
        ("train all --out m --model vgg", "compact"),
        ("embed m all --out embeddings.doc", ".npz"),
        ("bench --classes 1", "classes"),
        ("bench --batch 65536 --size 1024", "at most 16"),
        ("transfer all --target-classes 2-3 --pair-count 0", "--pair-count"),
        ("transfer all --target-classes ,", "names no class"),
    ] {
        sandbox.fails(arguments, 2, &[word]);
    }
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_device_that_is_not_built_in_is_named() {
    Sandbox::new().fails("bench --device cuda", 1, &["--features cuda"]);
}
