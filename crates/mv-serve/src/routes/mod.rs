//! Every route, and who may call it.

mod ask;
mod browse;
mod edit;
mod enrol;
mod extract;
mod layers;
mod page;
mod status;

use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::{require_manager, require_token};
use crate::description;
use crate::problem::Code;
use crate::service::Service;

pub(crate) fn router(service: &Arc<Service>) -> Router {
    let for_managers = OpenApiRouter::new()
        .routes(routes!(browse::list_classes))
        .routes(routes!(browse::get_class, edit::rename_class, edit::remove_class))
        .routes(routes!(browse::list_samples, enrol::enrol))
        .routes(routes!(browse::get_sample, edit::move_sample, edit::remove_sample))
        .routes(routes!(browse::get_photo))
        .routes(routes!(enrol::keep_strangers))
        .routes(routes!(browse::audit))
        .route_layer(from_fn(require_manager));
    let mut for_tokens = OpenApiRouter::with_openapi(description::outline())
        .routes(routes!(ask::identify))
        .routes(routes!(ask::same))
        .routes(routes!(ask::embed))
        .routes(routes!(status::get_gallery))
        .routes(routes!(status::metrics))
        .merge(for_managers)
        .route_layer(from_fn_with_state(Arc::clone(service), require_token));
    description::add_token_and_errors(for_tokens.get_openapi_mut());

    let (router, description) = for_tokens.routes(routes!(status::health)).split_for_parts();
    router
        .route("/openapi.json", get(Json(description)))
        .merge(page::router())
        .fallback(async || Code::NotFound.saying("there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.saying("this route does not take that method"))
        .layer(map_response(layers::add_protection))
        .layer(from_fn_with_state(Arc::clone(service), layers::record))
        .with_state(Arc::clone(service))
}
