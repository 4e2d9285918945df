//! The questions, which either token may ask.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use multiverse::{Failure, Identity, PairQuestion, Question, Reading, Silent};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::Query;
use crate::problem::{Code, Problem};
use crate::service::Service;
use crate::settings::MOST_CANDIDATES;
use crate::upload::{Upload, UploadOptions, no_model};
use crate::wire::{Embedded, Identified, ImageFile, ImageForm, PairAnswer, Vectors, switch};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct IdentifyFlags {
    /// The share of strangers who may be given a name; 0.01 by default.
    #[serde(alias = "false-matches")]
    #[param(exclusive_minimum = 0, exclusive_maximum = 1)]
    false_matches: Option<f64>,
    /// What a score must exceed, in place of the gallery's own threshold.
    threshold: Option<f64>,
    /// The best classes to list for each query.
    #[param(minimum = 1, maximum = 100, default = 3)]
    k: Option<usize>,
    /// Answer for every face of a photo. Two of them never get the same name.
    #[serde(alias = "all-faces", deserialize_with = "switch")]
    all_faces: bool,
    /// Use faces that are too blurred, dark or small to recognise, though strangers among them will match.
    #[serde(alias = "keep-poor", deserialize_with = "switch")]
    keep_poor: bool,
    /// Take a vector of zeros for a sample, and not for a failed detection.
    #[serde(alias = "keep-zeros", deserialize_with = "switch")]
    keep_zeros: bool,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SameFlags {
    /// Give a probability and a yes or no even where the scorer is unsure, or the input unfamiliar.
    #[serde(alias = "always-decide", deserialize_with = "switch")]
    always_decide: bool,
    /// Decide on faces that are too blurred, dark or small to recognise, though strangers among them will match.
    #[serde(alias = "keep-poor", deserialize_with = "switch")]
    keep_poor: bool,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct EmbedFlags {
    /// Embed every face of a photo, which may then have none.
    #[serde(alias = "all-faces", deserialize_with = "switch")]
    all_faces: bool,
}

/// Say who or what each query is, or that it is unknown
///
/// An image that cannot be used gets an `error` of its own. If that is so for all of them, the request fails.
#[utoipa::path(
    post, path = "/v1/identify", tag = "Ask", params(IdentifyFlags),
    request_body(content(
        (ImageFile = "application/octet-stream"), (ImageForm = "multipart/form-data"), (Vectors = "application/json")
    )),
    responses((status = OK, body = Identified, description = "An answer for each query"))
)]
pub(super) async fn identify(
    State(service): State<Arc<Service>>,
    Query(flags): Query<IdentifyFlags>,
    upload: Upload,
) -> Result<Response, Problem> {
    let question = flags.question()?;
    let reading = Reading { keep_poor: flags.keep_poor, keep_zeros: flags.keep_zeros, ..Reading::default() };
    let options = UploadOptions { reading, ..UploadOptions::default() };
    let metrics = Arc::clone(&service.metrics);
    let answer = upload.run(&service.asking, options, move |gallery, data| {
        let found = gallery.identify(data, &question, &Silent)?;
        for query in &found.queries {
            metrics.count_answer(kind_of(query));
        }
        refuse_if_nothing_was_seen(&found.queries)?;
        Ok(Json(Identified::from(found)))
    });
    answer.await
}

impl IdentifyFlags {
    fn question(&self) -> Result<Question, Problem> {
        if self.threshold.is_some() && self.false_matches.is_some() {
            return Err(Code::BadRequest.saying("give `threshold` or `false_matches`, and not both"));
        }
        let usual = Question::default();
        let k = self.k.unwrap_or(usual.k);
        if !(1..=MOST_CANDIDATES).contains(&k) {
            return Err(Code::BadRequest.saying(format!("`k` must be from 1 to {MOST_CANDIDATES}")));
        }
        let false_matches = self.false_matches.unwrap_or(usual.false_matches);
        Ok(Question { false_matches, threshold: self.threshold, k, all_faces: self.all_faces })
    }
}

fn kind_of(query: &Identity) -> &'static str {
    match (&query.label, &query.error) {
        (Some(_), _) => "named",
        (None, None) => "unknown",
        (None, Some(_)) => "unusable",
    }
}

/// Fails a request in which no image gave an embedding, so that its answer cannot pass for "unknown".
fn refuse_if_nothing_was_seen(queries: &[Identity]) -> Result<(), Problem> {
    let is_unseen = |query: &Identity| matches!(query.error, Some(Failure::Unreadable(_) | Failure::NoFace));
    match queries.first() {
        Some(Identity { query, error: Some(failure), .. }) if queries.iter().all(is_unseen) => {
            Err(Problem::of_item(query, failure))
        }
        _ => Ok(()),
    }
}

/// Say whether two images, or two vectors, show the same thing
#[utoipa::path(
    post, path = "/v1/same", tag = "Ask", params(SameFlags),
    request_body(content((ImageForm = "multipart/form-data"), (Vectors = "application/json"))),
    responses((status = OK, body = PairAnswer, description = "The score, and any decision"))
)]
pub(super) async fn same(
    State(service): State<Arc<Service>>,
    Query(flags): Query<SameFlags>,
    upload: Upload,
) -> Result<Response, Problem> {
    let question = PairQuestion { always_decide: flags.always_decide };
    let reading = Reading { keep_poor: flags.keep_poor, ..Reading::default() };
    let options = UploadOptions { reading, ..UploadOptions::default() };
    let answer = upload.run(&service.asking, options, move |gallery, pair| {
        Ok(Json(PairAnswer::from(gallery.same(pair, question, &Silent)?)))
    });
    answer.await
}

/// Give the embeddings of images, by the gallery's model
#[utoipa::path(
    post, path = "/v1/embed", tag = "Ask", params(EmbedFlags),
    request_body(content((ImageFile = "application/octet-stream"), (ImageForm = "multipart/form-data"))),
    responses((status = OK, body = Embedded, description = "An embedding for each image or face"))
)]
pub(super) async fn embed(
    State(service): State<Arc<Service>>,
    Query(flags): Query<EmbedFlags>,
    upload: Upload,
) -> Result<Response, Problem> {
    let embedder = service.embedder.clone().ok_or_else(no_model)?;
    let reading = Reading { all_faces: flags.all_faces, ..Reading::default() };
    let options = UploadOptions { reading, ..UploadOptions::default() };
    let answer = upload.run(&service.asking, options, move |_, images| {
        if !images.holds_images() {
            return Err(Code::BadRequest.saying("send an image or a form of images; vectors are embedded already"));
        }
        Ok(Json(Embedded::from(embedder.embed(images, &Silent)?)))
    });
    answer.await
}
