//! The routes. Their doc comments are the OpenAPI descriptions.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use fhenode_types::api::{
    AccountState, Answers, Deployed, Health, Included, Status, Submission, Tasks,
};
use fhenode_types::{Address, Args, Block, Genesis, Hash, Interface, Receipt, Refusal, code};
use serde::Deserialize;
use serde_json::Value;

use utoipa::IntoParams;

use crate::errors::{Failure, reshape};
use crate::waiting::{Wait, ask};
use crate::{Node, Reply, bulk, explorer, lists, openapi};

pub type Shared = State<Arc<dyn Node>>;
pub type Answer<T> = Result<Json<T>, Failure>;

pub fn router(node: Arc<dyn Node>) -> Router {
    explorer::router()
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route("/genesis", get(genesis))
        .route("/keys/{name}", get(bulk::key))
        .route("/blobs/{hash}", get(bulk::blob))
        .route("/status", get(status))
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .route("/blocks", get(lists::blocks))
        .route("/requests", get(lists::requests))
        .route("/epochs", get(lists::epochs))
        .route("/contracts", get(lists::contracts))
        .route("/transactions/{id}/graph", get(lists::graph))
        .route("/accounts/{address}", get(account))
        .route("/kinds", get(kinds))
        .route("/contracts/{contract}", get(contract))
        .route("/settled", get(settled))
        .route("/contracts/{contract}/reads/{method}", post(read))
        .route("/transactions", post(submit))
        .route("/transactions/{id}", get(transaction))
        .route("/contracts/{contract}/channel", get(bulk::channel))
        .route("/blocks/{height}", get(block))
        .route("/requests/{id}", get(request))
        .route("/members/{address}/tasks", get(tasks))
        .layer(middleware::from_fn(bulk::buffer))
        .route("/uploads", post(bulk::upload))
        .layer(middleware::map_response(reshape))
        .with_state(node)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct After {
    /// Wait for a state later than this height.
    after: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Before {
    /// Wait only for requests numbered below this. The default is all those made so far.
    before: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Known {
    /// The latest epoch whose start the member has acted on.
    epoch: Option<u64>,
}

impl Before {
    async fn resolve(self, node: &Arc<dyn Node>) -> Reply<u64> {
        ask(node, move |node| self.before.map_or_else(|| Ok(node.status()?.requests), Ok)).await
    }
}

fn is_pending<T>(reply: &Reply<T>) -> bool {
    reply.as_ref().is_err_and(Refusal::is_pending)
}

fn is_absent<T>(reply: &Reply<T>) -> bool {
    reply.as_ref().is_err_and(|refusal| refusal.code == code::NOT_FOUND)
}

/// The network's fixed settings.
#[utoipa::path(get, path = "/genesis", responses((status = 200, body = Genesis)))]
pub async fn genesis(State(node): Shared) -> Json<Genesis> {
    Json(node.genesis().clone())
}

/// The chain as of now.
#[utoipa::path(get, path = "/status", params(After, Wait), responses((status = 200, body = Status)))]
pub async fn status(
    State(node): Shared,
    Query(After { after }): Query<After>,
    Query(wait): Query<Wait>,
) -> Answer<Status> {
    let stale =
        |reply: &Reply<Status>| reply.as_ref().is_ok_and(|status| Some(status.height) <= after);
    Ok(Json(wait.ask(&node, |node| node.status(), stale).await?))
}

/// Succeeds while the node can read and write its chain.
#[utoipa::path(get, path = "/health", responses((status = 200, body = Health)))]
pub async fn health(State(node): Shared) -> Answer<Health> {
    let Status { height, coprocessor, .. } = ask(&node, |node| node.status()).await?;
    Ok(Json(Health { height, workers: coprocessor.workers }))
}

/// Counters, gauges and histograms for Prometheus.
#[utoipa::path(get, path = "/metrics", responses((status = 200, content_type = "application/openmetrics-text")))]
pub async fn metrics(State(node): Shared) -> Result<impl IntoResponse, Failure> {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], ask(&node, |node| node.metrics()).await?))
}

/// An account's next nonce.
#[utoipa::path(get, path = "/accounts/{address}", params(("address" = Address, Path)), responses((status = 200, body = AccountState)))]
pub async fn account(State(node): Shared, Path(address): Path<Address>) -> Answer<AccountState> {
    Ok(Json(ask(&node, move |node| node.account(address)).await?))
}

/// The kinds of contract that can be deployed.
#[utoipa::path(get, path = "/kinds", responses((status = 200, body = Vec<Interface>)))]
pub async fn kinds(State(node): Shared) -> Json<Vec<Interface>> {
    Json(node.kinds())
}

