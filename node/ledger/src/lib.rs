//! The ledger: admission, ordering, execution and blocks, and the committee's system module.
//!
//! A transaction is checked off the block thread, executed on it, and committed with its block in
//! one batch. It then is *rejected* (never included), *reverted* (included, with only its nonce
//! spent) or done. A [`Fault`] is the node's own, and stops it.

mod admission;
mod blocks;
mod cloud;
mod committee;
mod execute;
mod mempool;
mod queries;
mod rotation;
mod services;
pub mod tables;
mod tasks;
mod update;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError, RwLock, mpsc};
use std::time::{Duration, SystemTime};

pub use committee::PRIVATE_LIFETIME;
use fhenode_contracts::Registry;
use fhenode_store::{Blobs, Tree};
use fhenode_tulva::{PublicKey, Scheme};
use fhenode_types::sealing::SealingKey;
use fhenode_types::state::{Fault, State};
use fhenode_types::{Account, Epoch, Genesis, Refusal};
use tokio::sync::{Semaphore, watch};
pub use update::Update;

/// Checks that a list holds inputs of these widths, proven for this binding.
pub type Verifier = Box<dyn Fn(&[u8], &[u16], &[u8]) -> Result<(), Refusal> + Send + Sync>;

/// What a ledger is made from. Its only secrets are the validator's signing and sealing keys.
pub struct Config {
    /// The network's fixed settings.
    pub genesis: Genesis,
    /// Signs blocks and system transactions.
    pub validator: Account,
    /// The kinds of contract.
    pub registry: Registry,
    /// The folder of public key files.
    pub keys: PathBuf,
    /// Opens what is sealed to the dispatch cloud.
    pub cloud_key: SealingKey,
    /// Tulva's tables and public key, unless the network is for dispatch alone.
    pub committee: Option<(Scheme, PublicKey)>,
    /// Checks proven inputs.
    pub verifier: Verifier,
    /// The least time between blocks.
    pub block_time: Duration,
}

/// A running chain.
pub struct Ledger {
    /// What it was made from.
    pub config: Config,
    /// Written only while a batch goes to disk, so readers see whole, durable batches.
    tree: RwLock<Tree>,
    /// Bulk data.
    pub blobs: Blobs,
    queue: mpsc::Sender<mempool::Waiting>,
    /// One permit for each user transaction between arrival and its block.
    room: Arc<Semaphore>,
    backlog: AtomicU64,
    /// Held while the validator's next nonce is in use.
    system_turn: Mutex<()>,
    runs: cloud::Runs,
    changes: watch::Sender<()>,
    fault: watch::Sender<Option<Fault>>,
}

/// The time in Unix seconds.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Ledger {
    /// Opens or creates the chain in `folder`, and starts making blocks.
    pub fn open(folder: &Path, config: Config) -> Result<Arc<Self>, Fault> {
        let tree = Tree::open(&folder.join("chain"))?;
        if tables::CHAIN_ID.get(&tree, &())?.is_some_and(|id| id != config.genesis.chain_id) {
            return Err(Fault(format!("{} holds the chain of another genesis", folder.display())));
        }
        let blobs =
            Blobs::open(&folder.join("blobs"), |hash| tables::BLOB_USES.contains(&tree, &hash))?;
        let (queue, arrivals) = mpsc::channel();
        let ledger = Arc::new(Self {
            config,
            tree: RwLock::new(tree),
            blobs,
            queue,
            room: Arc::new(Semaphore::new(admission::MAX_WAITING)),
            backlog: AtomicU64::new(0),
            system_turn: Mutex::new(()),
            runs: cloud::Runs::default(),
            changes: watch::Sender::new(()),
            fault: watch::Sender::new(None),
        });
        ledger.update(|update| {
            let Genesis { chain_id, seats, candidates, .. } = &ledger.config.genesis;
            if !tables::CHAIN_ID.contains(&update.state, &())? {
                tables::CHAIN_ID.set(&mut update.state, &(), chain_id);
                tables::EPOCH.set(
                    &mut update.state,
                    &(),
                    &Epoch { seats: seats.clone(), ..Epoch::default() },
                );
                candidates.iter().for_each(|candidate| {
                    tables::CANDIDATES.set(&mut update.state, candidate, &())
                });
            }
            Ok(())
        })?;
        ledger.spawn("blocks", move |ledger| ledger.make_blocks(&arrivals))?;
        ledger.start_service("requests", services::tend_requests)?;
        Ok(ledger)
    }

    /// Runs `read` on one consistent, durable state.
    pub fn view<T>(&self, read: impl FnOnce(&dyn State) -> T) -> T {
        read(&*self.tree.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Resolves when a fault has stopped the node.
    pub async fn stopped(&self) -> Fault {
        let mut watcher = self.fault.subscribe();
        let fault = watcher.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.expect("the ledger outlives this wait")
    }
}
