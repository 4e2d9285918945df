//! Reading a request's body, within limits on its size, its time and the memory that all bodies take.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use crate::problem::{Code, Problem};
use crate::queue::busy;
use crate::service::Service;
use crate::settings::{MEBIBYTE, MOST_HELD_BYTES};

/// A whole body, with its share of the memory for bodies.
pub(crate) struct HeldBody {
    pub bytes: Bytes,
    pub share: OwnedSemaphorePermit,
}

impl FromRequest<Arc<Service>> for HeldBody {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self, Problem> {
        let timeout = service.limits.timeout;
        let too_slow = |_| Code::Timeout.saying(format!("the body did not arrive within {} s", timeout.as_secs_f64()));
        tokio::time::timeout(timeout, read(request.into_body(), service)).await.map_err(too_slow)?
    }
}

async fn read(body: Body, service: &Service) -> Result<HeldBody, Problem> {
    let limit = service.limits.body_bytes.min(MOST_HELD_BYTES);
    let too_large = || Code::TooLarge.saying(format!("the body is past the limit of {} MiB", limit / MEBIBYTE));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    // Bytes count as they come, so that a caller who only announces a large body holds up nobody.
    let take = |bytes: usize| Arc::clone(&service.body_budget).try_acquire_many_owned(bytes as u32).map_err(|_| busy());
    let mut share = take(0)?;
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Code::BadRequest.saying("the body broke off"))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        share.merge(take(chunk.len())?);
        bytes.extend_from_slice(&chunk);
    }
    Ok(HeldBody { bytes: bytes.into(), share })
}

/// Reads JSON, which a byte order mark may precede. `form` shows what is expected.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8], form: &str) -> Result<T, Problem> {
    let parsed = serde_json::from_slice(without_byte_order_mark(bytes));
    parsed.map_err(|cause| Code::BadRequest.saying(format!("the body is not JSON of the form {form}: {cause}")))
}

pub(crate) fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
