//! The JSON-RPC endpoint: relayer calls are answered, and the rest go on to the host.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Bridge;

const MAX_BODY_BYTES: usize = 32 << 20;

fn failure(id: &Value, code: i32, message: impl ToString) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message.to_string()}})
}

/// Any web page can post to loopback, and this endpoint decrypts for whoever asks.
async fn refuse_browsers(request: Request, next: Next) -> Response {
    if request.headers().contains_key(header::ORIGIN) {
        let refusal = failure(&Value::Null, -32600, "the bridge refuses requests from web pages");
        return (StatusCode::FORBIDDEN, Json(refusal)).into_response();
    }
    next.run(request).await
}

async fn answer(bridge: &Bridge, request: &Value) -> Value {
    let (id, Some(method)) = (&request["id"], request["method"].as_str()) else {
        return failure(&request["id"], -32600, "a request needs a method");
    };
    let reply = match method {
        // If it knew the host for anvil, the plugin would run its own mock.
        "anvil_nodeInfo" => return failure(id, -32601, "Method anvil_nodeInfo is not supported"),
        "evm_revert" | "anvil_revert" | "hardhat_reset" | "anvil_reset" => {
            bridge.rewind(request).await
        }
        "eth_sendTransaction" | "eth_sendRawTransaction" => {
            bridge.host.send(request).await.inspect(|_| bridge.mined.notify_one())
        }
        _ if method.starts_with("fhevm_") => {
            let result = bridge.relay(method, &request["params"]).await;
            result.map(|result| json!({"jsonrpc": "2.0", "id": id, "result": result}))
        }
        _ => bridge.host.forward(request).await,
    };
    reply.unwrap_or_else(|cause| failure(id, -32000, format!("{cause:#}")))
}

async fn handle(State(bridge): State<Arc<Bridge>>, body: axum::body::Bytes) -> Json<Value> {
    let reply = async move {
        match serde_json::from_slice(&body) {
            Err(cause) => failure(&Value::Null, -32700, cause),
            Ok(Value::Array(batch)) => {
                let mut replies = Vec::new();
                for request in &batch {
                    replies.push(answer(&bridge, request).await);
                }
                replies.into()
            }
            Ok(request) => answer(&bridge, &request).await,
        }
    };
    // A task of its own, so that a client that hangs up cannot stop a step halfway.
    Json(tokio::spawn(reply).await.unwrap_or_else(|cause| failure(&Value::Null, -32603, cause)))
}

pub async fn serve(listener: TcpListener, bridge: Arc<Bridge>) -> Result<()> {
    anyhow::ensure!(
        listener.local_addr()?.ip().is_loopback(),
        "the bridge listens on loopback only"
    );
    let router = Router::new()
        .route("/", post(handle))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(refuse_browsers));
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, router.with_state(bridge)).await?)
}
