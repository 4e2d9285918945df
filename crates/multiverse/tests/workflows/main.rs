//! The workflows, used as a program would that depends on this crate alone.

mod cancellation;
mod galleries;
mod images;
mod keywords;
mod support;
mod vectors;

/// The pages that `lib.rs` includes are compiled as doc tests.
#[test]
fn every_page_of_the_manual_with_rust_in_it_is_compiled() {
    let library = include_str!("../../src/lib.rs");
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap().flatten();
    for folder in folders.filter(|entry| entry.path().is_dir()) {
        let files = std::fs::read_dir(folder.path()).unwrap().flatten();
        for page in files.filter(|file| file.path().extension().is_some_and(|end| end == "md")) {
            let name = format!("docs/{}/{}", folder.file_name().display(), page.file_name().display());
            let has_rust = std::fs::read_to_string(page.path()).unwrap().contains("```rust");
            assert_eq!(library.contains(&name), has_rust, "{name}");
        }
    }
}
