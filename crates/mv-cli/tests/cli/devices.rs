//! Choosing and checking a device.

use crate::sandbox::Sandbox;

#[test]
fn every_device_that_is_built_in_passes_its_check() {
    let devices = [("cpu", true), ("cuda", cfg!(feature = "cuda")), ("metal", cfg!(feature = "metal"))];
    for (device, _) in devices.into_iter().filter(|&(_, is_built)| is_built) {
        let check = Sandbox::new().json(&format!("check-device {device}"));
        let finest = &check["precisions"][0];
        assert!(check["passed"] == true && finest["train_images_per_second"].as_f64() > Some(0.0), "{check}");
        for kind in ["layer", "loss", "training"] {
            let mut of_kind = finest["comparisons"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
            // Two forms that round alike everywhere would be one form.
            assert!(of_kind.any(|it| it["error"].as_f64() > Some(0.0)), "{kind}: {check}");
        }
    }
}

#[test]
fn what_is_asked_for_and_missing_is_named() {
    let sandbox = Sandbox::new();
    let missing = if cfg!(feature = "cuda") { "no GPU 99" } else { "--features cuda" };
    sandbox.fails("bench --device cuda:99", 1, &[missing]);
    sandbox.fails("check-device cuda:99", 1, &[missing]);
    sandbox.fails("bench --device cuda:first", 2, &["cuda:N"]);
    sandbox.fails("bench --precision bf16 --portable", 2, &["--precision bf16 needs", "--portable"]);
    if !cfg!(feature = "mpi") {
        sandbox.fails("train photos --distributed --out model", 1, &["--features mpi"]);
    }
}
