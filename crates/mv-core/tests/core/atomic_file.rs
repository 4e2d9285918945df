use std::fs;
use std::io::{Seek, Write};

use mv_core::{AtomicFile, Error, write_atomically};
use tempfile::tempdir;

#[test]
fn the_old_file_stays_until_commit() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("result");
    write_atomically(&path, b"old").unwrap();

    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(b"new text").unwrap();
    file.rewind().unwrap();
    file.write_all(b"N").unwrap();
    file.flush().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    file.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"New text");
}

#[test]
fn dropping_leaves_only_the_old_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("result");
    write_atomically(&path, b"old").unwrap();
    AtomicFile::create(&path).unwrap().write_all(&[0; 200_000]).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_impossible_output_fails_at_once_and_is_named() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("absent").join("result");
    let message = AtomicFile::create(&path).unwrap_err().to_string();
    assert!(message.contains(path.to_str().unwrap()) && !message.contains("partial"), "{message}");
    assert!(matches!(AtomicFile::create(folder.path()), Err(Error::NotAFile { .. })));
    assert!(matches!(AtomicFile::create(folder.path().join("new/")), Err(Error::NotAFile { .. })));
}

#[cfg(unix)]
#[test]
fn permissions_and_links_end_as_after_a_plain_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let [plain, atomic, link] = ["plain", "atomic", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, b"").unwrap();
    write_atomically(&atomic, b"").unwrap();
    assert_eq!(mode(&atomic), mode(&plain));

    fs::set_permissions(&atomic, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&atomic, &link).unwrap();
    write_atomically(&link, b"new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&atomic).unwrap(), b"new");
    assert_eq!(mode(&atomic), 0o640);
}
