//! Looking into a gallery, and changing what is in it.

use std::fmt;
use std::path::{Path, PathBuf};

use mv_core::Observer;
use mv_data::{check_embeddings_path, write_embeddings};
use mv_gallery::{Counts, Selection, Store};
use mv_report::text::table;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::class_name;
use crate::{Conflict, Error, FileKind, Output, Result};

/// A gallery that [`Enrol`](crate::Enrol) made. Each change is whole or not at all, and renews its threshold.
#[derive(Debug)]
pub struct Gallery {
    path: PathBuf,
    store: Store,
}

/// Some classes of a gallery, in the order of their names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The name of each, and the number of its samples.
    pub classes: Vec<(String, usize)>,
    /// If some were selected, the id and the class of each sample.
    pub samples: Option<Vec<[String; 2]>>,
}

impl Gallery {
    /// Opens one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { store: Store::open(&path)?, path: path.as_ref().into() })
    }

    /// The selection, or with an empty one all classes.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        if selection.is_empty() {
            return Ok(Listing { classes: self.store.classes()?, samples: None });
        }
        let rows = self.store.samples(selection)?;
        let labels = rows.require_labels()?;
        let mut classes =
            Vec::from_iter(labels.class_names().iter().cloned().zip(labels.rows_by_class().iter().map(Vec::len)));
        classes.sort();
        let samples =
            rows.ids().into_iter().flatten().enumerate().map(|(row, id)| [id.clone(), labels.name_of(row).into()]);
        Ok(Listing { classes, samples: Some(samples.collect()) })
    }

    /// Erases the selection, and gives the size of what is left.
    pub fn remove(&mut self, selection: &Selection, observer: &dyn Observer) -> Result<Counts> {
        Ok(self.store.remove(some(selection)?, observer)?)
    }

    /// Gives the selection this class, which joins it to any of that name. Gives the gallery's size.
    pub fn rename(&mut self, selection: &Selection, to: &str, observer: &dyn Observer) -> Result<Counts> {
        Ok(self.store.rename(some(selection)?, class_name(to, "to")?, observer)?)
    }

    /// Writes the selection, or with an empty one all, as a file of embeddings. Gives its size.
    pub fn export(&self, selection: &Selection, out: impl Into<Output>) -> Result<Counts> {
        let out = out.into();
        check_embeddings_path(&out.path).map_err(Error::range)?;
        let _claim = out.claim(FileKind::Embeddings, &[&self.path])?;
        let rows = self.store.samples(selection)?;
        if rows.rows() == 0 {
            return Err(Error::EmptyGallery { path: self.path.clone() });
        }
        write_embeddings(&out.path, &rows)?;
        Ok(Counts { rows: rows.rows(), classes: rows.require_labels()?.class_count() })
    }
}

fn some(selection: &Selection) -> Result<&Selection> {
    if selection.is_empty() { Err(Conflict::OutOfRange("given, or an id").of("class")) } else { Ok(selection) }
}

impl Listing {
    /// Its size.
    pub fn counts(&self) -> Counts {
        Counts { rows: self.classes.iter().map(|(_, rows)| rows).sum(), classes: self.classes.len() }
    }
}

impl Serialize for Listing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = json!(self.counts());
        all["members"] = self.classes.iter().map(|(label, rows)| json!({ "label": label, "rows": rows })).collect();
        if let Some(samples) = &self.samples {
            all["samples"] = samples.iter().map(|[id, label]| json!({ "id": id, "label": label })).collect();
        }
        all.serialize(serializer)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = match &self.samples {
            Some(samples) => table(&["Id", "Class"], samples.iter().map(Vec::from)),
            None => table(
                &["Class", "Samples"],
                self.classes.iter().map(|(name, rows)| vec![name.clone(), rows.to_string()]),
            ),
        };
        write!(formatter, "{rows}\n{} samples of {} classes", self.counts().rows, self.classes.len())
    }
}
