//! Open-set identification: how many enrolled queries a gallery finds, against how many strangers it names.

use std::collections::HashSet;
use std::path::Path;

use mv_core::Observer;
use mv_gallery::storage::Location;
use mv_report::{IdentificationDetails, IdentificationRates, OperatingPoint, TestedQuery, Truth};

use crate::data::{Labelled, VectorReader};
use crate::gallery::{BadImages, Searched};
use crate::reporting::{Pictures, ReportWriter};
use crate::{Data, Gallery, GalleryOptions, ModelChoice, Question, Report, Result, Warning};

/// The shares of false matches that are shown beside the one that was asked for.
const OTHER_SHARES: [f64; 5] = [0.001, 0.01, 0.05, 0.1, 0.2];

/// Tests a gallery on labelled queries. Those whose class it does not have are the strangers.
#[derive(Clone, Debug)]
pub struct Identification {
    /// The share of strangers who may be given a name; 0.01 by default.
    pub false_matches: f64,
    /// What a score must exceed, in place of the gallery's own threshold for that share.
    pub threshold: Option<f64>,
    /// What embeds images. By default it is the model that the gallery remembers.
    pub model: ModelChoice,
    /// A report to write.
    pub report: Option<Report>,
    /// The images that the queries' ids name. Only with them does the report hold photos.
    pub images: Option<Data>,
}

impl Default for Identification {
    fn default() -> Self {
        let Question { false_matches, threshold, .. } = Question::default();
        Self { false_matches, threshold, model: ModelChoice::default(), report: None, images: None }
    }
}

impl Identification {
    /// Tests the gallery on the queries in `data`. Those that are in the gallery themselves are left out.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing or empty, or if the queries cannot be read, lack labels or do not fit it.
    pub fn run(
        &self,
        gallery: impl AsRef<Path>,
        data: impl Into<Data>,
        observer: &dyn Observer,
    ) -> Result<IdentificationRates> {
        let path = gallery.as_ref();
        let data = data.into();
        let inputs =
            self.images.iter().chain([&data]).flat_map(Data::files).chain([path]).chain(self.model.source.as_deref());
        let mut report_writer = ReportWriter::claim(self.report.as_ref(), None, inputs)?;
        Gallery::wait_for(path, observer)?;
        let gallery =
            Gallery::open_with(path, GalleryOptions { scorer: None, model: self.model.clone() })?.for_one_search();
        VectorReader::for_data(&self.model, [&data])?;

        let question =
            Question { false_matches: self.false_matches, threshold: self.threshold, k: 1, all_faces: false };
        let searched =
            gallery.search(std::slice::from_ref(&data), &question, Labelled::Always, BadImages::Refused, observer)?;
        let tested = tested_queries(&searched, &data, observer)?;
        let rates = self.rates(&gallery, &searched, &tested, observer);

        report_writer.add_page(|command| {
            let queries = &searched.rows[0];
            let pictures = Pictures::if_given(queries, self.images.as_ref(), observer)?.map(Pictures::into_pngs);
            let subject = format!("{} in {}", data.short_name(), Data::from(Location::new(path).name()).short_name());
            Ok(rates.page(&IdentificationDetails {
                subject: &subject,
                queries,
                pictures: pictures.as_deref(),
                tested: &tested,
                command,
            })?)
        })?;
        report_writer.write(observer)?;
        Ok(rates)
    }

    fn rates(
        &self,
        gallery: &Gallery,
        searched: &Searched,
        tested: &[TestedQuery],
        observer: &dyn Observer,
    ) -> IdentificationRates {
        let thresholds = gallery.thresholds(&searched.rule, &searched.store);
        let decision = thresholds.decide(self.false_matches, self.threshold);
        if let Some(warning) = decision.warning {
            observer.warn(warning);
        }
        let point_if_promised = |asked: f64| {
            let decision = thresholds.decide(asked, None);
            (decision.promised == asked).then(|| OperatingPoint::of(tested, Some(asked), decision.threshold))
        };
        let strangers = tested.iter().filter(|query| query.truth == Truth::Stranger).count();
        IdentificationRates {
            enrolled: tested.len() - strangers,
            strangers,
            rank_1: OperatingPoint::of(tested, None, Some(f64::NEG_INFINITY)).found,
            point: OperatingPoint::of(
                tested,
                self.threshold.is_none().then_some(self.false_matches),
                decision.threshold,
            ),
            promised_false_matches: decision.promised,
            curve: OTHER_SHARES.into_iter().filter_map(point_if_promised).collect(),
        }
    }
}

/// The queries that have candidates, and that are not in the gallery themselves.
fn tested_queries(searched: &Searched, data: &Data, observer: &dyn Observer) -> Result<Vec<TestedQuery>> {
    let labels = searched.rows[0].require_labels()?;
    let holders = searched.store.holders_of_copies(&searched.rows[0])?;
    if let count @ 1.. = holders.iter().flatten().count() {
        observer.warn(Warning::EnrolledQueries { count, queries: data.to_string() });
    }
    let enrolled = HashSet::<_>::from_iter(searched.store.classes()?.into_iter().map(|(name, _)| name));
    let test = |row: usize| {
        let best = searched.queries[row].candidates.first()?;
        let truth = match labels.name_of(row) {
            label if label == best.label => Truth::Own,
            label if enrolled.contains(label) => Truth::Other,
            _ => Truth::Stranger,
        };
        Some(TestedQuery { row, best: best.label.clone(), score: best.score, truth })
    };
    Ok((0..labels.len()).filter(|&row| holders[row].is_none()).filter_map(test).collect())
}
