//! Adding samples and strangers.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use multiverse::{Enrolment, Gallery, Reading, Warning, Warnings};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{ClassPath, Path, Query};
use crate::problem::Problem;
use crate::service::Service;
use crate::upload::{Upload, UploadOptions};
use crate::wire::{Enrolled, ImageFile, ImageForm, Vectors, switch};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct EnrolFlags {
    /// The id of the only sample. By default it is the name of its file, or else random.
    id: Option<String>,
    /// Which face of the only image to take, counted from the left as `identify` does.
    #[param(value_type = Option<u32>, minimum = 1)]
    face: Option<NonZeroUsize>,
    /// Use faces that are too blurred, dark or small to recognise, though strangers among them will match.
    #[serde(alias = "keep-poor", deserialize_with = "switch")]
    keep_poor: bool,
    /// Take a vector of zeros for a sample, and not for a failed detection.
    #[serde(alias = "keep-zeros", deserialize_with = "switch")]
    keep_zeros: bool,
}

impl From<EnrolFlags> for UploadOptions {
    fn from(EnrolFlags { id, face, keep_poor, keep_zeros }: EnrolFlags) -> Self {
        let reading = Reading { keep_poor, keep_zeros, ..Reading::default() };
        Self { reading, id, face: face.map(NonZeroUsize::get), makes_ids: true }
    }
}

/// Enrol samples of a class, which is made if there is none
///
/// What is there already is skipped, so a request is safe to repeat. An item that cannot be used fails by itself. If
/// all do, so does the request.
#[utoipa::path(
    post, path = "/v1/classes/{name}/samples", tag = "Change", params(ClassPath, EnrolFlags),
    request_body(content(
        (ImageFile = "application/octet-stream"), (ImageForm = "multipart/form-data"), (Vectors = "application/json")
    )),
    responses(
        (status = CREATED, body = Enrolled, description = "Something was added"),
        (status = OK, body = Enrolled, description = "All that could be used was there already")
    )
)]
pub(super) async fn enrol(
    State(service): State<Arc<Service>>,
    Path(ClassPath { name }): Path<ClassPath>,
    Query(flags): Query<EnrolFlags>,
    upload: Upload,
) -> Result<Response, Problem> {
    let answer = upload.run(&service.changing, flags.into(), |gallery, data| {
        add(gallery, &Enrolment { known: vec![data], name: Some(name), ..Enrolment::default() })
    });
    answer.await
}

/// Keep samples that are of no enrolled class, to set the threshold by
#[utoipa::path(
    post, path = "/v1/strangers", tag = "Change", params(EnrolFlags),
    request_body(content(
        (ImageFile = "application/octet-stream"), (ImageForm = "multipart/form-data"), (Vectors = "application/json")
    )),
    responses(
        (status = CREATED, body = Enrolled, description = "Something was added"),
        (status = OK, body = Enrolled, description = "All that could be used was there already")
    )
)]
pub(super) async fn keep_strangers(
    State(service): State<Arc<Service>>,
    Query(flags): Query<EnrolFlags>,
    upload: Upload,
) -> Result<Response, Problem> {
    let answer = upload.run(&service.changing, flags.into(), |gallery, data| {
        add(gallery, &Enrolment { strangers: vec![data], ..Enrolment::default() })
    });
    answer.await
}

fn add(gallery: &Gallery, enrolment: &Enrolment) -> Result<Response, Problem> {
    let warnings = Warnings::default();
    let enrolled = gallery.enrol_with(enrolment, &warnings)?;
    if enrolled.added + enrolled.skipped == 0
        && let Some((item, failure)) = enrolled.failures().next()
    {
        return Err(Problem::of_item(&item.id, failure));
    }
    // Each bad image has its own error among the items.
    let worth_telling =
        warnings.of::<Warning>().into_iter().filter(|warning| !matches!(warning, Warning::BadImages { .. }));
    let messages = worth_telling.map(|warning| warning.to_string()).collect();
    let status = if enrolled.added > 0 { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(Enrolled::new(enrolled, messages))).into_response())
}
