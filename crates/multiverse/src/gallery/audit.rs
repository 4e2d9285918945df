//! Finding the faults of a labelled set.

use std::path::Path;

use mv_core::Observer;
use mv_gallery::{Duplicate, Findings, Selection, Store, Suspect, Twins, audit};
use mv_linalg::Embeddings;
use mv_metric::{SavedScorer, Scorer};
use mv_report::{Audited, NearDuplicate, SuspectLabel, TwinClasses};

use super::open::Gallery;
use crate::data::{Labelled, VectorReader};
use crate::error::About;
use crate::reporting::{Pictures, ReportWriter};
use crate::scoring::ScorerAndRows;
use crate::{Data, Error, ModelChoice, Report, Result, ScorerSource};

/// Finds labels that are likely wrong, near duplicates, and one class under two names.
///
/// ```no_run
/// use multiverse::{Audit, Silent};
///
/// for suspect in Audit::default().run("embeddings.npz", &Silent)?.suspects {
///     println!("{} is labelled {}, but looks like {}", suspect.id, suspect.label, suspect.suggested);
/// }
/// # Ok::<(), multiverse::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// What scores the samples. By default it is cosine, or the scorer of a verifier which is named as the model.
    pub scorer: Option<ScorerSource>,
    /// A report to write. It shows the photos, if the data are images.
    pub report: Option<Report>,
    /// For vectors, the images that their ids name, for the report to show.
    pub images: Option<Data>,
    /// What embeds images, if the data are those.
    pub model: ModelChoice,
}

impl Audit {
    /// Audits labelled images or vectors, or a gallery.
    ///
    /// # Errors
    ///
    /// It fails if the data or the scorer cannot be read, if the data have no labels, or if the report cannot be
    /// written.
    pub fn run(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Audited> {
        let data = data.into();
        if let Some(path) = data.path().filter(|path| Store::is_at(path)) {
            return self.run_on_gallery(path, observer);
        }
        let source = self.scorer.clone().or_else(|| self.model.scorer()).unwrap_or(ScorerSource::Cosine);
        let inputs = data.files().chain(source.path()).chain(self.model.source.as_deref());
        let mut report_writer = ReportWriter::claim(self.report.as_ref(), None, inputs)?;
        let reader = VectorReader::for_data(&self.model, [&data])?;
        let ScorerAndRows { scorer, rows, .. } = source.open_for(&data, Labelled::Always, &reader, observer)?;
        let rows = data.labelled_rows(rows, Some(scorer.scorer.kind()), observer)?;

        let findings = audit(&scorer.scorer, &rows, observer).about(&data)?;
        let audited = with_names(findings, &rows, &scorer)?;
        report_writer.add_page(|command| {
            let images = self.images.as_ref().or(data.holds_images().then_some(&data));
            let pictures = Pictures::if_given(&rows, images, observer)?.map(Pictures::into_pngs);
            Ok(audited.page(&data.short_name(), &rows, pictures.as_deref(), command))
        })?;
        report_writer.write(observer)?;
        Ok(audited)
    }

    fn run_on_gallery(&self, path: &Path, observer: &dyn Observer) -> Result<Audited> {
        Store::wait_for(path, observer)?;
        let store = Store::open(path)?;
        // A report may not replace the gallery, even by force.
        ReportWriter::claim(self.report.as_ref(), None, [path])?;
        self.run_on_store(&store, observer)
    }

    /// Audits the samples of a gallery, by its own scorer unless another is given.
    fn run_on_store(&self, store: &Store, observer: &dyn Observer) -> Result<Audited> {
        let scorer = self.scorer.clone().or_else(|| Some(store.scoring().scorer().clone().into()));
        Self { scorer, ..self.clone() }.run(store.samples(&Selection::default())?, observer)
    }
}

impl Gallery {
    /// Finds labels that are likely wrong, near duplicates, and one class under two names, as [`Audit`] does.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing or empty, or cannot be read.
    pub fn audit(&self, observer: &dyn Observer) -> Result<Audited> {
        let store = self.store()?;
        if store.counts()?.rows == 0 {
            return Err(Error::EmptyGallery { path: self.path.clone() });
        }
        Audit::default().run_on_store(&store, observer)
    }
}

/// Puts ids and class names to the findings, which have the numbers of rows and classes.
fn with_names(findings: Findings, rows: &Embeddings, scorer: &SavedScorer) -> Result<Audited> {
    let Findings { suspects, suspects_by_chance, duplicates, twins, .. } = findings;
    let labels = rows.require_labels()?;
    let ids = rows.ids().unwrap_or_default();
    let rows_by_class = labels.rows_by_class();
    let label_of = |row: usize| labels.name_of(row).to_owned();
    let mut audited =
        Audited { suspects: Vec::new(), suspects_by_chance, duplicates: Vec::new(), twin_classes: Vec::new() };

    for Suspect { row, suggested, score, own_score } in suspects {
        let example = rows_by_class[suggested][0];
        audited.suspects.push(SuspectLabel {
            id: ids[row].clone(),
            label: label_of(row),
            suggested: label_of(example),
            score,
            own_score,
            rows: [row, example],
        });
    }

    let (prepared, _) = scorer.prepare_for_search(rows)?;
    let pairs = Vec::from_iter(duplicates.iter().map(|duplicate| duplicate.rows.into()));
    let scores = scorer.score_pairs(&prepared, &prepared, &pairs)?;
    for (Duplicate { rows, .. }, score) in duplicates.into_iter().zip(scores) {
        audited.duplicates.push(NearDuplicate {
            ids: rows.map(|row| ids[row].clone()),
            labels: rows.map(label_of),
            score,
            rows,
        });
    }

    for Twins { classes, score } in twins {
        let rows = classes.map(|class| rows_by_class[class][0]);
        audited.twin_classes.push(TwinClasses { labels: rows.map(label_of), score, rows });
    }
    Ok(audited)
}
