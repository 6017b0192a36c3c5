//! Every failure leaves as one JSON shape with a stable code.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fhenode_types::{Refusal, code};

/// A [`Refusal`] as a response.
pub struct Failure(pub Refusal);

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.code.as_str() {
            code::BAD_SIGNATURE | code::NOT_ALLOWED => StatusCode::FORBIDDEN,
            code::NOT_FOUND => StatusCode::NOT_FOUND,
            code::BAD_NONCE
            | code::DUPLICATE
            | code::CLOSED
            | code::NOT_READY
            | code::TOO_MANY_FAULTS => StatusCode::CONFLICT,
            code::TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
            code::TOO_SLOW => StatusCode::REQUEST_TIMEOUT,
            code::BUSY => StatusCode::TOO_MANY_REQUESTS,
            code::COMPUTING | code::AWAITING_SHARES => StatusCode::SERVICE_UNAVAILABLE,
            code::NODE_FAULT => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        let mut response = (status, Json(self.0)).into_response();
        if status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(2));
        }
        response
    }
}

/// Gives that shape to what axum refuses by itself: bad paths, queries and bodies.
pub async fn reshape(response: Response) -> Response {
    let status = response.status();
    let is_json =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !status.is_client_error() {
        return response;
    }
    let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let refusal = match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
            Refusal::new(code::NOT_FOUND, "no such route; /openapi.json lists them")
        }
        _ if text.is_empty() => Refusal::new(code::MALFORMED, "the request is malformed"),
        _ => Refusal::new(code::MALFORMED, String::from_utf8_lossy(&text)),
    };
    Failure(refusal).into_response()
}
