//! Saving and loading a Joint Bayesian scorer with its preprocessing.

use std::path::Path;

use faer::MatRef;
use mv_core::ModelFile;
use mv_linalg::Projection;
use serde::{Deserialize, Serialize};

use super::JointBayesian;
use crate::Result;
use crate::preprocessing::{Preprocessing, Steps};

const KIND: &str = "joint-bayesian";
const MEAN: &str = "mean";
const DIRECTIONS: &str = "directions";
const BETWEEN_VARIANCES: &str = "between_variances";

#[derive(Serialize, Deserialize)]
struct Saved {
    dimensions: usize,
    rank: usize,
    preprocessing: Steps,
}

impl JointBayesian {
    /// Writes the scorer atomically, as a model file of kind `joint-bayesian`.
    pub fn save(&self, path: &Path) -> Result<()> {
        let basis = self.diagonaliser.basis();
        let (dimensions, rank) = basis.shape();
        let directions: Vec<f64> = basis.col_iter().flat_map(|column| column.iter().copied()).collect();

        let mut file = ModelFile::new(KIND, &Saved { dimensions, rank, preprocessing: self.preprocessing.steps() })?;
        self.preprocessing.write(&mut file)?;
        file.insert_f64(MEAN, &[dimensions], self.diagonaliser.mean())?;
        file.insert_f64(DIRECTIONS, &[rank, dimensions], &directions)?;
        file.insert_f64(BETWEEN_VARIANCES, &[rank], &self.between_variances)?;
        Ok(file.save(path)?)
    }

    /// Reads a scorer that [`save`](Self::save) wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let file = ModelFile::open(path)?;
        file.expect_kind(KIND)?;
        let Saved { dimensions, rank, preprocessing } = file.settings()?;
        let damaged = |reason: &str| mv_core::Error::Damaged { path: path.to_owned(), reason: reason.to_owned() };
        if rank == 0 || rank > dimensions {
            return Err(damaged("its rank does not fit its dimensions").into());
        }
        let between_variances = file.f64(BETWEEN_VARIANCES, &[rank])?;
        if between_variances.iter().any(|&variance| variance < 0.0) {
            return Err(damaged("it holds a negative variance").into());
        }
        let directions = file.f64(DIRECTIONS, &[rank, dimensions])?;
        let basis = MatRef::from_column_major_slice(&directions, dimensions, rank).to_owned();
        Ok(Self {
            preprocessing: Preprocessing::read(&file, preprocessing, dimensions)?,
            diagonaliser: Projection::new(file.f64(MEAN, &[dimensions])?, basis)?,
            between_variances,
        })
    }
}
