//! Embeddings that stay in their file, and are read a block at a time.

use std::path::{Path, PathBuf};

use mv_linalg::{BLOCK_ROWS, Embeddings, Labels, RowSource};

use super::array::{Array, Container};
use super::{EMBEDDINGS, IDS, npz, open_npy, read, tensors};
use crate::error::reserve;
use crate::file::has_extension;
use crate::vectors::attach_labels;
use crate::{Error, Result};

/// The rows of an `.npz`, `.safetensors` or `.npy` file. Only their labels are held in memory.
#[derive(Debug)]
pub struct StreamedVectors {
    path: PathBuf,
    shape: (usize, usize),
    labels: Option<Labels>,
}

impl StreamedVectors {
    /// Reads the header and the labels, from `labels_file` if there is one. The rows are checked as they are read.
    ///
    /// Text tables and arrays in Fortran order give `None`: [`read_vectors`](crate::read_vectors) reads them whole.
    pub fn open(path: &Path, labels_file: Option<&Path>) -> Result<Option<Self>> {
        if !has_extension(path, &["npz", "safetensors", "npy"]) {
            return Ok(None);
        }
        let (shape, column_major) =
            with_matrix(path, |array| Ok((read::shape(path, &array)?, array.layout.column_major)))?;
        if column_major {
            return Ok(None);
        }
        let (rows, mut labels, mut ids) = (shape.0, None, None);
        if let Some(mut container) = container(path)? {
            labels = read::labels(path, &mut *container, rows)?;
            // Ids matter here only for joining a file of labels on them.
            let column = read::column(path, &mut *container, IDS, Some(rows))?;
            ids = column.filter(|_| labels_file.is_some()).map(Array::into_names).transpose()?;
        }
        if let Some(file) = labels_file {
            labels = attach_labels(file, path, blank_rows(path, rows, ids)?)?.labels().cloned();
        }
        Ok(Some(Self { path: path.into(), shape, labels }))
    }

    fn read(&self, visit: &mut dyn FnMut(&[f64])) -> Result<()> {
        let (path, (rows, dimensions)) = (self.path.as_path(), self.shape);
        with_matrix(path, |mut array| {
            if read::shape(path, &array)? != self.shape || array.layout.column_major {
                return Err(Error::unusable(path, "it changed while it was being read", "run the command again"));
            }
            let length = BLOCK_ROWS.min(rows) * dimensions;
            let mut block = reserve(length, || format!("a block of rows of {}", path.display()))?;
            for first_row in (0..rows).step_by(BLOCK_ROWS) {
                block.clear();
                array.read_numbers(length, &mut block)?;
                // A fold has no early exit, and so is vectorised.
                if !block.iter().fold(true, |finite, value| finite & value.is_finite())
                    && let Some(at) = block.iter().position(|value| !value.is_finite())
                {
                    let (row, column) = (first_row + at / dimensions, at % dimensions);
                    let cause = mv_linalg::Error::NonFinite { row, column, value: block[at] };
                    return Err(Error::Invalid { path: path.into(), cause });
                }
                visit(&block);
            }
            Ok(())
        })
    }
}

impl RowSource for StreamedVectors {
    fn rows(&self) -> usize {
        self.shape.0
    }

    fn dimensions(&self) -> usize {
        self.shape.1
    }

    fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&[f64])) -> mv_linalg::Result<()> {
        self.read(visit).map_err(|error| mv_linalg::Error::Unreadable { message: error.to_string() })
    }
}

/// `None` for an `.npy`, which holds the matrix alone.
fn container(path: &Path) -> Result<Option<Box<dyn Container + '_>>> {
    Ok(if has_extension(path, &["npz"]) {
        Some(Box::new(npz::Npz::open(path)?))
    } else if has_extension(path, &["safetensors"]) {
        Some(Box::new(tensors::Tensors::open(path)?))
    } else {
        None
    })
}

fn with_matrix<T>(path: &Path, read: impl FnOnce(Array<'_>) -> Result<T>) -> Result<T> {
    match container(path)? {
        Some(mut container) => read(read::main_array(path, &mut *container)?),
        None => read(open_npy(path, EMBEDDINGS)?),
    }
}

/// Stand-ins for the rows, of one number each, for labels to be joined to.
fn blank_rows(path: &Path, rows: usize, ids: Option<Vec<String>>) -> Result<Embeddings> {
    let mut zeros = reserve(rows, || format!("the labels of {}", path.display()))?;
    zeros.resize(rows, 0.0);
    let blank = Embeddings::new(zeros, 1);
    let blank = if let Some(ids) = ids { blank.and_then(|blank| blank.with_ids(ids)) } else { blank };
    blank.map_err(|cause| Error::Invalid { path: path.into(), cause })
}
