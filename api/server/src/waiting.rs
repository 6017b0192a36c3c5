//! Queries that wait for the chain to change, so that clients need not poll.

use std::sync::Arc;
use std::time::Duration;

use fhenode_types::{Refusal, code};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;

use crate::{Node, Reply};

const MAX_WAIT_SECONDS: u64 = 60;

/// How long a query may wait.
#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to wait for the answer, up to 60.
    #[serde(default)]
    #[param(required = false)]
    pub wait: u64,
}

/// Runs `query` off the async threads.
pub async fn ask<T: Send + 'static>(
    node: &Arc<dyn Node>,
    query: impl FnOnce(&dyn Node) -> Reply<T> + Send + 'static,
) -> Reply<T> {
    let node = node.clone();
    tokio::task::spawn_blocking(move || query(&*node))
        .await
        .map_err(|cause| Refusal::new(code::NODE_FAULT, cause))?
}

impl Wait {
    /// Repeats `query` after each change while `unfinished` holds, and returns its last reply.
    pub async fn ask<T: Send + 'static>(
        self,
        node: &Arc<dyn Node>,
        query: impl Fn(&dyn Node) -> Reply<T> + Clone + Send + 'static,
        unfinished: impl Fn(&Reply<T>) -> bool,
    ) -> Reply<T> {
        let deadline = Instant::now() + Duration::from_secs(self.wait.min(MAX_WAIT_SECONDS));
        let mut changes = node.changes();
        loop {
            let reply = ask(node, query.clone()).await;
            let over = !unfinished(&reply) || Instant::now() >= deadline;
            if over || !matches!(timeout_at(deadline, changes.changed()).await, Ok(Ok(()))) {
                return reply;
            }
        }
    }
}
