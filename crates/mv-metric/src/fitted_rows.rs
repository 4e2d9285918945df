//! Which rows a scorer has seen.

use mv_core::ModelFile;
use mv_linalg::row_digest;

use crate::Result;

const TENSOR: &str = "fitted_rows";
/// Of a digest. With a million rows on either side, one test in 280 would take a single new row for an old one.
const BYTES: usize = 6;

/// The rows that a scorer was fitted or calibrated on, as six bytes of a digest each, so that a test can leave them out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FittedRows(Vec<[u8; BYTES]>);

impl FittedRows {
    /// From each row's [`row_digest`].
    pub fn from_digests(digests: impl IntoIterator<Item = u64>) -> Self {
        Self::sorted(digests.into_iter().map(shortened).collect())
    }

    /// Whether this row is one of them, to single precision.
    pub fn contains(&self, row: &[f64]) -> bool {
        self.0.binary_search(&shortened(row_digest(row))).is_ok()
    }

    /// The number of distinct rows.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn write(&self, file: &mut ModelFile) -> Result<()> {
        Ok(file.insert_bytes(TENSOR, &[self.0.len(), BYTES], self.0.as_flattened())?)
    }

    pub(crate) fn read(file: &ModelFile) -> Result<Option<Self>> {
        let Ok(shape) = file.shape(TENSOR) else { return Ok(None) };
        let bytes = file.bytes(TENSOR, &[shape.first().copied().unwrap_or(0), BYTES])?;
        Ok(Some(Self::sorted(bytes.as_chunks().0.to_vec())))
    }

    fn sorted(mut digests: Vec<[u8; BYTES]>) -> Self {
        digests.sort_unstable();
        digests.dedup();
        Self(digests)
    }
}

fn shortened(digest: u64) -> [u8; BYTES] {
    std::array::from_fn(|byte| digest.to_be_bytes()[byte])
}
