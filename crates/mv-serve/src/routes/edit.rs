//! Renaming, joining and erasing.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use multiverse::{Selection, Silent};

use super::browse::if_there;
use super::extract::{ClassPath, Path, SamplePath};
use crate::body::{HeldBody, parse_json};
use crate::problem::Problem;
use crate::service::Service;
use crate::wire::{Counts, NewLabel};

/// Rename a class, or join it to the one that has the new name
#[utoipa::path(
    patch, path = "/v1/classes/{name}", tag = "Change", params(ClassPath), request_body = NewLabel,
    responses((status = OK, body = Counts, description = "The gallery's size afterwards"))
)]
pub(super) async fn rename_class(
    State(service): State<Arc<Service>>,
    Path(class): Path<ClassPath>,
    body: HeldBody,
) -> Result<Response, Problem> {
    rename(&service, class.into(), body).await
}

/// Move a sample to another class, which is made if there is none
#[utoipa::path(
    patch, path = "/v1/classes/{name}/samples/{id}", tag = "Change", params(SamplePath), request_body = NewLabel,
    responses((status = OK, body = Counts, description = "The gallery's size afterwards"))
)]
pub(super) async fn move_sample(
    State(service): State<Arc<Service>>,
    Path(sample): Path<SamplePath>,
    body: HeldBody,
) -> Result<Response, Problem> {
    rename(&service, sample.into(), body).await
}

/// Erase a class with all its samples
#[utoipa::path(
    delete, path = "/v1/classes/{name}", tag = "Change", params(ClassPath),
    responses((status = OK, body = Counts, description = "The gallery's size afterwards"))
)]
pub(super) async fn remove_class(
    State(service): State<Arc<Service>>,
    Path(class): Path<ClassPath>,
) -> Result<Response, Problem> {
    remove(&service, class.into()).await
}

/// Erase a sample, and its class if it was the last
#[utoipa::path(
    delete, path = "/v1/classes/{name}/samples/{id}", tag = "Change", params(SamplePath),
    responses((status = OK, body = Counts, description = "The gallery's size afterwards"))
)]
pub(super) async fn remove_sample(
    State(service): State<Arc<Service>>,
    Path(sample): Path<SamplePath>,
) -> Result<Response, Problem> {
    remove(&service, sample.into()).await
}

async fn rename(service: &Service, selection: Selection, body: HeldBody) -> Result<Response, Problem> {
    let answer = service.changing.run(move |gallery| {
        let HeldBody { bytes, share: _held } = body;
        let NewLabel { label } = parse_json(&bytes, r#"{"label": "Ann"}"#)?;
        Ok(Json(Counts::from(if_there(gallery.rename(&selection, &label, &Silent))?)))
    });
    answer.await
}

async fn remove(service: &Service, selection: Selection) -> Result<Response, Problem> {
    service.changing.run(move |gallery| Ok(Json(Counts::from(if_there(gallery.remove(&selection, &Silent))?)))).await
}
