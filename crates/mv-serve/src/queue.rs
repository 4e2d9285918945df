//! Taking turns at blocking work, so that a busy server says so at once and its memory has a bound.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Limits;
use crate::problem::{Code, Problem};

/// The requests of one kind that are running or waiting.
pub(crate) struct Queue {
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    /// The number of requests that may run at once.
    width: u32,
    limits: Limits,
}

/// A request's place in a [`Queue`].
pub(crate) struct Place {
    permit: OwnedSemaphorePermit,
    turns: Arc<Semaphore>,
    width: u32,
    timeout: Duration,
}

impl Queue {
    /// A queue of which `width` requests run at once.
    pub fn new(width: u32, limits: Limits) -> Self {
        let places = Semaphore::new(limits.queue).into();
        Self { places, turns: Semaphore::new(width as usize).into(), width, limits }
    }

    /// The number of requests that are running or waiting.
    pub fn length(&self) -> usize {
        self.limits.queue - self.places.available_permits()
    }

    /// Takes a place, unless the queue is full.
    pub fn join(&self) -> Result<Place, Problem> {
        let permit = Arc::clone(&self.places).try_acquire_owned().map_err(|_| busy())?;
        Ok(Place { permit, turns: Arc::clone(&self.turns), width: self.width, timeout: self.limits.timeout })
    }
}

impl Place {
    /// Runs `work` in its turn, in which it counts as `weight` requests.
    ///
    /// Work that has begun is finished even if its caller hangs up, and keeps its place until then.
    pub async fn run<T: IntoResponse>(
        self,
        weight: u32,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        let turn = self.turns.acquire_many_owned(weight.clamp(1, self.width));
        let turn = tokio::time::timeout(self.timeout, turn).await.map_err(|_| busy())?.map_err(Problem::internal)?;
        off_thread(move || {
            let _held = (self.permit, turn);
            work().map(IntoResponse::into_response)
        })
        .await
    }
}

/// Runs `work` on a thread that may block.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}

pub(crate) fn busy() -> Problem {
    Code::Busy.saying("the server has more requests than it can take; try again")
}
