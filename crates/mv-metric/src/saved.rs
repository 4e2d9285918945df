//! The file that holds a scorer of any kind, with its preprocessing.

use std::path::Path;

use faer::{Mat, MatRef};
use mv_core::{ModelFile, Pipeline};
use mv_linalg::{Embeddings, Projection};
use serde::{Deserialize, Serialize};

use crate::geometry::{CayleyKlein, Curvature, Mahalanobis, Metric, Mixture, same_dimensions};
use crate::preprocessing::{Preprocessing, Steps};
use crate::scorer::delegate_scorer;
use crate::{Adapter, AnyScorer, Calibration, Cosine, Error, JointBayesian, LearnedMetric, Result};

const KIND: &str = "scorer";
const MEAN: &str = "mean";
const DIRECTIONS: &str = "directions";
const TRANSFORM: &str = "transform";
const ELLIPTIC: &str = "elliptic.transform";
const HYPERBOLIC: &str = "hyperbolic.transform";

/// A scorer and what it expects of its input, as they are kept in a file.
///
/// It is a [`Scorer`](crate::Scorer) itself, which refuses embeddings of other dimensions even if `scorer` is a cosine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedScorer {
    /// The scorer, with its preprocessing.
    pub scorer: AnyScorer,
    /// The length of the embeddings that it was fitted on.
    pub dimensions: usize,
    /// The name of each dimension, if the data had names.
    pub feature_names: Option<Vec<String>>,
    /// What this scorer's scores mean, if it was calibrated.
    pub calibration: Option<Calibration>,
    /// The model whose embeddings it was fitted on, if that is known.
    pub origin: Option<Pipeline>,
}

/// An unknown field may be something that changes the scores, so it is refused and not skipped.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    dimensions: usize,
    feature_names: Option<Vec<String>>,
    scorer: Parameters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calibration: Option<Calibration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Pipeline>,
}

/// What the tensors do not say. The tags are [`AnyScorer::name`]'s.
#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case", deny_unknown_fields)]
enum Parameters {
    Cosine {
        #[serde(default)]
        preprocessing: Steps,
    },
    JointBayesian {
        preprocessing: Steps,
    },
    Adapter {},
    Euclidean {},
    LmnnFlat {},
    LmnnElliptic {
        radius: f64,
    },
    LmnnHyperbolic {
        radius: f64,
    },
    LmnnMixture {
        elliptic_radius: f64,
        hyperbolic_radius: f64,
        alpha: f64,
    },
}

impl SavedScorer {
    /// A scorer of embeddings of this length, with no feature names, calibration or origin.
    pub fn new(scorer: impl Into<AnyScorer>, dimensions: usize) -> Self {
        Self { scorer: scorer.into(), dimensions, feature_names: None, calibration: None, origin: None }
    }

    /// Writes a model file of kind `scorer`, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.check()?;
        let (dimensions, feature_names) = (self.dimensions, self.feature_names.clone());
        let (scorer, calibration, origin) = (parameters(&self.scorer), self.calibration, self.origin.clone());
        let mut file = ModelFile::new(KIND, &Settings { dimensions, feature_names, scorer, calibration, origin })?;
        match &self.scorer {
            AnyScorer::Cosine(scorer) => scorer.preprocessing.write(&mut file)?,
            AnyScorer::JointBayesian(scorer) => scorer.write(&mut file)?,
            AnyScorer::Adapter(scorer) => scorer.write(&mut file)?,
            AnyScorer::Learned(scorer) => write_learned(&mut file, scorer)?,
        }
        Ok(file.save(path)?)
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let file = ModelFile::open(path)?;
        file.expect_kind(KIND)?;
        Self::read(&file).map_err(|error| {
            if matches!(error, Error::File(_)) {
                return error;
            }
            // The advice after the semicolon is for someone who builds a scorer, not for someone who opens one.
            let reason = error.to_string().split(';').next().unwrap_or_default().to_owned();
            mv_core::Error::Damaged { path: path.to_owned(), reason }.into()
        })
    }

    fn read(file: &ModelFile) -> Result<Self> {
        let Settings { dimensions, feature_names, scorer, calibration, origin } = file.settings()?;
        let learned = |metric| LearnedMetric::new(read_projection(file)?, metric).map(AnyScorer::from);
        let curved = |name, radius, curvature| CayleyKlein::new(read_matrix(file, name)?.as_ref(), radius, curvature);
        let scorer = match scorer {
            Parameters::Cosine { preprocessing } => {
                Cosine { preprocessing: Preprocessing::read(file, preprocessing, dimensions)? }.into()
            }
            Parameters::JointBayesian { preprocessing } => JointBayesian::read(file, preprocessing, dimensions)?.into(),
            Parameters::Adapter {} => Adapter::read(file)?.into(),
            Parameters::Euclidean {} => {
                let projection = read_projection(file)?;
                // The metric takes the square of the directions' count, which the file's length must bound.
                let (inputs, rank) = projection.basis().shape();
                same_dimensions(rank.min(inputs), rank)?;
                LearnedMetric::euclidean_after(projection)?.into()
            }
            Parameters::LmnnFlat {} => {
                learned(Metric::Flat(Mahalanobis::new(read_matrix(file, TRANSFORM)?.as_ref())?))?
            }
            Parameters::LmnnElliptic { radius } => {
                learned(Metric::Curved(curved(TRANSFORM, radius, Curvature::Elliptic)?))?
            }
            Parameters::LmnnHyperbolic { radius } => {
                learned(Metric::Curved(curved(TRANSFORM, radius, Curvature::Hyperbolic)?))?
            }
            Parameters::LmnnMixture { elliptic_radius, hyperbolic_radius, alpha } => {
                let elliptic = curved(ELLIPTIC, elliptic_radius, Curvature::Elliptic)?;
                let hyperbolic = curved(HYPERBOLIC, hyperbolic_radius, Curvature::Hyperbolic)?;
                learned(Metric::Mixture(Mixture::new(elliptic, hyperbolic, alpha)?))?
            }
        };
        let saved = Self { scorer, dimensions, feature_names, calibration, origin };
        saved.check()?;
        Ok(saved)
    }

    fn check(&self) -> Result<()> {
        if self.dimensions == 0 {
            return Err(mv_linalg::Error::NoDimensions.into());
        }
        same_dimensions(self.scorer.dimensions().unwrap_or(self.dimensions), self.dimensions)?;
        match self.feature_names.as_ref().map(Vec::len) {
            Some(found) if found != self.dimensions => Err(Error::FeatureNames { found, dimensions: self.dimensions }),
            _ => Ok(()),
        }
    }

    fn inner(&self) -> &AnyScorer {
        &self.scorer
    }

    fn checked<'a>(&self, embeddings: &'a Embeddings) -> Result<&'a Embeddings> {
        same_dimensions(self.dimensions, embeddings.dimensions()).map(|()| embeddings)
    }
}

