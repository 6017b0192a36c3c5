//! The client SDK: keeps accounts, proves inputs, signs, sends, waits and combines private reads.
//!
//! Plain values of encrypted arguments, and of private reads, never leave this process.

pub mod dispatch;
mod http;
mod keys;
mod names;
mod reads;
mod rotation;
mod transactions;
mod wallet;

use std::sync::Arc;
use std::time::Duration;

use fhenode_fhe::InputKey;
use fhenode_types::api::{AccountState, Answers, Deployed, Graph, Included, Status, Tasks};
use fhenode_types::{Address, Block, Genesis, Hash, Interface, Param, Refusal};
use http::Http;
pub use keys::Committee;
pub use names::addresses_in;
use tokio::sync::OnceCell;
pub use transactions::checked;
pub use wallet::Wallet;

/// Every failure has a stable code and names its cause.
pub type Result<T> = std::result::Result<T, Refusal>;

/// Receives a line on what a long operation is doing now.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// A connection to one node. Clones share what has been downloaded.
#[derive(Clone)]
pub struct Client {
    http: Http,
    genesis: Arc<Genesis>,
    input_key: Arc<OnceCell<Arc<InputKey>>>,
    committee: Arc<OnceCell<Arc<Committee>>>,
    turns: Arc<transactions::Turns>,
    /// Told what the client is waiting for.
    pub progress: Progress,
    /// How long a read waits with no new share before it gives up. Computing is always awaited.
    pub patience: Duration,
}

impl Client {
    /// Connects to the node at `url`, and takes its word for the genesis.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::pinned(url, Http::new(url)?.get(&["genesis"], &[]).await?)
    }

    /// A client for the network of `genesis`, whatever the node at `url` may claim.
    pub fn pinned(url: &str, genesis: Genesis) -> Result<Self> {
        Ok(Self {
            http: Http::new(url)?,
            genesis: Arc::new(genesis),
            input_key: Arc::default(),
            committee: Arc::default(),
            turns: Arc::default(),
            progress: Arc::new(|_| {}),
            patience: Duration::from_secs(30),
        })
    }

    /// The network's fixed settings.
    pub fn genesis(&self) -> &Genesis {
        &self.genesis
    }

    /// The chain as of now.
    pub async fn status(&self) -> Result<Status> {
        self.http.get(&["status"], &[]).await
    }

    /// The chain once it has passed `height`, or after `wait` seconds.
    pub async fn status_after(&self, height: u64, wait: u64) -> Result<Status> {
        self.http.get(&["status"], &[("after", Some(height)), ("wait", Some(wait))]).await
    }

    /// The nonce of an account's next transaction.
    pub async fn nonce(&self, account: Address) -> Result<u64> {
        Ok(self.http.get::<AccountState>(&["accounts", &account.to_string()], &[]).await?.nonce)
    }

    /// The kinds of contract that can be deployed.
    pub async fn kinds(&self) -> Result<Vec<Interface>> {
        self.http.get(&["kinds"], &[]).await
    }

    /// The deploy arguments of `kind`, or none if there is no such kind.
    pub async fn settings_of(&self, kind: &str) -> Result<Vec<Param>> {
        let found = self.kinds().await?.into_iter().find(|interface| interface.kind == kind);
        Ok(found.map(|interface| interface.settings).unwrap_or_default())
    }

    /// A contract, by name or address.
    pub async fn contract(&self, name: &str) -> Result<Deployed> {
        self.http.get(&["contracts", name], &[]).await
    }

    /// An included transaction.
    pub async fn transaction(&self, id: Hash) -> Result<Included> {
        self.http.get(&["transactions", &id.to_string()], &[]).await
    }

    /// The last of a transaction's operations, once they are computed or after `wait` seconds.
    pub async fn graph(&self, id: Hash, wait: u64) -> Result<Graph> {
        self.http.get(&["transactions", &id.to_string(), "graph"], &[("wait", Some(wait))]).await
    }

    /// A block.
    pub async fn block(&self, height: u64) -> Result<Block> {
        self.http.get(&["blocks", &height.to_string()], &[]).await
    }

    /// A request and its shares, once it has changed `after` that height or after `wait` seconds.
    pub async fn request(&self, id: u64, after: Option<u64>, wait: u64) -> Result<Answers> {
        self.http
            .get(&["requests", &id.to_string()], &[("after", after), ("wait", Some(wait))])
            .await
    }

    /// What `member` has to do, once there is something `after` that height or after `wait` seconds.
    /// `epoch` is the latest whose start it has acted on.
    pub async fn tasks(
        &self,
        member: Address,
        epoch: u64,
        after: Option<u64>,
        wait: u64,
    ) -> Result<Tasks> {
        self.http
            .get(
                &["members", &member.to_string(), "tasks"],
                &[("epoch", Some(epoch)), ("after", after), ("wait", Some(wait))],
            )
            .await
    }
}

/// Runs heavy cryptography off the async threads.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|cause| std::panic::resume_unwind(cause.into_panic()))
}
