//! The ledger: admission, ordering, execution and blocks, and the committee's system module.
//!
//! A transaction is checked off the block thread, executed on it, and committed with its block in
//! one batch. It then is *rejected* (never included), *reverted* (included, with only its nonce
//! spent) or done. A [`Fault`] is the node's own, and stops it.

mod admission;
mod blocks;
mod cloud;
mod committee;
mod door;
mod execute;
mod graph;
mod load;
mod mempool;
mod metrics;
mod queries;
mod roles;
mod rotation;
mod services;
pub mod tables;
mod tasks;
mod update;
mod verify;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, mpsc};
use std::time::{Duration, SystemTime};

pub use committee::PRIVATE_LIFETIME;
use fhenode_contracts::Registry;
use fhenode_store::{Blobs, Tree};
use fhenode_tulva::{PublicKey, Scheme};
use fhenode_types::sealing::SealingKey;
use fhenode_types::state::{Fault, State};
use fhenode_types::{Account, Genesis, Refusal};
pub use load::{Load, preproc_price};
pub use metrics::Metrics;
use tokio::sync::watch;
pub use update::Update;
pub use verify::{Audit, verify};

/// How long a shutdown waits for admitted transactions to get their block.
const DRAIN: Duration = Duration::from_secs(3);

/// Checks that a list holds inputs of these widths, proven for this binding.
pub type Verifier = Box<dyn Fn(&[u8], &[u16], &[u8]) -> Result<(), Refusal> + Send + Sync>;

/// All that decides whether a block is valid. None of it is secret.
pub struct Rules {
    /// The network's fixed settings.
    pub genesis: Genesis,
    /// The kinds of contract.
    pub registry: Registry,
    /// Tulva's tables and public key, unless the network is for dispatch alone.
    pub committee: Option<(Scheme, PublicKey)>,
    /// Checks proven inputs.
    pub verifier: Verifier,
}

/// The validator's own settings. Its only secrets are a signing key and a sealing key.
pub struct Config {
    /// Signs blocks and system transactions.
    pub validator: Account,
    /// The folder of public key files.
    pub keys: PathBuf,
    /// Opens what is sealed to the dispatch cloud.
    pub cloud_key: SealingKey,
    /// The least time between blocks.
    pub block_time: Duration,
}

/// A running chain.
pub struct Ledger {
    /// What it follows.
    pub rules: Rules,
    config: Config,
    /// Written only while a batch goes to disk, so readers see whole, durable batches.
    store: RwLock<(Tree, Load)>,
    /// Bulk data.
    pub blobs: Blobs,
    /// What `/metrics` serves.
    pub metrics: Metrics,
    door: door::Door,
    queue: mpsc::Sender<mempool::Waiting>,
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

/// Takes a lock even after a panic under it, since that has already stopped the node.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_store(folder: &Path, genesis: &Genesis) -> Result<(Tree, Blobs), Fault> {
    let tree = Tree::open(&folder.join("chain"))?;
    if tables::CHAIN_ID.get(&tree, &())?.is_some_and(|id| id != genesis.chain_id) {
        return Err(Fault(format!("{} holds the chain of another genesis", folder.display())));
    }
    Ok((tree, Blobs::new(folder.join("blobs"))))
}

impl Ledger {
    /// Opens or creates the chain in `folder`, and starts making blocks.
    pub fn open(folder: &Path, rules: Rules, config: Config) -> Result<Arc<Self>, Fault> {
        let (tree, blobs) = open_store(folder, &rules.genesis)?;
        blobs.sweep(|hash| tables::BLOB_USES.contains(&tree, &hash))?;
        let (load, (queue, arrivals)) = (Load::read(&tree)?, mpsc::channel());
        let ledger = Arc::new(Self {
            rules,
            config,
            store: RwLock::new((tree, load)),
            blobs,
            metrics: Metrics::new(),
            door: door::Door::default(),
            queue,
            system_turn: Mutex::new(()),
            runs: cloud::Runs::default(),
            changes: watch::Sender::new(()),
            fault: watch::Sender::new(None),
        });
        ledger.update(|update| {
            if !tables::CHAIN_ID.contains(&update.state, &())? {
                tables::found(&mut update.state, &ledger.rules.genesis);
            }
            Ok(())
        })?;
        ledger.spawn("blocks", move |ledger| ledger.make_blocks(&arrivals))?;
        ledger.start_service("requests", services::tend_requests)?;
        Ok(ledger)
    }

    /// Runs `read` on one consistent, durable state.
    pub fn view<T>(&self, read: impl FnOnce(&dyn State) -> T) -> T {
        self.view_load(|state, _| read(state))
    }

    /// As [`Self::view`], with what is unfinished in that state.
    pub fn view_load<T>(&self, read: impl FnOnce(&dyn State, &Load) -> T) -> T {
        let (tree, load) = &*self.store.read().unwrap_or_else(PoisonError::into_inner);
        read(tree, load)
    }

    /// Resolves when a fault has stopped the node.
    pub async fn stopped(&self) -> Fault {
        let mut watcher = self.fault.subscribe();
        let fault = watcher.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.expect("the ledger outlives this wait")
    }

    /// Turns new transactions away, answers the admitted ones, and ends all writing.
    pub fn close(&self) {
        self.door.shut(if self.fault.borrow().is_some() { Duration::ZERO } else { DRAIN });
        self.store.write().unwrap_or_else(PoisonError::into_inner).0.close();
    }
}
