//! What a scorer does to each vector before its model sees it.

use mv_core::ModelFile;
use mv_linalg::Embeddings;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::vector::normalise;

const CENTRE: &str = "preprocessing.centre";

/// Fitted preprocessing: centring, then length normalisation. The default does neither.
#[derive(Clone, Debug, Default)]
pub(crate) struct Preprocessing {
    centre: Option<Vec<f64>>,
    normalise_length: bool,
}

/// Which steps apply, as a saved scorer records them. Skipping an unknown step would give wrong scores.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Steps {
    pub(crate) centre: bool,
    pub(crate) normalise_length: bool,
}

impl Preprocessing {
    pub(crate) fn fit(steps: Steps, embeddings: &Embeddings) -> Self {
        Self { centre: steps.centre.then(|| embeddings.mean()), normalise_length: steps.normalise_length }
    }

    pub(crate) fn apply(&self, vector: &mut [f64]) {
        if let Some(centre) = &self.centre {
            vector.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
        }
        if self.normalise_length {
            normalise(vector);
        }
    }

    pub(crate) fn steps(&self) -> Steps {
        Steps { centre: self.centre.is_some(), normalise_length: self.normalise_length }
    }

    pub(crate) fn write(&self, file: &mut ModelFile) -> Result<()> {
        if let Some(centre) = &self.centre {
            file.insert_f64(CENTRE, &[centre.len()], centre)?;
        }
        Ok(())
    }

    pub(crate) fn read(file: &ModelFile, steps: Steps, dimensions: usize) -> Result<Self> {
        let centre = steps.centre.then(|| file.f64(CENTRE, &[dimensions])).transpose()?;
        Ok(Self { centre, normalise_length: steps.normalise_length })
    }
}