delegate_scorer!(SavedScorer, checked);

fn parameters(scorer: &AnyScorer) -> Parameters {
    match scorer {
        AnyScorer::Cosine(scorer) => Parameters::Cosine { preprocessing: scorer.preprocessing.steps() },
        AnyScorer::JointBayesian(scorer) => Parameters::JointBayesian { preprocessing: scorer.steps() },
        AnyScorer::Adapter(_) => Parameters::Adapter {},
        AnyScorer::Learned(scorer) if scorer.is_euclidean => Parameters::Euclidean {},
        AnyScorer::Learned(scorer) => match scorer.metric() {
            Metric::Flat(_) => Parameters::LmnnFlat {},
            Metric::Curved(metric) => match metric.curvature() {
                Curvature::Elliptic => Parameters::LmnnElliptic { radius: metric.radius() },
                Curvature::Hyperbolic => Parameters::LmnnHyperbolic { radius: metric.radius() },
            },
            Metric::Mixture(metric) => Parameters::LmnnMixture {
                elliptic_radius: metric.elliptic().radius(),
                hyperbolic_radius: metric.hyperbolic().radius(),
                alpha: metric.alpha(),
            },
        },
    }
}

fn write_learned(file: &mut ModelFile, scorer: &LearnedMetric) -> Result<()> {
    write_projection(file, scorer.preprocessing())?;
    match scorer.metric() {
        _ if scorer.is_euclidean => Ok(()),
        Metric::Flat(metric) => write_matrix(file, TRANSFORM, metric.transform()),
        Metric::Curved(metric) => write_matrix(file, TRANSFORM, metric.transform()),
        Metric::Mixture(metric) => {
            write_matrix(file, ELLIPTIC, metric.elliptic().transform())?;
            write_matrix(file, HYPERBOLIC, metric.hyperbolic().transform())
        }
    }
}

pub(crate) fn write_projection(file: &mut ModelFile, projection: &Projection) -> Result<()> {
    file.insert_f64(MEAN, &[projection.mean().len()], projection.mean())?;
    write_matrix(file, DIRECTIONS, projection.basis().transpose())
}

pub(crate) fn read_projection(file: &ModelFile) -> Result<Projection> {
    let basis = read_matrix(file, DIRECTIONS)?.transpose().to_owned();
    Ok(Projection::new(file.f64(MEAN, &[basis.nrows()])?, basis)?)
}

pub(crate) fn write_matrix(file: &mut ModelFile, name: &str, matrix: MatRef<'_, f64>) -> Result<()> {
    let values: Vec<f64> = matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
    Ok(file.insert_f64(name, &[matrix.nrows(), matrix.ncols()], &values)?)
}

pub(crate) fn read_matrix(file: &ModelFile, name: &str) -> Result<Mat<f64>> {
    // An empty tensor, or one with other than two axes, then fails the check of its shape.
    let size = |axis: usize| file.shape(name).map(|shape| shape.get(axis).map_or(1, |&size| size.max(1)));
    let (rows, columns) = (size(0)?, size(1)?);
    Ok(MatRef::from_row_major_slice(&file.f64(name, &[rows, columns])?, rows, columns).to_owned())
}
