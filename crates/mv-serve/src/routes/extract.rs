//! A request's path and query, with errors in the server's own form.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use multiverse::Selection;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::problem::{Code, Problem};

/// The parameters of the query.
pub(super) struct Query<T>(pub T);

/// The parameters within the path.
pub(super) struct Path<T>(pub T);

/// The path of a class.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ClassPath {
    /// The name of the class, with any `/` as `%2F`.
    #[param(example = "Ann")]
    pub name: String,
}

/// The path of a sample.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct SamplePath {
    /// The name of the sample's class, with any `/` as `%2F`.
    #[param(example = "Ann")]
    pub name: String,
    /// The sample's id, with any `/` as `%2F` and any `#` as `%23`.
    #[param(example = "1.jpg")]
    pub id: String,
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(cause) => Err(Code::BadRequest.saying(cause.body_text())),
        }
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(cause) => Err(Code::BadRequest.saying(cause.body_text())),
        }
    }
}

impl From<ClassPath> for Selection {
    fn from(ClassPath { name }: ClassPath) -> Self {
        Self { classes: vec![name], ..Self::default() }
    }
}

impl From<SamplePath> for Selection {
    fn from(SamplePath { name, id }: SamplePath) -> Self {
        Self { classes: vec![name], ids: vec![id], ..Self::default() }
    }
}
