//! The header of a NumPy array.
//!
//! `npyz` writes our arrays and parses their type codes, but does not read the header: it allocates whatever length is
//! claimed, lets the shape's product overflow and recurses on nested brackets. The three keys need no such generality.

use std::io::Read;
use std::path::Path;

use npyz::{Endianness, TypeChar, TypeStr};

use super::array::{Array, Layout};
use super::element::Element;
use crate::file::SharedFile;
use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 10_000;

/// Starts reading a file that is one array.
pub(super) fn open_file<'a>(path: &'a Path, name: &'static str) -> Result<Array<'a>> {
    let file = SharedFile::open(path)?;
    let length = file.length();
    open(path, name, file, length)
}

/// Reads the header from `data`, which yields `available` bytes in all.
pub(super) fn open<'a>(
    path: &'a Path,
    name: &'static str,
    mut data: impl Read + 'a,
    available: u64,
) -> Result<Array<'a>> {
    let damaged = |problem: &str| Error::damaged(path, format!("`{name}` {problem}"));
    let mut consumed = 0;
    let mut next = |length: usize| {
        let mut bytes = vec![0; length];
        consumed += length as u64;
        data.read_exact(&mut bytes).map(|()| bytes).map_err(|cause| Error::reading(path, cause))
    };
    let length_bytes = match next(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ => return Err(damaged("does not start as a NumPy array of version 1, 2 or 3 does")),
    };
    let length = next(length_bytes)?.iter().rev().fold(0, |length, &byte| (length << 8) | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(damaged(&format!("claims a header of {length} bytes, past the limit of {MAX_HEADER_BYTES}")));
    }
    let header = String::from_utf8_lossy(&next(length)?).replace('"', "'").replace(char::is_whitespace, "");

    let (descr, column_major, shape) = fields(&header).ok_or_else(|| damaged("has a header that cannot be read"))?;
    let (element, big_endian) =
        element(descr).map_err(|(problem, remedy)| Error::unusable(path, format!("`{name}` {problem}"), remedy))?;
    Array::new(
        path,
        name,
        Layout { element, shape, big_endian, column_major },
        data,
        available.saturating_sub(consumed),
    )
}

/// Takes apart `{'descr':'<f4','fortran_order':False,'shape':(3,2),}`. The type is returned with all that follows it.
fn fields(header: &str) -> Option<(&str, bool, Vec<usize>)> {
    let after = |key: &str| header.split_once(key).map(|(_, rest)| rest);
    let column_major = match after("'fortran_order':")? {
        order if order.starts_with("True") => true,
        order if order.starts_with("False") => false,
        _ => return None,
    };
    let (sides, _) = after("'shape':(")?.split_once(')')?;
    // Python 2 wrote long integers with an L.
    let shape =
        sides.split_terminator(',').map(|side| side.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
    Some((after("'descr':")?, column_major, shape))
}

/// The element type and whether it is big-endian, or a problem and its remedy.
fn element(descr: &str) -> Result<(Element, bool), (String, &'static str)> {
    let Some((code, _)) = descr.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) else {
        return Err(("is a structured array".into(), "save each field as a plain array"));
    };
    if code.get(1..2) == Some("O") {
        return Err((
            "is a pickled object array, and nothing is ever unpickled".into(),
            "save text as `np.array(values, dtype=str)`, and vectors, all of one length, as `np.stack(rows)`",
        ));
    }
    let unsupported =
        || (format!("has the unsupported type {code}"), "convert it with `.astype(np.float32)` or `.astype(str)`");
    let parsed: TypeStr = code.parse().map_err(|_| unsupported())?;
    let element = match (parsed.type_char(), parsed.num_bytes().ok_or_else(unsupported)?) {
        (TypeChar::Int, width @ 1..=8) => Element::Signed(width),
        (TypeChar::Uint | TypeChar::Bool, width @ 1..=8) => Element::Unsigned(width),
        (TypeChar::Float, 2) => Element::F16,
        (TypeChar::Float, 4) => Element::F32,
        (TypeChar::Float, 8) => Element::F64,
        (TypeChar::ByteStr, width @ 1..) => Element::Utf8(width),
        (TypeChar::UnicodeStr, width @ 1..) => Element::Utf32(width),
        _ => return Err(unsupported()),
    };
    Ok((element, parsed.endianness() == Endianness::Big))
}
