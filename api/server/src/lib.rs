//! The HTTP API, over whatever implements [`Node`].

mod bulk;
mod connections;
mod errors;
mod explorer;
mod lists;
mod openapi;
mod routes;
mod waiting;

use std::path::PathBuf;

pub use connections::serve;
use fhenode_types::api::{
    AccountState, Answers, Deployed, Graph, Included, Page, Status, Submission, Tasks,
};
use fhenode_types::{
    Address, Args, Block, Envelope, Epoch, Genesis, Hash, Interface, Receipt, Refusal, Request,
};
pub use lists::Paging;
use serde_json::Value;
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
    /// Where a blob is, unless it has been pruned.
    fn blob_file(&self, hash: Hash) -> PathBuf;
    /// The chain as of now.
    fn status(&self) -> Reply<Status>;
    /// Its figures, in Prometheus's OpenMetrics text.
    fn metrics(&self) -> Reply<String>;
    /// A page of the blocks.
    fn blocks(&self, paging: Paging) -> Reply<Page<Block>>;
    /// A page of the requests.
    fn requests(&self, paging: Paging) -> Reply<Page<Request>>;
    /// A page of the epochs.
    fn epochs(&self, paging: Paging) -> Reply<Page<Epoch>>;
    /// A page of the contracts.
    fn contracts(&self, paging: Paging) -> Reply<Page<Deployed>>;
    /// A page of a transaction's operations.
    fn graph(&self, id: Hash, paging: Paging) -> Reply<Graph>;
    /// An account's state.
    fn account(&self, address: Address) -> Reply<AccountState>;
    /// The kinds of contract that can be deployed.
    fn kinds(&self) -> Vec<Interface>;
    /// A contract, by name or address.
    fn contract(&self, name: &str) -> Reply<Deployed>;
    /// Succeeds once no request numbered below `before` can still change a read.
    fn settled(&self, before: u64) -> Reply<()>;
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
    /// The most bytes that this transaction's blob may have, if it may be uploaded.
    fn upload_size(&self, envelope: &Envelope) -> Reply<usize>;
    /// Acts as the cloud of a dispatch contract, for as long as its target is on `stream`.
    fn serve_target(&self, contract: Address, stream: std::net::TcpStream);
}
