//! How the server and its gallery are.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use multiverse::Selection;
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::Role;
use crate::problem::{Code, ErrorBody, Problem};
use crate::service::{Service, is_there, or_if_missing};
use crate::wire::{Counts, Rule, Summary};

/// A load balancer must soon hear of a server whose gallery has stalled.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

/// The answer of a server that can read its gallery.
#[derive(Serialize, ToSchema)]
struct Health {
    /// It is always `ok`.
    status: &'static str,
}

/// Say whether the server can read its gallery
#[utoipa::path(
    get, path = "/health", tag = "Status",
    responses(
        (status = OK, body = Health, description = "It can"),
        (status = INTERNAL_SERVER_ERROR, body = ErrorBody, description = "The gallery is damaged"),
        (status = SERVICE_UNAVAILABLE, body = ErrorBody, description = "The gallery is gone, or does not answer")
    )
)]
pub(super) async fn health(State(service): State<Arc<Service>>) -> Result<Response, Problem> {
    let checked = Arc::clone(&service);
    let answer = service.checking.run(move |gallery| {
        let is_there = is_there(gallery)?;
        if checked.has_seen_gallery.fetch_or(is_there, Ordering::Relaxed) && !is_there {
            return Err(Code::Unavailable.saying("the gallery has been deleted or moved"));
        }
        Ok(Json(Health { status: "ok" }))
    });
    let stalled = |_| Code::Unavailable.saying("the gallery is locked, or its database does not answer");
    tokio::time::timeout(service.limits.timeout.min(HEALTH_TIMEOUT), answer).await.map_err(stalled)?
}

/// Give the gallery's size, how it decides, and what this server and this token can do
#[utoipa::path(
    get, path = "/v1/gallery", tag = "Status",
    responses((status = OK, body = Summary, description = "The summary"))
)]
pub(super) async fn get_gallery(
    State(service): State<Arc<Service>>,
    Extension(role): Extension<Role>,
) -> Result<Response, Problem> {
    let mut summary = Summary {
        counts: Counts::default(),
        rule: None,
        takes_images: service.embedder.is_some(),
        finds_faces: service.embedder.as_ref().is_some_and(|embedder| embedder.pipeline().faces.is_some()),
        shows_photos: service.photos.is_some(),
        may_manage: role == Role::Manage,
        max_body_bytes: service.limits.body_bytes,
    };
    let answer = service.browsing.run(move |gallery| {
        if let Some(listing) = or_if_missing(gallery.list(&Selection::default()).map(Some), None)? {
            summary.counts = listing.counts().into();
            summary.rule = listing.rule.map(Rule::from);
        }
        Ok(Json(summary))
    });
    answer.await
}

/// Give the server's metrics, for Prometheus
#[utoipa::path(
    get, path = "/metrics", tag = "Status",
    responses((status = OK, body = String, content_type = "text/plain", description = "Prometheus's text format"))
)]
pub(super) async fn metrics(State(service): State<Arc<Service>>) -> impl IntoResponse {
    for (name, lane) in [("ask", &service.asking), ("change", &service.changing), ("browse", &service.browsing)] {
        service.metrics.set_queue_length(name, lane.queue.length());
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], service.metrics.text())
}
