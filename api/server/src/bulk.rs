//! The routes that carry bytes instead of JSON, and the limits on every request's body.

use std::io::{ErrorKind, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Extension, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use fhenode_types::api::{ENVELOPE_HEADER, Submission};
use fhenode_types::dispatch::UPGRADE;
use fhenode_types::{Address, Bytes, Envelope, Hash, Receipt, Refusal, code};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio_util::io::ReaderStream;
use utoipa::IntoParams;

use crate::Reply;
use crate::connections::{Place, detach};
use crate::errors::Failure;
use crate::routes::{Answer, Shared, submit};
use crate::waiting::ask;

/// The largest body, uploads aside.
const MAX_BODY_BYTES: usize = 512 << 10;
/// A body has this long to arrive, and a second more for each [`BYTES_A_SECOND`] that it may have.
const BODY_PATIENCE: Duration = Duration::from_secs(10);
const BYTES_A_SECOND: usize = 256 << 10;

async fn read_body(body: Body, limit: usize) -> Reply<axum::body::Bytes> {
    let patience = BODY_PATIENCE + Duration::from_secs((limit / BYTES_A_SECOND) as u64);
    let late = |_| Refusal::new(code::TOO_SLOW, format!("the body took more than {patience:?}"));
    let bytes =
        tokio::time::timeout(patience, axum::body::to_bytes(body, limit)).await.map_err(late)?;
    bytes.map_err(|_| Refusal::new(code::TOO_LARGE, format!("this body has at most {limit} bytes")))
}

/// Reads a whole body, within the limits, before its route sees it.
pub async fn buffer(request: Request, next: Next) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    Ok(next.run(Request::from_parts(head, read_body(body, MAX_BODY_BYTES).await?.into())).await)
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Part {
    /// The first byte to send.
    offset: Option<u64>,
    /// The most bytes to send.
    length: Option<u64>,
}

async fn stream(
    path: PathBuf,
    Part { offset, length }: Part,
    what: String,
) -> Result<Response, Failure> {
    let open = async {
        let mut file = tokio::fs::File::open(path).await?;
        let size = file.metadata().await?.len();
        let offset = file.seek(SeekFrom::Start(offset.unwrap_or(0).min(size))).await?;
        std::io::Result::Ok(file.take(length.unwrap_or(size).min(size - offset)))
    };
    let file = open.await.map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Refusal::new(code::NOT_FOUND, format!("there is no {what}")),
        _ => Refusal::new(code::NODE_FAULT, cause),
    })?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_LENGTH, file.limit().to_string()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, 1 << 17))).into_response())
}

/// A public key file that genesis pins.
#[utoipa::path(get, path = "/keys/{name}", params(("name" = String, Path)), responses((status = 200, content_type = "application/octet-stream")))]
pub async fn key(State(node): Shared, Path(name): Path<String>) -> Result<Response, Failure> {
    stream(node.key_file(&name)?, Part::default(), format!("key file {name}")).await
}

/// A blob, unless it has been pruned.
#[utoipa::path(get, path = "/blobs/{hash}", params(("hash" = Hash, Path), Part), responses((status = 200, content_type = "application/octet-stream")))]
pub async fn blob(
    State(node): Shared,
    Path(hash): Path<Hash>,
    Query(part): Query<Part>,
) -> Result<Response, Failure> {
    stream(node.blob_file(hash), part, format!("blob {hash}, or it has been pruned")).await
}

/// Sends a transaction whose blob, the body, is too large for `/transactions`.
#[utoipa::path(post, path = "/uploads", params(("fhenode-envelope" = String, Header, description = "The envelope's JSON, in base64.")), request_body(content_type = "application/octet-stream"), responses((status = 200, body = Receipt)))]
pub async fn upload(State(node): Shared, headers: HeaderMap, body: Body) -> Answer<Receipt> {
    let header = headers
        .get(ENVELOPE_HEADER)
        .and_then(|value| Bytes::try_from(value.to_str().ok()?.to_owned()).ok());
    let envelope: Option<Envelope> = header.and_then(|bytes| serde_json::from_slice(&bytes.0).ok());
    let envelope = envelope.ok_or_else(|| {
        Refusal::new(code::MALFORMED, format!("the {ENVELOPE_HEADER} header holds no envelope"))
    })?;
    let claim = envelope.clone();
    let size = ask(&node, move |node| node.upload_size(&claim)).await?;
    let blob = Some(Bytes(read_body(body, size).await?.into()));
    submit(State(node), Json(Submission { envelope, blob })).await
}

/// Upgrades to `fhenode-dispatch`, the encrypted channel between a dispatch's target and the cloud.
#[utoipa::path(get, path = "/contracts/{contract}/channel", params(("contract" = Address, Path)), responses((status = 101, description = "The channel's handshake follows.")))]
pub async fn channel(
    State(node): Shared,
    Path(contract): Path<Address>,
    Extension(place): Extension<Arc<Place>>,
    request: Request,
) -> Result<Response, Failure> {
    if request.headers().get(header::UPGRADE).is_none_or(|protocol| protocol != UPGRADE) {
        return Err(
            Refusal::new(code::MALFORMED, format!("this route upgrades to {UPGRADE}")).into()
        );
    }
    tokio::spawn(async move {
        let stream = detach(hyper::upgrade::on(request).await.ok()?)?;
        let serve = move || {
            node.serve_target(contract, stream);
            drop(place);
        };
        // A thread of its own, so that runs cannot use up those that answer queries.
        std::thread::Builder::new().name("cloud".into()).spawn(serve).ok()
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, UPGRADE)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}