/// A contract and its methods, by name or address.
#[utoipa::path(get, path = "/contracts/{contract}", params(("contract" = String, Path)), responses((status = 200, body = Deployed)))]
pub async fn contract(State(node): Shared, Path(name): Path<String>) -> Answer<Deployed> {
    Ok(Json(ask(&node, move |node| node.contract(&name)).await?))
}

/// Succeeds once no earlier request can change a read. Ask before a private read.
#[utoipa::path(get, path = "/settled", params( Before, Wait), responses((status = 200, body = bool, content_type = "application/json")))]
pub async fn settled(
    State(node): Shared,
    Query(before): Query<Before>,
    Query(wait): Query<Wait>,
) -> Answer<bool> {
    let before = before.resolve(&node).await?;
    wait.ask(&node, move |node| node.settled(before), is_pending).await?;
    Ok(Json(true))
}

/// Makes a public read, with the arguments as the body, once earlier requests are settled.
#[utoipa::path(post, path = "/contracts/{contract}/reads/{method}", params(("contract" = String, Path), ("method" = String, Path), Before, Wait), request_body = std::collections::BTreeMap<String, fhenode_types::Json>, responses((status = 200, body = fhenode_types::Json)))]
pub async fn read(
    State(node): Shared,
    Path((name, method)): Path<(String, String)>,
    Query(before): Query<Before>,
    Query(wait): Query<Wait>,
    Json(args): Json<Args>,
) -> Answer<Value> {
    let before = before.resolve(&node).await?;
    let query =
        move |node: &dyn Node| node.settled(before).and_then(|()| node.read(&name, &method, &args));
    Ok(Json(wait.ask(&node, query, is_pending).await?))
}

/// Sends a transaction, and answers with its receipt once its block is on disk.
///
/// A reverted transaction has a receipt too. Any 4xx status means that it was not included.
#[utoipa::path(post, path = "/transactions", request_body = Submission, responses((status = 200, body = Receipt)))]
pub async fn submit(State(node): Shared, Json(submission): Json<Submission>) -> Answer<Receipt> {
    let outcome = ask(&node, move |node| node.submit(submission)).await?;
    let stopped = |_| Refusal::new(code::NODE_FAULT, "the node stopped before it made a block");
    Ok(Json(outcome.await.map_err(stopped)??))
}

/// An included transaction and its receipt.
#[utoipa::path(get, path = "/transactions/{id}", params(("id" = Hash, Path), Wait), responses((status = 200, body = Included)))]
pub async fn transaction(
    State(node): Shared,
    Path(id): Path<Hash>,
    Query(wait): Query<Wait>,
) -> Answer<Included> {
    Ok(Json(wait.ask(&node, move |node| node.transaction(id), is_absent).await?))
}

/// A block. Wait for the next height to follow the chain.
#[utoipa::path(get, path = "/blocks/{height}", params(("height" = u64, Path), Wait), responses((status = 200, body = Block)))]
pub async fn block(
    State(node): Shared,
    Path(height): Path<u64>,
    Query(wait): Query<Wait>,
) -> Answer<Block> {
    Ok(Json(wait.ask(&node, move |node| node.block(height), is_absent).await?))
}

/// A reveal request and its shares.
#[utoipa::path(get, path = "/requests/{id}", params(("id" = u64, Path), After, Wait), responses((status = 200, body = Answers)))]
pub async fn request(
    State(node): Shared,
    Path(id): Path<u64>,
    Query(After { after }): Query<After>,
    Query(wait): Query<Wait>,
) -> Answer<Answers> {
    let stale = |reply: &Reply<Answers>| {
        reply.as_ref().is_ok_and(|found| Some(found.request.updated) <= after)
    };
    Ok(Json(wait.ask(&node, move |node| node.request(id), stale).await?))
}

/// What a committee member has yet to do. It waits until there is something.
#[utoipa::path(get, path = "/members/{address}/tasks", params(("address" = Address, Path), Known, After, Wait), responses((status = 200, body = Tasks)))]
pub async fn tasks(
    State(node): Shared,
    Path(member): Path<Address>,
    Query(Known { epoch }): Query<Known>,
    Query(After { after }): Query<After>,
    Query(wait): Query<Wait>,
) -> Answer<Tasks> {
    let idle = |reply: &Reply<Tasks>| {
        reply
            .as_ref()
            .is_ok_and(|tasks| tasks.is_empty(epoch.unwrap_or(0)) || Some(tasks.height) <= after)
    };
    Ok(Json(wait.ask(&node, move |node| node.tasks(member), idle).await?))
}
