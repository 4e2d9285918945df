//! Errors as callers get them: JSON with a stable code, and a message for people.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use multiverse::{Error, Failure, mv_data, mv_gallery, mv_metric};
use serde::Serialize;
use utoipa::ToSchema;

/// The kind of an error. A code keeps its meaning and its status in later releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    EmptyGallery,
    NoModel,
    TooLarge,
    UnreadableImage,
    NoFace,
    PoorFace,
    SeveralFaces,
    BadVectors,
    Internal,
    Busy,
    Unavailable,
}

/// Why a request was not done.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    code: Code,
    /// The cause and the remedy, for people. Its wording may change.
    message: String,
    /// What only the server's log is told.
    #[serde(skip)]
    cause: Option<String>,
}

/// The body of every error.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    error: Problem,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::EmptyGallery | Self::NoModel => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnreadableImage | Self::NoFace | Self::PoorFace | Self::SeveralFaces | Self::BadVectors => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Busy | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn saying(self, message: impl ToString) -> Problem {
        Problem { code: self, message: message.to_string(), cause: None }
    }
}

impl Problem {
    /// A fault of the server. Its cause may name the server's files, so only the log has it.
    pub fn internal(cause: impl ToString) -> Self {
        Code::Internal.saying("the server failed; its log says why").because(cause)
    }

    /// The error of a request whose every item failed, as this one did.
    pub fn of_item(id: &str, failure: &Failure) -> Self {
        let code = match failure {
            Failure::NoFace => Code::NoFace,
            Failure::Poor(_) => Code::PoorFace,
            Failure::SeveralFaces(_) => Code::SeveralFaces,
            Failure::Blank => Code::BadVectors,
            _ => Code::UnreadableImage,
        };
        code.saying(format!("{id} cannot be used, as {}", described(failure)))
    }

    /// What the log says of it. That is never the message, which may quote a name.
    pub fn for_log(&self) -> String {
        let code: &str = self.code.into();
        self.cause.as_ref().map_or_else(|| code.into(), |cause| format!("{code}: {cause}"))
    }

    fn because(self, cause: impl ToString) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    fn empty_gallery() -> Self {
        Code::EmptyGallery.saying("the gallery is empty; enrol something first")
    }

    fn of_gallery(error: &mv_gallery::Error) -> Self {
        use mv_gallery::Error::*;
        match error {
            Missing { .. } => Self::empty_gallery(),
            NotThere { what, name, .. } => Code::NotFound.saying(format!("the gallery has no {what} {name:?}")),
            NotInClasses { id, .. } => Code::NotFound.saying(format!("this class has no id {id:?}")),
            Busy { .. } => Code::Busy.saying("another process keeps the gallery locked; try again"),
            Unreachable { .. } => {
                let message = "the gallery's database cannot be reached; try again, which is safe for a change too";
                Code::Unavailable.saying(message).because(error)
            }
            NotScrubbed { .. } => {
                let message =
                    "the samples are removed, but traces of them may stay in the file; the server's log says why";
                Code::Internal.saying(message).because(error)
            }
            Embeddings(cause) | Scoring(mv_metric::Error::Data(cause)) => Code::BadVectors.saying(cause),
            _ => Self::internal(error),
        }
    }
}

/// Why an item failed, with any remedy as a caller takes it.
pub(crate) fn described(failure: &Failure) -> String {
    match failure {
        Failure::SeveralFaces(count) => format!("it shows {count} faces of like size; say which with `face`"),
        _ => failure.to_string(),
    }
}

/// A caller is never shown a message that names the gallery's file or its database.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let error = error.root();
        match error {
            Error::Gallery(error) => Self::of_gallery(error),
            Error::EmptyGallery { .. } => Self::empty_gallery(),
            Error::Conflict { setting: "as" | "to", conflict } => {
                Code::BadRequest.saying(format!("a class {conflict}"))
            }
            Error::Conflict { .. } | Error::NotAPair { .. } => Code::BadRequest.saying(error),
            Error::Several(errors) if !errors.is_empty() => Self::from(&errors[0]),
            Error::UnreadableImage { image, cause } => Self::of_item(image, &Failure::Unreadable(cause.clone())),
            Error::Data(mv_data::Error::UnreadableImages { images, .. }) if !images.is_empty() => {
                Self::of_item(&images[0].id, &Failure::Unreadable(images[0].cause.clone()))
            }
            // Uploads are all the data that a request reads.
            Error::Data(_) => Code::UnreadableImage.saying(error),
            Error::NoFace { photos } if !photos.is_empty() => Self::of_item(&photos[0], &Failure::NoFace),
            Error::FeatureCount { found, expected, .. } => {
                Code::BadVectors.saying(format!("the vectors have {found} values, and the gallery's have {expected}"))
            }
            Error::BlankEmbedding { .. } | Error::BlankClass { .. } | Error::NoUsableRow { .. } => {
                Code::BadVectors.saying("a vector is all zeros, as a failed detection leaves it")
            }
            Error::Embeddings(cause) | Error::Scoring(mv_metric::Error::Data(cause)) => Code::BadVectors.saying(cause),
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = self.code.status();
        let mut response = (status, Json(ErrorBody { error: self.clone() })).into_response();
        let headers = response.headers_mut();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // For the log.
        response.extensions_mut().insert(self);
        response
    }
}
