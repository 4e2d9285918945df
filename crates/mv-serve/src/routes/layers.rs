//! What is done for every request.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use crate::problem::Problem;
use crate::service::Service;

/// The page may load only its own files, and no other site may frame it, read an answer or learn an address.
const PROTECTION: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(super) async fn add_protection(mut response: Response) -> Response {
    for (name, value) in PROTECTION {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Counts the request, and logs it by its route's pattern, since its own path may hold a name.
pub(super) async fn record(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let method = METHODS.into_iter().find(|&known| request.method() == known).unwrap_or("other");
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let response = next.run(request).await;

    let time = started.elapsed();
    let status = response.status();
    service.metrics.count_request(method, &route, status.as_u16(), time);
    let is_routine = status == StatusCode::OK && !route.starts_with("/v1/");
    if !is_routine {
        let problem = response.extensions().get::<Problem>().map(Problem::for_log).unwrap_or_default();
        let line = format!("{method} {route} {} {} ms {problem}", status.as_u16(), time.as_millis());
        let _ = service.log.try_send(line.trim_end().into());
    }
    response
}
