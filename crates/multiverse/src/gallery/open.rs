//! A gallery that stays open, with its model and its templates.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use mv_core::Observer;
use mv_gallery::storage::Location;
use mv_gallery::{Scoring, Store};
use mv_linalg::Embeddings;
use mv_metric::{Cosine, SavedScorer, ScorerKind};

use super::paths::pipeline_from_gallery;
use crate::data::{Features, Rows, VectorReader};
use crate::embedding::with_trained_classes;
use crate::scoring::{OpenedScorer, fit_like};
use crate::{Conflict, Embedder, ModelChoice, Result, ScorerSource, Warning};

/// Known people or things in a file or [in PostgreSQL](Location), which [enrols](Self::enrol) samples,
/// [identifies](Self::identify) queries and [manages](Self::list) what it holds.
///
/// It reads its model and its templates once, and any number of threads may share it. It follows the changes that other
/// processes make. Each change is whole or not at all.
///
/// ```
/// use multiverse::{Embeddings, Gallery, GalleryOptions, Labels, Question, Silent};
///
/// let folder = tempfile::tempdir()?;
/// let gallery = Gallery::open_or_create(folder.path().join("people.gallery"), GalleryOptions::default())?;
/// let known = Embeddings::from_rows([[1.0, 0.0], [0.0, 1.0]])?.with_labels(Labels::from_names(["ann", "bob"]))?;
/// gallery.enrol(known, &Silent)?;
///
/// let found = gallery.identify(Embeddings::from_rows([[0.9, -0.1], [-1.0, -1.0]])?, &Question::default(), &Silent)?;
/// assert_eq!([found.queries[0].label.as_deref(), found.queries[1].label.as_deref()], [Some("ann"), None]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Gallery {
    location: Location,
    /// The name of its location, which has no password.
    pub(super) path: PathBuf,
    pub(super) vector_reader: VectorReader,
    /// The scorer that was asked for.
    scorer: Option<ScorerSource>,
    /// The fitted scorer that its options name, once a pair has needed it.
    named_scorer: OnceLock<Option<SavedScorer>>,
    /// `None` until the first enrolment makes the file.
    store: Mutex<Option<Arc<Store>>>,
    /// What it last said about its threshold, which it does not repeat.
    last_warning: Mutex<Option<Warning>>,
    /// Whether its templates stay in memory, which pays from the second search on.
    pub(super) keeps_templates: bool,
}

/// How a [`Gallery`] is opened, or made.
#[derive(Clone, Debug, Default)]
pub struct GalleryOptions {
    /// The scorer of a new gallery, which one that is there must have too. By default it is that of a verifier which is
    /// named as the model, and otherwise the gallery chooses for itself. Cosine ends that choosing, with the next
    /// change.
    pub scorer: Option<ScorerSource>,
    /// What embeds images. By default it is the model that the gallery remembers.
    pub model: ModelChoice,
}

