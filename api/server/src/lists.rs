//! The paged routes. Every list is numbered, and is served from its newest entry back.

use std::ops::Range;

use axum::Json;
use axum::extract::{Path, Query, State};
use fhenode_types::api::{Deployed, Graph, Page};
use fhenode_types::{Block, Epoch, Hash, Request};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::Reply;
use crate::routes::{Answer, Shared};
use crate::waiting::{Wait, ask};

const MAX_ITEMS: usize = 100;

/// Which page of a list to give.
#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Give only entries numbered below this.
    before: Option<u64>,
    /// The most entries to give, from 1 to 100, which is the default.
    limit: Option<usize>,
}

impl Paging {
    /// The page of the list that has these `numbers`.
    pub fn cut<T>(self, numbers: Range<u64>, entry: impl FnMut(u64) -> Reply<T>) -> Reply<Page<T>> {
        let mut left = numbers.start..numbers.end.min(self.before.unwrap_or(u64::MAX));
        let limit = self.limit.unwrap_or(MAX_ITEMS).clamp(1, MAX_ITEMS);
        let items = left.by_ref().rev().take(limit).map(entry).collect::<Reply<_>>()?;
        Ok(Page { items, next: (!left.is_empty()).then_some(left.end) })
    }
}

/// Blocks, by height.
#[utoipa::path(get, path = "/blocks", params(Paging), responses((status = 200, body = Page<Block>)))]
pub async fn blocks(State(node): Shared, Query(paging): Query<Paging>) -> Answer<Page<Block>> {
    Ok(Json(ask(&node, move |node| node.blocks(paging)).await?))
}

/// Reveal requests, by id.
#[utoipa::path(get, path = "/requests", params(Paging), responses((status = 200, body = Page<Request>)))]
pub async fn requests(State(node): Shared, Query(paging): Query<Paging>) -> Answer<Page<Request>> {
    Ok(Json(ask(&node, move |node| node.requests(paging)).await?))
}

/// Committees, by epoch.
#[utoipa::path(get, path = "/epochs", params(Paging), responses((status = 200, body = Page<Epoch>)))]
pub async fn epochs(State(node): Shared, Query(paging): Query<Paging>) -> Answer<Page<Epoch>> {
    Ok(Json(ask(&node, move |node| node.epochs(paging)).await?))
}

/// Contracts, in the order of their blocks.
#[utoipa::path(get, path = "/contracts", params(Paging), responses((status = 200, body = Page<Deployed>)))]
pub async fn contracts(
    State(node): Shared,
    Query(paging): Query<Paging>,
) -> Answer<Page<Deployed>> {
    Ok(Json(ask(&node, move |node| node.contracts(paging)).await?))
}

/// A transaction's operations. It waits until they are computed.
#[utoipa::path(get, path = "/transactions/{id}/graph", params(("id" = Hash, Path), Paging, Wait), responses((status = 200, body = Graph)))]
pub async fn graph(
    State(node): Shared,
    Path(id): Path<Hash>,
    Query(paging): Query<Paging>,
    Query(wait): Query<Wait>,
) -> Answer<Graph> {
    let pending = |reply: &Reply<Graph>| reply.as_ref().is_ok_and(|graph| graph.pending);
    Ok(Json(wait.ask(&node, move |node| node.graph(id, paging), pending).await?))
}
