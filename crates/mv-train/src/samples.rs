//! What a network learns from: images or vectors.

use std::collections::HashSet;
use std::sync::Arc;

use mv_core::Pipeline;
use mv_data::ImageSet;
use mv_linalg::{Embeddings, Labels};
use sha2::{Digest, Sha256};

use crate::Result;

/// Labelled images, or labelled vectors for the `mlp` network. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Samples(Held);

#[derive(Clone, Debug)]
enum Held {
    Images(ImageSet),
    Vectors(Arc<Table>),
}

#[derive(Debug)]
struct Table {
    rows: Embeddings,
    labels: Labels,
    feature_names: Option<Vec<String>>,
    origin: Option<Pipeline>,
}

/// Rows to run a network on, which need no labels.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Images(&'a ImageSet),
    Vectors(&'a Embeddings),
}

impl Samples {
    /// Labelled vectors. A model that is trained on them remembers `feature_names`. Rows without ids are numbered.
    pub fn from_vectors(rows: Embeddings, feature_names: Option<Vec<String>>) -> Result<Self> {
        Self::table(rows, feature_names, None)
    }

    /// The labelled embeddings of images. A model that is trained on them is an adapter, and remembers their `origin`.
    pub fn from_embedded(rows: Embeddings, origin: Pipeline) -> Result<Self> {
        Self::table(rows, None, Some(origin))
    }

    fn table(rows: Embeddings, feature_names: Option<Vec<String>>, origin: Option<Pipeline>) -> Result<Self> {
        let labels = rows.require_labels()?.clone();
        if let Some(names) = &feature_names {
            let dimensions = rows.dimensions();
            crate::settings::require(
                "the number of feature names",
                names.len(),
                names.len() == dimensions,
                dimensions,
            )?;
        }
        let numbers = (0..rows.rows()).map(|row| row.to_string());
        let rows = if rows.ids().is_some() { rows } else { rows.with_ids(numbers.collect())? };
        Ok(Self(Held::Vectors(Arc::new(Table { rows, labels, feature_names, origin }))))
    }

    /// The images, unless these are vectors.
    pub fn images(&self) -> Option<&ImageSet> {
        match self.input() {
            Input::Images(images) => Some(images),
            Input::Vectors(_) => None,
        }
    }

    /// The vectors, unless these are images.
    pub fn vectors(&self) -> Option<&Embeddings> {
        match self.input() {
            Input::Images(_) => None,
            Input::Vectors(rows) => Some(rows),
        }
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.labels().len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The class of each sample.
    pub fn labels(&self) -> &Labels {
        match &self.0 {
            Held::Images(images) => images.labels(),
            Held::Vectors(table) => &table.labels,
        }
    }

    /// The id of each sample.
    pub fn ids(&self) -> &[String] {
        match self.input() {
            Input::Images(images) => images.ids(),
            Input::Vectors(rows) => rows.ids().unwrap_or_default(),
        }
    }

    /// These rows, in this order. Classes left with no row are dropped, as in [`Labels::select`].
    ///
    /// # Panics
    /// Like slice indexing, if there is no such row.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self(match &self.0 {
            Held::Images(images) => Held::Images(images.select(rows)),
            Held::Vectors(table) => Held::Vectors(Arc::new(Table {
                rows: table.rows.select(rows),
                labels: table.labels.select(rows),
                feature_names: table.feature_names.clone(),
                origin: table.origin.clone(),
            })),
        })
    }

    /// A SHA-256, in hexadecimal, of the values, labels, ids, feature names and origin, in row order.
    pub fn fingerprint(&self) -> String {
        let table = match &self.0 {
            Held::Images(images) => return images.fingerprint(),
            Held::Vectors(table) => table,
        };
        let text = (table.labels.class_names(), table.labels.indices(), self.ids(), &table.feature_names);
        let mut digest = Sha256::new_with_prefix(serde_json::json!(text).to_string());
        // Not where the model lies, which may differ between machines.
        table
            .origin
            .iter()
            .for_each(|it| digest.update(serde_json::json!((&it.digest, (it.crop != mv_core::Crop::None).then(|| it.crop.to_string()), it.mirror)).to_string()));
        table.rows.values().iter().for_each(|value| digest.update(value.to_le_bytes()));
        digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// How many of these samples are, value for value, also in `other`.
    pub fn count_also_in(&self, other: &Self) -> usize {
        fn digests(rows: &Embeddings) -> impl Iterator<Item = [u8; 32]> {
            let bytes = |row: &[f64]| row.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
            rows.values().chunks(rows.dimensions()).map(move |row| Sha256::digest(bytes(row)).into())
        }
        match (self.input(), other.input()) {
            (Input::Images(ours), Input::Images(theirs)) => ours.count_also_in(theirs),
            (Input::Vectors(ours), Input::Vectors(theirs)) => {
                let theirs: HashSet<_> = digests(theirs).collect();
                digests(ours).filter(|row| theirs.contains(row)).count()
            }
            _ => 0,
        }
    }

    /// The name of each feature, if these are vectors that have names.
    pub fn feature_names(&self) -> Option<&[String]> {
        match &self.0 {
            Held::Images(_) => None,
            Held::Vectors(table) => table.feature_names.as_deref(),
        }
    }

    /// The model that made these vectors, if they are from [`from_embedded`](Self::from_embedded).
    pub fn origin(&self) -> Option<&Pipeline> {
        match &self.0 {
            Held::Images(_) => None,
            Held::Vectors(table) => table.origin.as_ref(),
        }
    }

    pub(crate) fn input(&self) -> Input<'_> {
        match &self.0 {
            Held::Images(images) => Input::Images(images),
            Held::Vectors(table) => Input::Vectors(&table.rows),
        }
    }
}

impl From<ImageSet> for Samples {
    fn from(images: ImageSet) -> Self {
        Self(Held::Images(images))
    }
}

impl From<&ImageSet> for Samples {
    fn from(images: &ImageSet) -> Self {
        images.clone().into()
    }
}

impl From<&Samples> for Samples {
    fn from(samples: &Samples) -> Self {
        samples.clone()
    }
}
