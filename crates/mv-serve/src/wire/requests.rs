//! What callers send.

use serde::{Deserialize, Deserializer};
use utoipa::{IntoParams, ToSchema};

use crate::problem::{Code, Problem};
use crate::settings::MOST_LISTED;

const USUALLY_LISTED: usize = 100;

/// A JPEG, HEIC, PNG, PGM, BMP, WebP, TIFF or GIF file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[allow(dead_code, reason = "it only describes a body")]
pub(crate) struct ImageFile(Vec<u8>);

/// Several image files. The name of each file is its id, and the names of the fields do not matter.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it only describes a body")]
pub(crate) struct ImageForm {
    #[schema(inline, min_items = 1, max_items = 64)]
    image: Vec<ImageFile>,
}

/// Embeddings that were made elsewhere, by the gallery's model.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({ "vectors": [[0.1, 0.9, 0.3], [0.8, 0.2, 0.1]] })))]
pub(crate) struct Vectors {
    /// Each has as many values as the gallery's.
    #[schema(min_items = 1, max_items = 1024)]
    pub vectors: Vec<Vec<f64>>,
    /// An id for each vector.
    pub ids: Option<Vec<String>>,
}

/// The class that a class or a sample is to have.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewLabel {
    /// If a class has this name already, they join it.
    #[schema(min_length = 1, max_length = 1024)]
    pub label: String,
}

/// Which part of a list to give.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// Start after this name or id, which the page before gave as `next`.
    after: Option<String>,
    /// The most entries to give.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// Give only the names or ids that hold this text, in any case.
    search: Option<String>,
}

/// One page of a list.
pub(crate) struct Page<T> {
    pub entries: Vec<T>,
    /// Where the following page starts, if there is one.
    pub next: Option<String>,
}

impl Paging {
    /// The page that is asked for, in the order of each entry's `key`. A change between two pages makes no other entry
    /// repeat or go missing.
    pub fn page<T>(&self, mut entries: Vec<T>, key: impl Fn(&T) -> &str) -> Result<Page<T>, Problem> {
        let limit = self.limit.unwrap_or(USUALLY_LISTED);
        if !(1..=MOST_LISTED).contains(&limit) {
            return Err(Code::BadRequest.saying(format!("`limit` must be from 1 to {MOST_LISTED}")));
        }
        if let Some(after) = &self.after {
            entries.retain(|entry| key(entry) > after.as_str());
        }
        if let Some(search) = &self.search {
            let search = multiverse::mv_core::normal_name(search).to_lowercase();
            entries.retain(|entry| key(entry).to_lowercase().contains(&search));
        }
        entries.sort_by(|a, b| key(a).cmp(key(b)));
        let next = (entries.len() > limit).then(|| key(&entries[limit - 1]).to_owned());
        entries.truncate(limit);
        Ok(Page { entries, next })
    }
}

/// For serde's `deserialize_with`: reads a query parameter that is on or off. Without a value it is on, like a flag.
pub(crate) fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match &*String::deserialize(deserializer)?.to_ascii_lowercase() {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(serde::de::Error::custom("it must be true or false")),
    }
}
