//! Naming each query, or saying that it is unknown.

use std::fmt;
use std::path::Path;

use mv_core::Observer;
use mv_gallery::{Candidate, Store, Strangers, Threshold};
use mv_linalg::Embeddings;
use mv_report::text::{figure, table};
use serde::Serialize;

use super::intake::Intake;
use super::pair_threshold;
use crate::data::{Features, Labelled, Screen};
use crate::error::About;
use crate::{Conflict, Data, Error, Result, Warning};

/// Names each query by the classes of a gallery, or says that it is unknown.
#[derive(Clone, Debug)]
pub struct Identify {
    /// The share of strangers who may be given a name; 0.01 by default.
    pub false_matches: f64,
    /// The candidates to list for each query; 3 by default.
    pub k: usize,
    /// Answer for every face of a photo, and not for one.
    pub all_faces: bool,
}

/// What [`Identify`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Identified {
    /// What a score must exceed. Without one, nobody is named.
    pub threshold: Option<f64>,
    /// The share of strangers who are expected to be named, at most: as was asked, unless the gallery is too small for that.
    pub promised_false_matches: f64,
    /// In their order.
    pub queries: Vec<Identity>,
}

/// The answer for one query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// Its id. Several faces of one photo are `ID#1`, `ID#2` and so on, from the left.
    pub query: String,
    /// `None` if it is unknown.
    pub label: Option<String>,
    /// That of the best candidate. A query of zeros has none.
    pub score: Option<f64>,
    /// The best first, whether or not it passes the threshold.
    pub candidates: Vec<Candidate>,
    /// The left, top, width and height of its face, if one was found.
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[u32; 4]>,
}

/// Queries with their candidates, before any is named.
pub(crate) struct Searched {
    pub store: Store,
    pub rows: Vec<Embeddings>,
    pub queries: Vec<Identity>,
    strangers: Strangers,
    pair_threshold: Option<f64>,
}

impl Default for Identify {
    fn default() -> Self {
        Self { false_matches: 0.01, k: 3, all_faces: false }
    }
}

impl Identify {
    /// Answers for images or vectors, which need no labels.
    pub fn run(&self, gallery: impl AsRef<Path>, data: impl Into<Data>, observer: &dyn Observer) -> Result<Identified> {
        self.run_on_all(gallery, &[data.into()], observer)
    }

    /// Answers for several sets, one after another.
    pub fn run_on_all(&self, gallery: impl AsRef<Path>, all: &[Data], observer: &dyn Observer) -> Result<Identified> {
        let searched = search(self, gallery.as_ref(), all, Labelled::Maybe, observer)?;
        let (threshold, promised_false_matches) = searched.threshold(self.false_matches, observer);
        let mut queries = searched.queries;
        queries.iter_mut().for_each(|query| query.label = query.name_at(threshold).map(String::from));
        Ok(Identified { threshold, promised_false_matches, queries })
    }
}

impl fmt::Display for Identified {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Query", "Answer", "Candidates", "Left, top, width, height"];
        let columns = 3 + usize::from(self.queries.iter().any(|query| query.bounds.is_some()));
        formatter
            .write_str(&table(&header[..columns], self.queries.iter().map(|query| query.cells()[..columns].into())))?;
        self.threshold.map_or(Ok(()), |least| write!(formatter, "\nA name needs a score above {}.", figure(least)))
    }
}

impl Identity {
    fn cells(&self) -> [String; 4] {
        let candidates = Vec::from_iter(self.candidates.iter().map(|it| format!("{} {}", it.label, figure(it.score))));
        let bounds = self.bounds.map(|bounds| bounds.map(|length| length.to_string()).join(", "));
        let answer = self.label.clone().unwrap_or("(unknown)".into());
        [self.query.clone(), answer, candidates.join(", "), bounds.unwrap_or_default()]
    }

    pub(crate) fn name_at(&self, threshold: Option<f64>) -> Option<&str> {
        self.candidates
            .first()
            .filter(|best| threshold.is_some_and(|least| best.score > least))
            .map(|best| &*best.label)
    }
}

pub(crate) fn search(
    options: &Identify,
    path: &Path,
    all: &[Data],
    labelled: Labelled,
    observer: &dyn Observer,
) -> Result<Searched> {
    if !Strangers::is_share(options.false_matches) {
        return Err(Conflict::OutOfRange("a share between 0 and 1, such as 0.01").of("false_matches"));
    }
    let (store, first) = (Store::open(path)?, all.first().ok_or(mv_linalg::Error::NoRows)?);
    let mut intake = Intake::new(Some(Features::of_scorer(path.display(), store.scorer())), options.all_faces);
    let (mut sets, mut queries, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for data in all {
        let (rows, images) = if Intake::has_images(data) {
            let listed = if labelled == Labelled::Always {
                data.with_every_label().labelled_images(observer)?.0
            } else {
                data.images()?
            };
            intake.images(data, &listed, observer).map(|(rows, images)| (rows, Some(images)))?
        } else {
            (intake.vectors(data, labelled, observer)?, None)
        };
        let screen =
            Screen::of(&rows, data, &data.reading, observer).not_blank(&rows, Some(store.scorer().scorer.kind()));
        for (row, id) in rows.ids().into_iter().flatten().enumerate() {
            let bounds = images.as_ref().and_then(|images| images.region(row)).map(|face| face.bounds);
            queries.push((
                Identity { query: id.clone(), label: None, score: None, candidates: Vec::new(), bounds },
                screen.keeps(row),
            ));
        }
        values.extend_from_slice(rows.values());
        sets.push(rows);
    }
    // One search, so that all are answered by the gallery as it was at one time.
    let (strangers, found) =
        store.search(&Embeddings::new(values, store.scorer().dimensions)?, options.k, observer).about(first)?;
    if found.iter().any(Vec::is_empty) {
        return Err(Error::EmptyGallery { path: path.into() });
    }
    let answered = queries.into_iter().zip(found).map(|((query, is_real), candidates)| match is_real {
        true => Identity { score: candidates.first().map(|best| best.score), candidates, ..query },
        false => query,
    });
    let pair_threshold = pair_threshold(store.scorer(), &first.reading.running.face_models);
    Ok(Searched { store, rows: sets, queries: answered.collect(), strangers, pair_threshold })
}

impl Searched {
    /// The threshold for a share between 0 and 1, and the share that it promises.
    pub fn threshold(&self, asked: f64, observer: &dyn Observer) -> (Option<f64>, f64) {
        let Some(Threshold { score, promised, classes_needed: needed, .. }) = self.strangers.threshold(asked) else {
            return (None, 0.0);
        };
        if promised <= asked {
            return (score, promised);
        }
        // A match should at least pass for the same as a pair.
        let score = score.into_iter().chain(self.pair_threshold).reduce(f64::max);
        observer.warn(match (score, self.strangers.most_alike.clone()) {
            (None, _) => Warning::NoThreshold,
            (_, None) => Warning::PairThreshold,
            (_, Some(alike)) => Warning::SmallGallery { asked, promised, needed, alike },
        });
        (score, if score.is_some() { promised } else { 0.0 })
    }
}
