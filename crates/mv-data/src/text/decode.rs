//! The one place where a file's bytes become text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::{Error, Result};

/// A binary file is refused on this much of it, before the rest is read.
const FIRST_BYTES: u64 = 4096;

/// Reads a file or pipe in the encoding of its byte-order mark, else as UTF-8, else as Windows-1252.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    if path.is_dir() {
        return Err(Error::unusable(path, "it is a folder, not a text file", "give the path of a file"));
    }
    let failed = |cause| Error::reading(path, cause);
    let mut file = File::open(path).map_err(failed)?;
    let mut bytes = Vec::new();
    file.by_ref().take(FIRST_BYTES).read_to_end(&mut bytes).map_err(failed)?;
    let has_mark = Encoding::for_bom(&bytes).is_some();
    if WINDOWS_1252.decode(&bytes).0.contains('\0') {
        return Err(Error::unusable(path, "it is not a text file", "unpack it, or save it as CSV in UTF-8"));
    }
    file.read_to_end(&mut bytes).map_err(failed)?;
    if !has_mark {
        match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => bytes = error.into_bytes(),
        }
    }
    // A byte-order mark overrides the encoding named here.
    match WINDOWS_1252.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(Error::damaged(path, format!("it is not valid {}", encoding.name()))),
    }
}
