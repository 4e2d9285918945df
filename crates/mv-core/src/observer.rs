//! How long jobs report progress and learn that they should stop.

/// Receives a long job's progress, and may cancel it. Libraries never print; they call this.
pub trait Observer: Sync {
    /// Called, possibly from several threads, whenever the job has something to report.
    fn on_event(&self, event: Event<'_>) {
        let _ = event;
    }

    /// Polled between steps. Once it is true, the job ends with a cancellation error.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// One report from a running job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A task began.
    Started {
        /// What is being done, in words for the user.
        task: &'a str,
        /// The most steps it will take.
        total: u64,
    },
    /// The current task made progress.
    Advanced {
        /// Steps completed since the task began, not since the last event.
        done: u64,
    },
    /// A fact worth showing, such as an epoch's loss.
    Note(&'a str),
    /// Something that may make the result less trustworthy.
    Warning(&'a str),
    /// The current task ended, possibly short of its total.
    Finished,
}

/// Ignores every event and never cancels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {}
