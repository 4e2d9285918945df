//! Looking at what is enrolled.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use multiverse::{Gallery, Selection, Silent};

use super::extract::{ClassPath, Path, Query, SamplePath};
use crate::problem::{Code, Problem};
use crate::service::{Service, or_if_missing};
use crate::wire::{Audited, ClassPage, ImageFile, Paging, Sample, SamplePage};

/// List the classes, a page at a time
#[utoipa::path(
    get, path = "/v1/classes", tag = "Browse", params(Paging),
    responses((status = OK, body = ClassPage, description = "One page"))
)]
pub(super) async fn list_classes(
    State(service): State<Arc<Service>>,
    Query(paging): Query<Paging>,
) -> Result<Response, Problem> {
    let answer = service.browsing.run(move |gallery| {
        let classes = or_if_missing(gallery.list(&Selection::default()).map(|listing| listing.classes), Vec::new())?;
        Ok(Json(ClassPage::from(paging.page(classes, |(name, _)| name)?)))
    });
    answer.await
}

/// Give a class, with a page of its samples
#[utoipa::path(
    get, path = "/v1/classes/{name}", tag = "Browse", params(ClassPath, Paging),
    responses((status = OK, body = SamplePage, description = "The class"))
)]
pub(super) async fn get_class(
    State(service): State<Arc<Service>>,
    Path(class): Path<ClassPath>,
    Query(paging): Query<Paging>,
) -> Result<Response, Problem> {
    let answer = service.browsing.run(move |gallery| {
        let samples = samples_in(gallery, &class.into())?;
        let label = samples[0].label.clone();
        let rows = samples.len();
        let page = paging.page(samples, |sample| &sample.id)?;
        Ok(Json(SamplePage { label, rows, samples: page.entries, next: page.next }))
    });
    answer.await
}

/// List the samples of a class, a page at a time
#[utoipa::path(
    get, path = "/v1/classes/{name}/samples", tag = "Browse", params(ClassPath, Paging),
    responses((status = OK, body = SamplePage, description = "One page"))
)]
pub(super) async fn list_samples(
    service: State<Arc<Service>>,
    class: Path<ClassPath>,
    paging: Query<Paging>,
) -> Result<Response, Problem> {
    get_class(service, class, paging).await
}

/// Give one sample's id and class
#[utoipa::path(
    get, path = "/v1/classes/{name}/samples/{id}", tag = "Browse", params(SamplePath),
    responses((status = OK, body = Sample, description = "The sample"))
)]
pub(super) async fn get_sample(
    State(service): State<Arc<Service>>,
    Path(sample): Path<SamplePath>,
) -> Result<Response, Problem> {
    service.browsing.run(|gallery| Ok(Json(samples_in(gallery, &sample.into())?.remove(0)))).await
}

/// Give a small picture of a sample, or of its face
///
/// It takes a server with `--photos`, whose folder has the very file that was enrolled.
#[utoipa::path(
    get, path = "/v1/classes/{name}/samples/{id}/photo", tag = "Browse", params(SamplePath),
    responses((status = OK, body = ImageFile, content_type = "image/jpeg", description = "The picture"))
)]
pub(super) async fn get_photo(
    State(service): State<Arc<Service>>,
    Path(sample): Path<SamplePath>,
) -> Result<Response, Problem> {
    let no_photo = || Code::NotFound.saying("the server has no photo of this sample");
    let folder = service.photos.clone().ok_or_else(no_photo)?;
    let answer = service.browsing.run(move |gallery| {
        let sample = samples_in(gallery, &sample.into())?.remove(0);
        let picture = gallery.picture(&sample.id, folder, &Silent)?.ok_or_else(no_photo)?;
        Ok(([(CONTENT_TYPE, "image/jpeg")], picture))
    });
    answer.await
}

/// Find labels that are likely wrong, near duplicates, and one class under two names
#[utoipa::path(
    get, path = "/v1/audit", tag = "Browse",
    responses((status = OK, body = Audited, description = "The likely faults"))
)]
pub(super) async fn audit(State(service): State<Arc<Service>>) -> Result<Response, Problem> {
    let answer = service.browsing.run(|gallery| {
        // In the shared pool, the images of every question would wait until it is done.
        let builder = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool = builder.build().map_err(Problem::internal)?;
        Ok(Json(Audited::from(pool.install(|| gallery.audit(&Silent))?)))
    });
    answer.await
}

/// The outcome for a class or a sample, which a gallery that awaits its first enrolment does not have.
pub(super) fn if_there<T>(outcome: multiverse::Result<T>) -> Result<T, Problem> {
    or_if_missing(outcome.map(Some), None)?.ok_or_else(no_such_class)
}

fn no_such_class() -> Problem {
    Code::NotFound.saying("the gallery has no such class")
}

/// The selected samples, of which there is at least one.
fn samples_in(gallery: &Gallery, selection: &Selection) -> Result<Vec<Sample>, Problem> {
    let samples = if_there(gallery.list(selection))?.samples.filter(|samples| !samples.is_empty());
    Ok(samples.ok_or_else(no_such_class)?.into_iter().map(|[id, label]| Sample { id, label }).collect())
}
