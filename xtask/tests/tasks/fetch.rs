use std::fs::File;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::checkout::{Checkout, assert_mentions, exits_with};
use crate::server::Reply::{self, CutAfter, HangUp, IgnoreRange, Redirect, Status, WrongRange};
use crate::server::Server;

const TABLE: &[u8] = b"1,first\n2,second\n3,third\n";
const CACHED_TABLE: &str = "datasets/cache/toy/table.txt";
const PARTIAL_TABLE: &str = "datasets/cache/toy/table.txt.part";
const RECORDS: (&str, EntryType, &str) = ("records/train.bin", EntryType::Regular, "abcdefgh");

fn table_on_server(replies: &[Reply]) -> (Server, Checkout) {
    let server = Server::start(TABLE, replies);
    let checkout = Checkout::with_table(&server.url, TABLE);
    (server, checkout)
}

fn archive_on_server(entries: &[(&str, EntryType, &str)]) -> (Server, Checkout) {
    let archive = tar_gz(entries);
    let server = Server::start(&archive, &[]);
    let checkout = Checkout::with_archive(&server.url, &archive);
    (server, checkout)
}

fn tar_gz(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for &(name, kind, content) in entries {
        let mut header = Header::new_gnu();
        // `set_path` refuses the names that the guard is there for.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn an_archive_is_downloaded_once_and_unpacked() {
    let (server, checkout) = archive_on_server(&[("records/", EntryType::Directory, ""), RECORDS]);
    for _ in 0..2 {
        let outcome = exits_with(0, &mut checkout.xtask("fetch toy"));
        assert!(outcome.stdout.trim_end().ends_with("records"));
        assert_mentions(&outcome.stderr, &["Credit: the tests", "Licence: MIT"]);
    }
    assert_eq!(checkout.read("datasets/cache/toy/records/train.bin"), "abcdefgh");
    assert_eq!(server.requested_offsets(), [0]);
}

#[test]
fn a_download_survives_an_unreliable_server() {
    let cases: [(&[Reply], &[usize]); 6] = [
        (&[CutAfter(4), CutAfter(5), CutAfter(6)], &[0, 4, 9, 15]),
        (&[CutAfter(4), IgnoreRange], &[0, 4]),
        (&[CutAfter(4), WrongRange], &[0, 4, 0]),
        (&[CutAfter(4), Redirect], &[0, 4, 4]),
        (&[Status(503)], &[0, 0]),
        (&[HangUp], &[0, 0]),
    ];
    for (replies, offsets) in cases {
        let (server, checkout) = table_on_server(replies);
        exits_with(0, &mut checkout.xtask("fetch toy --attempts 2"));
        assert_eq!(checkout.read(CACHED_TABLE).as_bytes(), TABLE);
        assert_eq!(server.requested_offsets(), offsets);
    }
}

#[test]
fn a_download_that_gave_up_says_what_to_do_and_is_resumed_next_time() {
    let (server, checkout) = table_on_server(&[CutAfter(7), HangUp]);
    let outcome = exits_with(1, &mut checkout.xtask("fetch toy --attempts 1"));
    assert_mentions(&outcome.stderr, &[&server.url, "cannot be reached", "save it as", "table.txt", "--data"]);
    assert!(!checkout.path(CACHED_TABLE).exists());

    exits_with(0, &mut checkout.xtask("fetch toy"));
    assert_eq!(server.requested_offsets(), [0, 7, 7]);
    assert!(!checkout.path(PARTIAL_TABLE).exists());
}

#[test]
fn a_leftover_partial_file_is_kept_only_if_it_fits() {
    let cases: [(&[u8], &[usize]); 3] = [(TABLE, &[TABLE.len()]), (b"stale", &[5, 0]), (&[0; 99], &[99, 0])];
    for (leftover, offsets) in cases {
        let (server, checkout) = table_on_server(&[]);
        checkout.write(PARTIAL_TABLE, leftover);
        exits_with(0, &mut checkout.xtask("fetch toy"));
        assert_eq!(checkout.read(CACHED_TABLE).as_bytes(), TABLE);
        assert_eq!(server.requested_offsets(), offsets);
    }
}

#[test]
fn a_missing_file_is_not_asked_for_twice() {
    let (server, checkout) = table_on_server(&[Status(404)]);
    assert_mentions(&exits_with(1, &mut checkout.xtask("fetch toy")).stderr, &["404"]);
    assert_eq!(server.requested_offsets(), [0]);
}

#[test]
fn a_wrong_checksum_installs_nothing_and_leaves_other_files_whole() {
    let server = Server::start(&tar_gz(&[RECORDS]), &[]);
    let checkout = Checkout::with_archive(&server.url, b"another archive");
    checkout.write("datasets/cache/toy/earlier.txt", "kept");
    assert_mentions(&exits_with(1, &mut checkout.xtask("fetch toy")).stderr, &["wrong checksum", "records.tar.gz"]);
    for name in ["records", "records.tar.gz", "records.tar.gz.part"] {
        assert!(!checkout.path("datasets/cache/toy").join(name).exists(), "{name}");
    }
    assert_eq!(checkout.read("datasets/cache/toy/earlier.txt"), "kept");
}

#[test]
fn an_unsafe_or_incomplete_archive_installs_nothing() {
    let cases = [
        (("../outside", EntryType::Regular, "x"), "points outside"),
        (("records/link", EntryType::Symlink, ""), "is a link"),
        (("records/train.bin", EntryType::Regular, "abc"), "truncated"),
    ];
    for (entry, cause) in cases {
        let (_server, checkout) = archive_on_server(&[RECORDS, entry]);
        assert_mentions(&exits_with(1, &mut checkout.xtask("fetch toy")).stderr, &[cause]);
        assert!(!checkout.path("datasets/cache/toy/records").exists());
        assert!(!checkout.path("datasets/cache/toy/outside").exists());
    }
}

#[test]
fn an_archive_saved_by_hand_is_unpacked_if_its_checksum_is_right() {
    let (server, checkout) = archive_on_server(&[RECORDS]);
    checkout.write("datasets/cache/records.tar.gz", "half an archive");
    assert_mentions(&exits_with(1, &mut checkout.xtask("fetch toy")).stderr, &["wrong checksum"]);

    checkout.write("datasets/cache/records.tar.gz", tar_gz(&[RECORDS]));
    exits_with(0, &mut checkout.xtask("fetch toy"));
    assert_eq!(checkout.read("datasets/cache/toy/records/train.bin"), "abcdefgh");
    assert!(server.requested_offsets().is_empty());
}

#[test]
fn existing_copies_are_judged_by_structure_and_never_replaced() {
    let cases = [
        ("datasets/cache/toy/records", "fetch toy"),
        ("datasets/cache/records", "fetch toy"),
        ("copies/toy/records", "fetch toy --data copies"),
        ("copies/records", "fetch toy --data copies"),
        ("copies/records", "fetch toy --data copies/records"),
    ];
    for (folder, arguments) in cases {
        let (server, checkout) = archive_on_server(&[RECORDS]);
        let file = format!("{folder}/train.bin");
        checkout.write(&file, "efghabcd");
        exits_with(0, &mut checkout.xtask(arguments));

        checkout.write(&file, "efgha");
        let outcome = exits_with(1, &mut checkout.xtask(arguments));
        assert_mentions(&outcome.stderr, &["train.bin is truncated", "5 bytes", "Replace"]);
        assert_eq!(checkout.read(&file), "efgha");
        assert!(server.requested_offsets().is_empty());
    }
}

#[test]
fn naming_a_folder_of_copies_rules_out_a_download() {
    let (server, checkout) = table_on_server(&[]);
    let with_variable = |code| exits_with(code, checkout.xtask("fetch toy").env("MULTIVERSE_DATA", "copies")).stderr;
    assert_mentions(&with_variable(1), &["copies is not a folder"]);
    checkout.write("copies/unrelated.txt", "");
    assert_mentions(&with_variable(1), &["missing", "table.txt"]);
    checkout.write("copies/toy/table.txt", TABLE);
    with_variable(0);
    assert!(server.requested_offsets().is_empty());
}

#[test]
fn a_second_fetch_does_not_join_one_in_progress() {
    let (server, checkout) = table_on_server(&[]);
    checkout.write("datasets/cache/toy/.lock", "");
    let lock = File::create(checkout.path("datasets/cache/toy/.lock")).unwrap();
    lock.lock().unwrap();
    assert_mentions(&exits_with(1, &mut checkout.xtask("fetch toy")).stderr, &["another fetch"]);
    assert!(server.requested_offsets().is_empty());
}

#[test]
fn an_unknown_name_is_a_usage_error_that_lists_the_choices() {
    let (_server, checkout) = table_on_server(&[]);
    assert_mentions(&exits_with(2, &mut checkout.xtask("fetch toys")).stderr, &["`toys`", "one of: toy"]);
}
