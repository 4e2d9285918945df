//! Images or vectors, in files or in memory.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mv_core::Observer;
use mv_data::{ImageSet, ImageSource, ImageSpec, VectorOptions, Vectors, holds_images, read_vectors};
use mv_linalg::Embeddings;

use crate::{Conflict, Error, Result};

/// Images or vectors. Paths, [`Embeddings`] and an [`ImageSource`] convert to it.
///
/// A path is a folder or zip with a folder of images for each class, CIFAR-100, a text table, or an `.npz`, `.npy` or
/// `.safetensors` file.
#[derive(Clone, Debug)]
pub struct Data {
    content: Content,
    /// How it is read.
    pub reading: Reading,
}

#[derive(Clone, Debug)]
enum Content {
    Path(PathBuf),
    Vectors(Arc<Embeddings>),
    Images(ImageSource),
}

/// What cannot be told from a file. A column is given by its name, or by its number from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// A table's classes. By default the column called `label`, `class`, `target` or `y`, else the only one of text.
    pub label_column: Option<String>,
    /// A table's ids. By default the column called `id`, else an unnamed index, else row numbers from 0.
    pub id_column: Option<String>,
    /// Columns to leave out: names, numbers, or ranges such as `3-5`.
    pub ignore_columns: Vec<String>,
    /// Labels in a file of their own: `.npy`, one label a line, or `id label` lines.
    pub labels: Option<PathBuf>,
    /// Leave out images that do not decode, with a warning for each.
    pub skip_unreadable: bool,
}

/// Whether vectors must have labels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Labelled {
    Always,
    /// Only if their column is named.
    IfNamed,
    /// A workflow's second file may lack the label column of its first.
    Maybe,
}

/// Vectors that were read, before their features are matched to anything.
pub(crate) enum Rows {
    Read(Vectors),
    Given(Embeddings),
}

impl Data {
    /// The same data, read in another way.
    #[must_use]
    pub fn with(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    /// Whether these are images. A path is judged by its name.
    pub fn holds_images(&self) -> bool {
        match &self.content {
            Content::Path(path) => holds_images(path),
            Content::Vectors(_) => false,
            Content::Images(_) => true,
        }
    }

    /// Where it is, unless that is in memory.
    pub fn path(&self) -> Option<&Path> {
        if let Content::Path(path) = &self.content { Some(path) } else { None }
    }

    /// All that is read, which no output may replace.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.path().into_iter().chain(self.reading.labels.as_deref())
    }

    /// Without the folders on the way to it.
    pub(crate) fn short_name(&self) -> String {
        self.path().and_then(Path::file_name).map_or_else(|| self.to_string(), |name| name.to_string_lossy().into())
    }

    /// Always with ids.
    pub(crate) fn vectors(&self, labelled: Labelled, observer: &dyn Observer) -> Result<Rows> {
        if self.reading.skip_unreadable {
            return Err(Conflict::ForImages { data: self.to_string() }.of("skip_unreadable"));
        }
        let Reading { label_column, id_column, ignore_columns, labels, .. } = self.reading.clone();
        let needs_labels = labelled == Labelled::Always || labelled == Labelled::IfNamed && label_column.is_some();
        match &self.content {
            Content::Path(path) => {
                let mut options = VectorOptions::default();
                (options.label_column, options.id_column) = (label_column, id_column);
                (options.ignore_columns, options.labels) = (ignore_columns, labels);
                options.labels_optional = !needs_labels;
                let vectors = read_vectors(path, &options)?;
                if !vectors.notes.is_empty() {
                    observer.note(&format!("{self}: {}", vectors.notes.join("; ")));
                }
                vectors.report_to(observer);
                Ok(Rows::Read(vectors))
            }
            Content::Vectors(rows) => {
                if let Some(setting) = self.reading.table_setting() {
                    return Err(Conflict::OutOfRange("left out for vectors that are in memory").of(setting));
                }
                needs_labels.then(|| rows.require_labels()).transpose()?;
                let (rows, numbers) = (Embeddings::clone(rows), (0..rows.rows()).map(|row| row.to_string()));
                Ok(Rows::Given(if rows.ids().is_some() { rows } else { rows.with_ids(numbers.collect())? }))
            }
            Content::Images(_) => Err(Error::NeedsVectors { data: self.to_string() }),
        }
    }

    /// Lists the images, without decoding any.
    pub(crate) fn images(&self) -> Result<ImageSource> {
        if let Some(setting) = self.reading.table_setting() {
            return Err(Conflict::ForVectors { data: self.to_string() }.of(setting));
        }
        match &self.content {
            Content::Path(path) => Ok(ImageSource::open(path)?),
            Content::Images(images) => Ok(images.clone()),
            Content::Vectors(_) => Err(Error::NeedsImages { data: self.to_string() }),
        }
    }

    /// Decodes `images`, which are these or some of them.
    pub(crate) fn load(&self, images: &ImageSource, spec: &ImageSpec, observer: &dyn Observer) -> Result<ImageSet> {
        let load = if self.reading.skip_unreadable { ImageSource::load_skipping_unreadable } else { ImageSource::load };
        Ok(load(images, spec, observer)?)
    }

    fn of(content: Content) -> Self {
        Self { content, reading: Reading::default() }
    }
}

impl Reading {
    /// A setting that is given, and that only a text table has use for.
    pub(crate) fn column_setting(&self) -> Option<&'static str> {
        let settings = [
            ("label_column", self.label_column.is_some()),
            ("id_column", self.id_column.is_some()),
            ("ignore_columns", !self.ignore_columns.is_empty()),
        ];
        settings.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    fn table_setting(&self) -> Option<&'static str> {
        self.column_setting().or(self.labels.as_ref().map(|_| "labels"))
    }
}

impl Rows {
    pub fn embeddings(&self) -> &Embeddings {
        match self {
            Self::Read(vectors) => &vectors.embeddings,
            Self::Given(rows) => rows,
        }
    }

    pub fn feature_names(&self) -> Option<&[String]> {
        if let Self::Read(vectors) = self { vectors.feature_names.as_deref() } else { None }
    }

    /// How the file was read.
    pub fn notes(&self) -> &[String] {
        if let Self::Read(vectors) = self { &vectors.notes } else { &[] }
    }

    /// The embeddings, and the names of their features.
    pub fn into_parts(self) -> (Embeddings, Option<Vec<String>>) {
        match self {
            Self::Read(vectors) => (vectors.embeddings, vectors.feature_names),
            Self::Given(rows) => (rows, None),
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.content {
            Content::Path(path) => path.display().fmt(formatter),
            Content::Vectors(_) | Content::Images(_) => formatter.write_str("the data"),
        }
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Data {
    fn from(path: &P) -> Self {
        path.as_ref().to_owned().into()
    }
}

impl From<PathBuf> for Data {
    fn from(path: PathBuf) -> Self {
        Self::of(Content::Path(path))
    }
}

impl From<String> for Data {
    fn from(path: String) -> Self {
        PathBuf::from(path).into()
    }
}

impl From<Embeddings> for Data {
    fn from(rows: Embeddings) -> Self {
        Self::of(Content::Vectors(rows.into()))
    }
}

impl From<ImageSource> for Data {
    fn from(images: ImageSource) -> Self {
        Self::of(Content::Images(images))
    }
}
