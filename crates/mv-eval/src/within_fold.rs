//! The observer of a fit that a protocol repeats.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use mv_core::{Event, Observer};

/// Keeps a fit's progress from replacing that of the folds, and its warnings from coming once for each.
pub(crate) struct WithinFold<'a> {
    outer: &'a dyn Observer,
    warned: Mutex<HashSet<String>>,
}

impl<'a> WithinFold<'a> {
    pub fn new(outer: &'a dyn Observer) -> Self {
        Self { outer, warned: Mutex::default() }
    }
}

impl Observer for WithinFold<'_> {
    fn on_event(&self, event: Event<'_>) {
        if let Event::Warning(text) = event
            && self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(text.to_string())
        {
            self.outer.on_event(event);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.outer.is_cancelled()
    }
}
