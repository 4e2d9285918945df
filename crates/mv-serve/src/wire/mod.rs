//! The JSON that callers send and get. The OpenAPI description is generated from these types and their comments.

mod answers;
mod contents;
mod enrolled;
mod requests;

pub(crate) use answers::{Embedded, Identified, PairAnswer};
pub(crate) use contents::{Audited, ClassPage, Counts, Rule, Sample, SamplePage, Summary};
pub(crate) use enrolled::Enrolled;
pub(crate) use requests::{ImageFile, ImageForm, NewLabel, Paging, Vectors, switch};
