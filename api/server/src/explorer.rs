//! The explorer page, embedded in the binary. It uses the public API alone.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Were users' text ever taken for markup, it could still run and load nothing.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("../explorer/index.html")),
    ("/explorer/style.css", "text/css; charset=utf-8", include_str!("../explorer/style.css")),
    ("/explorer/main.js", SCRIPT, include_str!("../explorer/main.js")),
    ("/explorer/page.js", SCRIPT, include_str!("../explorer/page.js")),
    ("/explorer/blocks.js", SCRIPT, include_str!("../explorer/blocks.js")),
    ("/explorer/graph.js", SCRIPT, include_str!("../explorer/graph.js")),
    ("/explorer/committee.js", SCRIPT, include_str!("../explorer/committee.js")),
];

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
