//! The parts of the OpenAPI description that all routes share.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use strum::VariantArray;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::problem::{Code, ErrorBody};

const TOKEN: &str = "token";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "multiverse", description = "A gallery that names people and things, or says that they are unknown."),
    components(schemas(ErrorBody))
)]
struct Shared;

/// The description without any routes.
pub(crate) fn outline() -> OpenApi {
    let mut description = <Shared as utoipa::OpenApi>::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme(TOKEN, bearer);
    description
}

/// Says of each route so far that it needs a token, and which errors it may give.
pub(crate) fn add_token_and_errors(description: &mut OpenApi) {
    for item in description.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten() {
            operation.security = Some(vec![SecurityRequirement::new(TOKEN, Vec::<String>::new())]);
            add_errors(operation);
        }
    }
}

fn add_errors(operation: &mut Operation) {
    let mut codes_by_status = BTreeMap::<StatusCode, Vec<&str>>::new();
    for &code in Code::VARIANTS.iter().filter(|&&code| code != Code::MethodNotAllowed) {
        codes_by_status.entry(code.status()).or_default().push(code.into());
    }
    for (status, codes) in codes_by_status {
        let body = Content::new(Some(Ref::from_schema_name("ErrorBody")));
        let response = ResponseBuilder::new().description(codes.join(", ")).content("application/json", body);
        operation.responses.responses.insert(status.as_str().into(), response.build().into());
    }
}
