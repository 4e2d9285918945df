//! A gallery of vectors: its storage, its index and its rule for "unknown", kept in step.

mod add;
mod change;
mod copy;
mod edit;
mod names;
mod read;
mod renew;
mod search;
mod selection;
mod settings;
mod view;
mod wait;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mv_core::{Observer, Pipeline};
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, SavedScorer};

pub use self::add::{Added, Batch, Outcome};
pub use self::read::Counts;
pub use self::search::Candidate;
pub use self::selection::{Held, Holder, Selection};
pub use self::settings::Scoring;
use self::settings::Settings;
use self::view::View;
use crate::storage::{Location, Snapshot, State, Storage};
use crate::{Error, Result};

/// Fits a scorer as a saved one was fitted, but to other labelled rows. It reads [`SavedScorer::fitting`].
pub type Refit = fn(&SavedScorer, &Embeddings, &dyn Observer) -> Result<AnyScorer>;

/// Labelled vectors, the scorer for them, and the [rule](crate::Rule) that tells a stranger from them.
///
/// It stays open, and any number of threads may share it. Each change is one transaction, and each search sees the
/// gallery between two, whichever process made them.
///
/// ```
/// use mv_gallery::{Scoring, Selection, Store};
/// use mv_metric::{Embeddings, Labels, Silent};
///
/// let folder = tempfile::tempdir()?;
/// let store = Store::create(folder.path().join("people.gallery"), Scoring::chosen(2, None, None))?;
/// let known = Embeddings::new(vec![1.0, 0.0, 0.0, 1.0], 2)?.with_labels(Labels::from_names(["ann", "bob"]))?;
/// store.add(&[(&known, &[])], &Silent)?;
///
/// let bob = Selection { classes: vec!["bob".into()], ..Selection::default() };
/// store.rename(&bob, "robert", &Silent)?;
/// let (_rule, found) = store.search(&Embeddings::new(vec![0.1, 0.9], 2)?, 1, &Silent)?;
/// assert_eq!(found[0][0].label, "robert");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    database: Mutex<Database>,
    /// The scorer that the gallery was opened or created with, and whatever it has been told of that since.
    scoring: Mutex<Scoring>,
    refit: Option<Refit>,
    /// Held by the one thread that is renewing the rule.
    renewing: Mutex<()>,
}

/// The storage, and what has been read from it.
#[derive(Debug)]
struct Database {
    storage: Box<dyn Storage>,
    cache: Cache,
}

/// What was last read from the storage. Each part knows its revision, and is replaced whole when that is out of date.
#[derive(Debug, Default)]
struct Cache {
    settings: Option<Arc<Settings>>,
    view: Option<Arc<View>>,
}

