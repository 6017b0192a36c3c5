//! The processes that hold public keys only: the node, a worker, and a replay.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fhenode_client::{Client, Progress, compute};
use fhenode_contracts::Registry;
use fhenode_coprocessor::Worker;
use fhenode_coprocessor::nats::{Queue, Service};
pub use fhenode_ledger::Audit;
use fhenode_ledger::{Config, Ledger};
use fhenode_store::write_durably;
use tokio::net::TcpListener;

use crate::DataDir;
use crate::keys::Keys;

/// For the last receipts to reach their sockets.
const FAREWELL: Duration = Duration::from_millis(100);

/// How a node runs.
#[derive(Clone)]
pub struct Settings {
    /// Where it listens.
    pub address: SocketAddr,
    /// The least time between blocks.
    pub block_time: Duration,
    /// The NATS server of its workers. With none, it computes for itself.
    pub nats: Option<String>,
}

/// The ledger, the coprocessor and the API. Dropping it shuts it down in good order.
pub struct Node {
    ledger: Arc<Ledger>,
    listener: TcpListener,
    /// Where it listens.
    pub url: String,
}

fn assemble(
    folder: &DataDir,
    registry: Registry,
    settings: Settings,
    progress: &Progress,
) -> Result<Arc<Ledger>> {
    let (keys, secrets) = (Keys::of(folder)?, folder.validator());
    let (genesis, validator, cloud_key) = (&keys.genesis, secrets.account()?, secrets.cloud_key()?);
    ensure!(
        (validator.address(), &cloud_key.public()) == (genesis.validator, &genesis.cloud_key),
        "the keys in {} are not those that genesis names",
        secrets.0.display()
    );
    let config = Config {
        validator: validator.clone(),
        cloud_key,
        keys: folder.keys(),
        block_time: settings.block_time,
    };
    // First, so that a folder in use is refused before gigabytes are loaded or its queue is purged.
    let ledger = Ledger::open(&folder.0, keys.rules(registry)?, config)?;
    if !genesis.keys.is_empty() {
        let worker: Arc<dyn Worker> = match settings.nats {
            Some(url) => Arc::new(Queue::connect(&url, genesis, validator)?),
            None => Arc::new(keys.worker(true, 0, progress)?),
        };
        fhenode_coprocessor::start(&ledger, worker)?;
    }
    Ok(ledger)
}

impl Node {
    /// Binds its address, checks and expands the keys, and resumes any unfinished work.
    pub async fn start(
        folder: &DataDir,
        registry: Registry,
        settings: Settings,
        progress: Progress,
    ) -> Result<Self> {
        let address = settings.address;
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        let (url, own) = (format!("http://{}", listener.local_addr()?), folder.clone());
        let ledger = compute(move || assemble(&own, registry, settings, &progress)).await?;
        write_durably(&folder.url_file(), url.as_bytes())?;
        tracing::info!(url, chain = %ledger.rules.genesis.chain_id, "the node has started");
        Ok(Self { ledger, listener, url })
    }

    /// Serves until a fault stops the node. It may also be killed at any moment without loss.
    pub async fn serve(self) -> Result<()> {
        tokio::select! {
            () = fhenode_server::serve(&self.listener, self.ledger.clone()) => Ok(()),
            fault = self.ledger.stopped() => Err(fault).context("the node has stopped"),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.ledger.close();
        std::thread::sleep(FAREWELL);
        tracing::info!("the node has shut down");
    }
}

/// Readies a worker for the network of `node`, and returns its endless work.
pub async fn worker(
    folder: &DataDir,
    node: &Client,
    nats: &str,
    preproc: bool,
    threads: usize,
) -> Result<impl Future<Output = Result<()>> + use<>> {
    let (keys, progress) = (Keys::of(folder)?, node.progress.clone());
    ensure!(!keys.genesis.keys.is_empty(), "a network for dispatch alone has no work for a worker");
    let service = Service::connect(nats, &keys.genesis, folder.worker().account()?).await?;
    keys.fetch(node, preproc).await?;
    Ok(service.serve(Arc::new(compute(move || keys.worker(preproc, threads, &progress)).await?)))
}

/// Checks a stopped node's key files, and replays its chain.
pub fn verify(folder: &DataDir, registry: Registry, progress: &Progress) -> Result<Audit> {
    use rayon::prelude::*;
    let keys = Keys::of(folder)?;
    let audit = fhenode_ledger::verify(&folder.0, &keys.rules(registry)?, &**progress)?;
    progress("checking the key files");
    keys.genesis.keys.par_iter().try_for_each(|(name, _)| keys.read(name).map(drop))?;
    Ok(audit)
}
