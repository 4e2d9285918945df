//! `multiverse serve`, called over loopback.

mod access;
mod answers;
mod editing;
mod lasting;
mod limits;
mod postgres;
mod served;

use crate::pretrained::people::{blurred_face, company, face, photo, save, with_people};
use crate::sandbox::Sandbox;

/// The tests of the page, of the description and of the manual's examples are in Python, and get their photos here.
#[test]
#[ignore = "needs Chromium, curl, and in MULTIVERSE_TEST_PYTHON a Python with pytest, playwright and schemathesis"]
fn a_browser_curl_and_schemathesis_find_no_fault() {
    let sandbox = with_people(Sandbox::new());
    save(&sandbox, "party.png", &company(&[face(1, 5), face(6, 0), blurred_face(0)]));
    save(&sandbox, "visitor.png", &photo(5, 1));
    save(&sandbox, "nobody.png", &image::RgbImage::new(64, 64));
    let python = std::env::var_os("MULTIVERSE_TEST_PYTHON").expect("MULTIVERSE_TEST_PYTHON is not set");
    let mut pytest = sandbox.command_of(python.as_ref(), "-m pytest --quiet -p no:cacheprovider");
    pytest.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../mv-serve/tests"));
    pytest
        .env("MULTIVERSE_TEST_BINARY", env!("CARGO_BIN_EXE_multiverse"))
        .env("MULTIVERSE_TEST_FILES", sandbox.path(""));
    assert!(pytest.status().unwrap().success());
}
