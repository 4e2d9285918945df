//! Reads a model file, checking every size that it claims against its length before allocating.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::Metadata;
use serde::Deserialize;

use super::{FORMAT_VERSION, METADATA_KEY, Manifest, ModelFile, Tensor};
use crate::{Error, Result};

/// The header's length comes first, as a little-endian `u64`.
const PREFIX_BYTES: u64 = 8;
/// The limit of the safetensors format.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) fn model_file(path: &Path) -> Result<ModelFile> {
    let mut reader = Reader::open(path)?;
    let header = reader.header()?;
    let manifest = reader.manifest(&header)?;

    let mut layout: Vec<_> = header.tensors().into_iter().collect();
    layout.sort_by_key(|(_, info)| info.data_offsets);
    reader.require(header.data_len() as u64)?;
    let mut tensors = BTreeMap::new();
    for (name, info) in layout {
        // Parsing the header checked that the offsets are contiguous and fit the shapes.
        let little_endian = reader.take((info.data_offsets.1 - info.data_offsets.0) as u64)?;
        tensors.insert(name, Tensor { dtype: info.dtype, shape: info.shape.clone(), little_endian });
    }
    if reader.position < reader.length {
        return Err(reader.damaged(format!("{} bytes follow its last tensor", reader.length - reader.position)));
    }
    Ok(ModelFile { manifest, tensors, source: Some(path.to_owned()) })
}

struct Reader<'a> {
    path: &'a Path,
    file: File,
    length: u64,
    position: u64,
}

impl<'a> Reader<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::Foreign { path: path.to_owned(), reason: "it is a folder" });
        }
        let failed = |cause| Error::Read { path: path.to_owned(), cause };
        let file = File::open(path).map_err(failed)?;
        let length = file.metadata().map_err(failed)?.len();
        Ok(Self { path, file, length, position: 0 })
    }

    fn header(&mut self) -> Result<Metadata> {
        // The format has no magic number, so judge by whatever there is of the length and the opening brace.
        let start = self.take(self.length.min(PREFIX_BYTES + 1))?;
        let (prefix, brace) = start.split_at(start.len().min(PREFIX_BYTES as usize));
        let header_bytes = prefix.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        if header_bytes > MAX_HEADER_BYTES || !matches!(brace, [] | [b'{']) {
            return Err(self.foreign("it is not a safetensors file"));
        }
        let rest = (PREFIX_BYTES + header_bytes.max(1)).saturating_sub(self.position);
        let json = [brace, &self.take(rest)?].concat();
        serde_json::from_slice(&json).map_err(|error| self.damaged(format!("its header is not valid ({error})")))
    }

    fn manifest(&self, header: &Metadata) -> Result<Manifest> {
        /// All that a later format is sure to share with this one.
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }

        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
        let json = json.ok_or_else(|| self.foreign("it is a safetensors file with no `multiverse` metadata"))?;
        let damaged = |error| self.damaged(format!("its metadata is not valid ({error})"));
        let found = serde_json::from_str::<Version>(json).map_err(damaged)?.format_version;
        if found > FORMAT_VERSION {
            return Err(Error::Newer { path: self.path.to_owned(), found, supported: FORMAT_VERSION });
        }
        serde_json::from_str(json).map_err(damaged)
    }

    fn take(&mut self, count: u64) -> Result<Vec<u8>> {
        self.require(count)?;
        let mut bytes = vec![0; count as usize];
        self.file.read_exact(&mut bytes).map_err(|cause| Error::Read { path: self.path.to_owned(), cause })?;
        self.position += count;
        Ok(bytes)
    }

    fn require(&self, count: u64) -> Result<()> {
        let expected = self.position.saturating_add(count);
        if expected > self.length {
            return Err(Error::Truncated { path: self.path.to_owned(), expected, found: self.length });
        }
        Ok(())
    }

    fn foreign(&self, reason: &'static str) -> Error {
        Error::Foreign { path: self.path.to_owned(), reason }
    }

    fn damaged(&self, reason: String) -> Error {
        Error::Damaged { path: self.path.to_owned(), reason }
    }
}