impl Store {
    /// Whether a gallery is at `path`, or is being made there. The address of a database always counts as one.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        Location::new(path).holds_gallery()
    }

    /// Opens a gallery's file, or its [address](Location). Its templates are read by the first search.
    ///
    /// # Errors
    /// If there is no gallery at `path`, or if it is damaged or of a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_in(Location::new(path).open()?)
    }

    /// A gallery in a file or at an [address](Location), which comes to be with its first change. If one is there by then, it must have the same
    /// scorer.
    ///
    /// # Errors
    /// If the file cannot be made or opened.
    pub fn create(path: impl AsRef<Path>, scoring: impl Into<Scoring>) -> Result<Self> {
        Ok(Self::create_in(Location::new(path).create()?, scoring))
    }

    /// Opens the gallery that any storage holds.
    ///
    /// # Errors
    /// If the storage holds no gallery yet, or cannot be read.
    pub fn open_in(mut storage: Box<dyn Storage>) -> Result<Self> {
        let path = storage.path().to_owned();
        let settings = {
            let snapshot = storage.read()?;
            let state = snapshot.state()?.ok_or_else(|| Error::Missing { path: path.clone() })?;
            Settings::read(&*snapshot, &state, &mut None, &path)?
        };
        let store = Self::create_in(storage, settings.scoring.clone());
        lock(&store.database).cache.settings = Some(settings);
        Ok(store)
    }

    /// A gallery in any storage, which comes to be with its first change. If one is there by then, it must have the
    /// same scorer.
    pub fn create_in(storage: Box<dyn Storage>, scoring: impl Into<Scoring>) -> Self {
        Self {
            path: storage.path().to_owned(),
            database: Mutex::new(Database { storage, cache: Cache::default() }),
            scoring: Mutex::new(scoring.into()),
            refit: None,
            renewing: Mutex::new(()),
        }
    }

    /// Lets the gallery fit a given scorer again. Without that, classes which the scorer has learned from set no
    /// threshold.
    #[must_use]
    pub fn with_refit(self, refit: Refit) -> Self {
        Self { refit: Some(refit), ..self }
    }

    /// The scorer that the gallery was made with, which also knows the model that its vectors are from.
    pub fn scoring(&self) -> Scoring {
        lock(&self.scoring).clone()
    }

    /// Tells the gallery which model its vectors are from, or what that was trained on. It keeps whatever it did not
    /// know, and saves that with its next change.
    pub fn adopt_pipeline(&self, pipeline: &Pipeline) {
        lock(&self.scoring).adopt_pipeline(pipeline);
    }

    /// Tells the gallery where its model and its face detector are now, if `pipeline` is of those very files. It saves
    /// that with its next change.
    pub fn relocate(&self, pipeline: &Pipeline) {
        lock(&self.scoring).relocate(pipeline);
    }

    /// Shows the gallery its scorer again, from a file that may record what that was fitted on.
    ///
    /// It keeps whatever it did not know, and saves that with its next change. A gallery that chooses for itself takes
    /// plain cosine, and keeps to it from its next change on.
    ///
    /// # Errors
    /// If the gallery has another scorer.
    pub fn adopt_scorer(&self, scorer: &SavedScorer) -> Result<()> {
        let mut scoring = lock(&self.scoring);
        if !scoring.has_scorer(scorer) {
            return Err(Error::OtherScorer { path: self.path.clone() });
        }
        scoring.adopt_history(scorer);
        scoring.stop_choosing();
        Ok(())
    }

    /// Whether its file was deleted or replaced since it was opened, so that it should be opened again.
    pub fn is_replaced(&self) -> bool {
        lock(&self.database).storage.is_replaced()
    }

    /// Runs `work` on the gallery as it is now. It must not use rayon, unless it is [on its own
    /// threads](on_own_threads).
    fn read<T>(&self, work: impl FnOnce(&dyn Snapshot, State) -> Result<T>) -> Result<T> {
        self.read_with_cache(|snapshot, state, _| work(snapshot, state))
    }

    /// Runs `work` on the gallery as it is now, and lends it the cache. The database stays locked until it returns.
    fn read_with_cache<T>(&self, work: impl FnOnce(&dyn Snapshot, State, &mut Cache) -> Result<T>) -> Result<T> {
        let mut database = lock(&self.database);
        let Database { storage, cache } = &mut *database;
        let snapshot = storage.read()?;
        let state = snapshot.state()?.ok_or_else(|| Error::Missing { path: self.path.clone() })?;
        work(&*snapshot, state, cache)
    }

    /// The gallery's scorer and rule as they are now.
    fn current_settings(&self) -> Result<Arc<Settings>> {
        self.read_with_cache(|snapshot, state, cache| Settings::read(snapshot, &state, &mut cache.settings, &self.path))
    }

    fn dimensions(&self) -> usize {
        lock(&self.scoring).scorer().dimensions
    }

    fn check_dimensions(&self, rows: &Embeddings) -> Result<()> {
        let expected = self.dimensions();
        let found = rows.dimensions();
        if expected == found { Ok(()) } else { Err(mv_linalg::Error::DimensionMismatch { expected, found }.into()) }
    }
}

/// Locks a mutex even if it is poisoned.
///
/// A panic undoes its transaction, and the caches are replaced whole, so what a lock guards is sound after one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How much arithmetic some work may have.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Light,
    Heavy,
}

/// Runs `work`, which does arithmetic while it holds a lock, on threads of its own.
///
/// A thread of a shared pool takes up other jobs while it waits. If the caller uses the gallery from such jobs, one of
/// them would then wait for ever for the lock that its own thread holds.
fn on_own_threads<T: Send>(effort: Effort, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = if effort == Effort::Heavy { rayon::current_num_threads() } else { 1 };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| Error::Other(cause.into()))?;
    let outcome = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