impl Gallery {
    /// Opens a gallery that is there, with the model that it remembers.
    ///
    /// # Errors
    ///
    /// It fails if there is no such file, or if it cannot be read as a gallery.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, GalleryOptions::default())
    }

    /// Opens a gallery that is there, with these options.
    ///
    /// # Errors
    ///
    /// It fails if there is no such gallery, or if it has another scorer than the options name.
    pub fn open_with(path: impl AsRef<Path>, options: GalleryOptions) -> Result<Self> {
        let gallery = Self::open_or_create(path, options)?;
        gallery.store()?;
        Ok(gallery)
    }

    /// Opens a gallery. If there is none, its first enrolment makes it.
    pub fn open_or_create(path: impl AsRef<Path>, GalleryOptions { scorer, model }: GalleryOptions) -> Result<Self> {
        let location = Location::new(path);
        let gallery = Self {
            path: location.name().into(),
            location,
            vector_reader: VectorReader::new(model),
            scorer,
            named_scorer: OnceLock::new(),
            store: Mutex::new(None),
            last_warning: Mutex::new(None),
            keeps_templates: true,
        };
        gallery.store_if_any()?;
        Ok(gallery)
    }

    /// Returns once no other process keeps the gallery at `path` from being read. Opening it waits for some minutes
    /// too, but cannot say so, or be cancelled.
    pub fn wait_for(path: impl AsRef<Path>, observer: &dyn Observer) -> Result<()> {
        Ok(Store::wait_for(path, observer)?)
    }

    /// Embeds images with this embedder, which may have a model of your own, and may be shared with other galleries.
    #[must_use]
    pub fn with_embedder(self, embedder: impl Into<Arc<Embedder>>) -> Self {
        Self { vector_reader: self.vector_reader.with_embedder(embedder.into()), ..self }
    }

    /// What embeds its images, which is opened now if it is not yet. `None` if it knows no model.
    pub fn embedder(&self, observer: &dyn Observer) -> Result<Option<Arc<Embedder>>> {
        let features = self.store_if_any()?.map(|store| self.features_of(&store));
        self.vector_reader.embedder(features.as_ref(), observer)
    }

    /// Makes the gallery now, with no samples, so that it remembers its model. It does nothing if the gallery is there
    /// already, or if it has no model, since only the first vectors can then tell their length.
    ///
    /// # Errors
    ///
    /// It fails if the model or the scorer cannot be read, if they do not fit each other, or if the gallery cannot be
    /// made.
    pub fn create_empty(&self, observer: &dyn Observer) -> Result<()> {
        if self.store_if_any()?.is_some() {
            return Ok(());
        }
        let (scorer, mut features) = self.first_scorer()?;
        let Some(embedder) = self.vector_reader.embedder(features.as_ref(), observer)? else { return Ok(()) };
        let pipeline = pipeline_from_gallery(&with_trained_classes(embedder.pipeline(), None), &self.path);
        let mut rows = Embeddings::new(Vec::new(), embedder.model().dimensions())?.with_pipeline(pipeline);
        if let Some(features) = &mut features {
            rows = self.vector_reader.align(Rows::Given(rows), "the model", features, observer)?;
        }
        let store = self.create(scorer, &rows, features.and_then(Features::into_names), true)?;
        store.add(&[], observer)?;
        self.keep(store.into());
        Ok(())
    }

    /// Keeps no templates in memory, for a workflow that asks one question.
    pub(crate) fn for_one_search(self) -> Self {
        Self { keeps_templates: false, ..self }
    }

    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        self.store_if_any()?.ok_or_else(|| mv_gallery::Error::Missing { path: self.path.clone() }.into())
    }

    /// The store, if the gallery is there. The file is opened again if another has taken its place.
    pub(super) fn store_if_any(&self) -> Result<Option<Arc<Store>>> {
        let known = lock(&self.store).clone();
        if let Some(store) = known.filter(|store| !store.is_replaced()) {
            return Ok(Some(store));
        }
        let store = match self.location.open().and_then(Store::open_in) {
            Err(mv_gallery::Error::Missing { .. }) => None,
            store => Some(Arc::new(self.checked(store?.with_refit(fit_like))?)),
        };
        lock(&self.store).clone_from(&store);
        Ok(store)
    }

    /// Refuses another scorer than was asked for, and tells the store what earlier releases did not record.
    fn checked(&self, store: Store) -> Result<Store> {
        let scoring = store.scoring();
        if let Some(source) = &self.scorer {
            match source.open()? {
                OpenedScorer::Saved(scorer) => store.adopt_scorer(&scorer)?,
                OpenedScorer::Unfitted(recipe) if recipe.kind() == scoring.scorer().scorer.kind() => {
                    store.adopt_scorer(scoring.scorer())?
                }
                OpenedScorer::Unfitted(_) => {
                    return Err(mv_gallery::Error::OtherScorer { path: self.path.clone() }.into());
                }
            }
        }
        if let Some(pipeline) = &scoring.scorer().pipeline {
            store.adopt_pipeline(&with_trained_classes(pipeline, Some(&self.path)));
        }
        Ok(store)
    }

    pub(super) fn features_of(&self, store: &Store) -> Features {
        Features::of_scorer(self.path.display(), store.scoring().scorer())
    }

    /// The scorer that was asked for, or that of a verifier which is named as the model.
    fn scorer_source(&self) -> Option<ScorerSource> {
        self.scorer.clone().or_else(|| self.vector_reader.model().scorer())
    }

    /// The fitted scorer that the options name, if they name one. It is read once.
    pub(super) fn named_scorer(&self) -> Result<Option<&SavedScorer>> {
        if let Some(known) = self.named_scorer.get() {
            return Ok(known.as_ref());
        }
        let opened = self.scorer_source().map(|source| source.open()).transpose()?;
        Ok(self.named_scorer.get_or_init(|| opened?.saved().cloned()).as_ref())
    }

    /// The scorer of a gallery that is not there yet, and the features that it insists on.
    ///
    /// Without a scorer the gallery chooses its own. An unfitted one is always cosine.
    pub(super) fn first_scorer(&self) -> Result<(Option<OpenedScorer>, Option<Features>)> {
        let Some(source) = self.scorer_source() else { return Ok((None, None)) };
        let mut scorer = source.open()?;
        let features = scorer.saved().map(|saved| Features::of_scorer(source, saved));
        match &mut scorer {
            OpenedScorer::Saved(saved) => {
                saved.pipeline = saved.pipeline.as_ref().map(|pipeline| pipeline_from_gallery(pipeline, &self.path));
            }
            OpenedScorer::Unfitted(recipe) if recipe.kind() == ScorerKind::Cosine => {}
            // Standardising would be settled by the first samples, and keep their mean after they are removed.
            OpenedScorer::Unfitted(_) => {
                return Err(Conflict::OutOfRange("cosine, or the file of a fitted scorer").of("scorer"));
            }
        }
        Ok((Some(scorer), features))
    }

    /// Makes the store of a new gallery, with its [first scorer](Self::first_scorer).
    ///
    /// Its `first` rows have these feature `names`. `are_images` says that they were embedded just now.
    pub(super) fn create(
        &self,
        scorer: Option<OpenedScorer>,
        first: &Embeddings,
        names: Option<Vec<String>>,
        are_images: bool,
    ) -> Result<Store> {
        let seen = first.pipeline().cloned();
        let scoring = match scorer {
            None => Scoring::chosen(first.dimensions(), names, seen),
            Some(scorer) => {
                let mut scorer = match scorer {
                    OpenedScorer::Saved(scorer) => *scorer,
                    OpenedScorer::Unfitted(_) => SavedScorer::new(Cosine::default(), first.dimensions()),
                };
                // Images have just shown where their model lies, and a file of embeddings knows only its name.
                let fitted = scorer.pipeline.take();
                scorer.pipeline = if are_images { seen.or(fitted) } else { fitted.or(seen) };
                scorer.feature_names = names;
                scorer.into()
            }
        };
        Ok(Store::create_in(self.location.create()?, scoring).with_refit(fit_like))
    }

    /// Keeps a store whose first change has been made.
    pub(super) fn keep(&self, store: Arc<Store>) {
        lock(&self.store).get_or_insert(store);
    }

    pub(super) fn warn_once(&self, warning: Warning, observer: &dyn Observer) {
        if lock(&self.last_warning).replace(warning.clone()).as_ref() != Some(&warning) {
            observer.warn(warning);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
