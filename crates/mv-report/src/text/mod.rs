//! Results as plain text.

mod figures;
mod layout;
mod numbers;
mod wording;

pub(crate) use self::figures::{GLOSSARY, further_figures};
pub use self::layout::{facts, quoted, table};
pub(crate) use self::numbers::signed;
pub use self::numbers::{count, figure, rate};
pub(crate) use self::wording::{Evidence, GUESSING, class_caveats, compared, share};
