//! How well each row's nearest others share its class.

use mv_core::Observer;
use mv_metric::{AnyScorer, Cosine};
use mv_report::{RetrievalDetails, Retrieved};

use crate::data::Labelled;
use crate::error::About;
use crate::reporting::{Pictures, Publication};
use crate::warning::warn_outside_domain;
use crate::{Data, Report, Result, ScorerSource};

const RECALL_RANKS: [usize; 5] = [1, 2, 4, 8, 10];

/// Recall@K, R-precision and MAP@R, with each row as a query among all the others.
#[derive(Clone, Debug, Default)]
pub struct Retrieval {
    /// What is tested; cosine by default.
    pub scorer: Option<ScorerSource>,
    /// Fixes the resampling behind the report's intervals.
    pub seed: u64,
    /// A report to write.
    pub report: Option<Report>,
    /// The images that the ids name. Only with them does the report hold photos.
    pub images: Option<Data>,
}

impl Retrieval {
    /// Searches among the labelled vectors in `data`.
    pub fn run(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Retrieved> {
        let data = data.into();
        let inputs = self.images.iter().chain([&data]).flat_map(Data::files);
        let inputs = inputs.chain(self.scorer.as_ref().and_then(ScorerSource::path));
        let mut publication = Publication::claim(self.report.as_ref(), None, inputs)?;
        let (scorer, rows): (AnyScorer, _) = match self.scorer.as_ref().map(ScorerSource::open).transpose()? {
            Some((saved, mut features)) => (saved.scorer, features.read(&data, Labelled::Always, observer)?),
            None => (Cosine::default().into(), data.vectors(Labelled::Always, observer)?.into_parts().0),
        };
        let pictures = self.images.as_ref().map(|images| Pictures::named_by(&rows, images, observer)).transpose()?;
        let result = mv_eval::retrieval(&scorer, &rows, &RECALL_RANKS, observer).about(&data)?;
        warn_outside_domain(result.outside_domain, "rows", observer);

        let result = Retrieved { scorer: self.scorer.as_ref().map_or("cosine".into(), ToString::to_string), result };
        publication.add_page(|command| {
            let (pictures, seed) = (pictures.map(Pictures::into_pngs), self.seed);
            let (name, estimates) = (&data.to_string(), &result.result.estimates(rows.require_labels()?, seed));
            let (data, scorer, pictures) = (&rows, &scorer, pictures.as_deref());
            Ok(result.page(&RetrievalDetails { name, data, scorer, estimates, pictures, seed, command })?)
        })?;
        publication.write(observer)?;
        Ok(result)
    }
}
