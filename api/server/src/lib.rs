//! The HTTP API, over whatever implements [`Node`].

mod errors;
mod routes;
mod waiting;

use std::path::PathBuf;
use std::sync::Arc;

use fhenode_types::api::{AccountState, Answers, Deployed, Included, Status, Submission, Tasks};
use fhenode_types::{Address, Args, Block, Envelope, Genesis, Hash, Interface, Receipt, Refusal};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

/// The result of a query.
pub type Reply<T> = Result<T, Refusal>;

/// What the API serves. Methods may block, and never wait for the chain to change.
pub trait Node: Send + Sync + 'static {
    /// Fires after every change, so that a waiting query can try again.
    fn changes(&self) -> watch::Receiver<()>;
    /// The network's fixed settings.
    fn genesis(&self) -> &Genesis;
    /// Where a public key file is.
    fn key_file(&self, name: &str) -> Reply<PathBuf>;
    /// Up to `length` bytes of a blob that has not been pruned, from `offset` on.
    fn blob(&self, hash: Hash, offset: u64, length: u64) -> Reply<Vec<u8>>;
    /// The chain as of now.
    fn status(&self) -> Reply<Status>;
    /// An account's state.
    fn account(&self, address: Address) -> Reply<AccountState>;
    /// The kinds of contract that can be deployed.
    fn kinds(&self) -> Vec<Interface>;
    /// A contract, by name or address.
    fn contract(&self, name: &str) -> Reply<Deployed>;
    /// Succeeds once no request numbered below `before` can still change a read of `contract`.
    fn settled(&self, contract: &str, before: u64) -> Reply<()>;
    /// A public read.
    fn read(&self, contract: &str, method: &str, args: &Args) -> Reply<Value>;
    /// Checks and queues a transaction. Its outcome follows on the channel.
    fn submit(&self, submission: Submission) -> Reply<oneshot::Receiver<Reply<Receipt>>>;
    /// An included transaction.
    fn transaction(&self, id: Hash) -> Reply<Included>;
    /// A block.
    fn block(&self, height: u64) -> Reply<Block>;
    /// A request and its shares.
    fn request(&self, id: u64) -> Reply<Answers>;
    /// What a member has yet to do.
    fn tasks(&self, member: Address) -> Reply<Tasks>;
    /// The size of the dealing that this transaction may bring, if one is wanted from its sender.
    fn dealing_size(&self, envelope: &Envelope) -> Reply<usize>;
}

/// Serves the API until the listener fails.
pub async fn serve(listener: TcpListener, node: Arc<dyn Node>) -> std::io::Result<()> {
    use axum::serve::ListenerExt;
    // Replies are small and awaited, so Nagle's delay would only add latency.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes::router(node)).await
}
