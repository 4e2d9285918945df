//! What every request shares: the gallery, the queues and the limits.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::SyncSender;

use axum::response::{IntoResponse, Response};
use multiverse::{Embedder, Gallery, Location, Observer, mv_gallery};
use tokio::sync::Semaphore;

use crate::access::Tokens;
use crate::batching::batching;
use crate::metrics::Metrics;
use crate::problem::Problem;
use crate::queue::Queue;
use crate::settings::MOST_HELD_BYTES;
use crate::{Error, Limits, Result, Settings};

/// So many questions run at once, which is enough to fill a batch.
const QUESTIONS_AT_ONCE: u32 = 16;

/// What every request shares. The gallery is open once for each lane, as several processes would have it, so that no
/// question waits for a change or a listing.
pub(crate) struct Service {
    pub asking: Lane,
    /// Changes run one at a time, as the gallery would make them anyway.
    pub changing: Lane,
    pub browsing: Lane,
    /// Checks of health need no token, and must not wait for anything else.
    pub checking: Lane,
    /// Whether a check has found the gallery there, after which it must not be missing again.
    pub has_seen_gallery: AtomicBool,
    /// `None` if only vectors are taken.
    pub embedder: Option<Arc<Embedder>>,
    pub photos: Option<PathBuf>,
    pub tokens: Tokens,
    pub limits: Limits,
    /// A permit for each byte of a body that may be in memory.
    pub body_budget: Arc<Semaphore>,
    pub metrics: Arc<Metrics>,
    /// Takes the lines of the log.
    pub log: SyncSender<String>,
}

/// One connection to the gallery, and the queue of the requests that use it.
pub(crate) struct Lane {
    pub gallery: Arc<Gallery>,
    pub queue: Queue,
}

impl Lane {
    /// Joins the lane's queue, and runs `work` on its gallery in its turn.
    pub async fn run<T: IntoResponse>(
        &self,
        work: impl FnOnce(&Gallery) -> Result<T, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        let gallery = Arc::clone(&self.gallery);
        self.queue.join()?.run(1, move || work(&gallery)).await
    }
}

impl Service {
    /// Opens the gallery and its model, or starts a gallery if there is none and the settings describe one.
    pub fn open(
        path: &Path,
        settings: Settings,
        tokens: Tokens,
        log: SyncSender<String>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let Settings { gallery: options, vectors, photos, limits, .. } = settings;
        if let Some(path) = photos.clone().filter(|folder| !folder.is_dir()) {
            return Err(Error::NoPhotos { path });
        }
        Gallery::wait_for(path, observer)?;
        let first = Gallery::open_or_create(path, options.clone())?;
        let mut embedder = None;
        if !vectors {
            first.create_empty(observer)?;
            embedder = first.embedder(observer)?;
        }
        let is_there = is_there(&first)?;
        if !is_there && !vectors && options.scorer.is_none() {
            return Err(Error::NoGallery { path: Location::new(path).name().into() });
        }

        let metrics = Arc::new(Metrics::new());
        let embedder = embedder.map(|embedder| batching(embedder, Arc::clone(&metrics)).map(Arc::new));
        let embedder = embedder.transpose().map_err(Error::Threads)?;
        let lane = |width| -> Result<Lane> {
            let mut gallery = Gallery::open_or_create(path, options.clone())?;
            if let Some(embedder) = &embedder {
                gallery = gallery.with_embedder(Arc::clone(embedder));
            }
            Ok(Lane { gallery: gallery.into(), queue: Queue::new(width, limits) })
        };
        Ok(Self {
            asking: lane(QUESTIONS_AT_ONCE)?,
            changing: lane(1)?,
            browsing: lane(2)?,
            checking: lane(1)?,
            has_seen_gallery: is_there.into(),
            embedder,
            photos,
            tokens,
            limits,
            body_budget: Semaphore::new(MOST_HELD_BYTES).into(),
            metrics,
            log,
        })
    }
}

/// Whether the gallery has been made, which shows too that it can be read.
pub(crate) fn is_there(gallery: &Gallery) -> multiverse::Result<bool> {
    or_if_missing(gallery.counts().map(|_| true), false)
}

/// The outcome, or `otherwise` for a gallery of vectors that awaits its first enrolment.
pub(crate) fn or_if_missing<T>(outcome: multiverse::Result<T>, otherwise: T) -> multiverse::Result<T> {
    match outcome {
        Err(multiverse::Error::Gallery(mv_gallery::Error::Missing { .. })) => Ok(otherwise),
        outcome => outcome,
    }
}
