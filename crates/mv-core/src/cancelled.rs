//! The one error that says that the observer asked to stop.

use std::error::Error;

/// The observer asked for the work to stop.
///
/// Each crate's error holds it in a variant `Cancelled`, however deep it arose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Cancelled {
    /// Whether `error`, or any of its sources, is a cancellation.
    pub fn caused(error: &(dyn Error + 'static)) -> bool {
        std::iter::successors(Some(error), |&error| error.source()).any(|error| error.is::<Self>())
    }
}

/// Implements `From` as thiserror's `#[from]` does, except that a cancellation becomes the outer error's own
/// `Cancelled` variant.
#[macro_export]
macro_rules! wrap_errors {
    ($outer:ty { $($variant:ident($inner:ty)),+ $(,)? }) => {$(
        impl From<$inner> for $outer {
            fn from(error: $inner) -> Self {
                if $crate::Cancelled::caused(&error) { $crate::Cancelled.into() } else { Self::$variant(error.into()) }
            }
        }
    )+};
}
