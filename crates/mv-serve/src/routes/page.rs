//! The page's files, which are built into the binary. They hold nothing of the gallery, and so need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The route, the media type and the text of each file.
const FILES: [(&str, &str, &str); 11] = [
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("../../page/style.css")),
    ("/page/icon.svg", "image/svg+xml", include_str!("../../page/icon.svg")),
    ("/page/api.js", SCRIPT, include_str!("../../page/api.js")),
    ("/page/app.js", SCRIPT, include_str!("../../page/app.js")),
    ("/page/audit.js", SCRIPT, include_str!("../../page/audit.js")),
    ("/page/camera.js", SCRIPT, include_str!("../../page/camera.js")),
    ("/page/classes.js", SCRIPT, include_str!("../../page/classes.js")),
    ("/page/edits.js", SCRIPT, include_str!("../../page/edits.js")),
    ("/page/identify.js", SCRIPT, include_str!("../../page/identify.js")),
    ("/page/widgets.js", SCRIPT, include_str!("../../page/widgets.js")),
];

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut router = Router::new();
    for (route, media_type, text) in FILES {
        router = router.route(route, get(([(CONTENT_TYPE, media_type)], text)));
    }
    router
}
