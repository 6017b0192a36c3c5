//! The node: the ledger, the coprocessor and the API in one process, with public keys only.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fhenode_client::{Progress, compute};
use fhenode_contracts::Registry;
use fhenode_contracts::builtin::Dispatch;
use fhenode_coprocessor::LocalWorker;
use fhenode_fhe::{Engine, Error, EvaluationKey, InputKey};
use fhenode_ledger::{Config, Ledger, Verifier};
use fhenode_store::write_durably;
use fhenode_tulva::{PreprocKey, PublicKey, Scheme};
use fhenode_types::{Genesis, Refusal, code, files};
use tokio::net::TcpListener;

use crate::DataDir;

/// A node that has loaded its keys and holds its port.
pub struct Node {
    ledger: Arc<Ledger>,
    listener: TcpListener,
    /// Where it listens.
    pub url: String,
}

fn key_file(folder: &DataDir, genesis: &Genesis, name: &str) -> Result<Vec<u8>> {
    let bytes = crate::folder::read(&folder.keys().join(name))?;
    genesis.check_key(name, &bytes)?;
    Ok(bytes)
}

fn verifier(key: Arc<InputKey>) -> Verifier {
    Box::new(move |list, widths, binding| {
        key.verify(list, widths, binding).map_err(|cause| match cause {
            Error::BadProof => Refusal::new(code::BAD_PROOF, cause),
            Error::TooLarge => Refusal::new(code::TOO_LARGE, cause),
            _ => Refusal::new(code::BAD_INPUT, cause),
        })
    })
}

fn assemble(
    folder: &DataDir,
    registry: Registry,
    block_time: Duration,
    progress: &Progress,
) -> Result<Arc<Ledger>> {
    let genesis = folder.genesis()?;
    let cloud_key = folder.validator().cloud_key()?;
    let validator = folder.validator().account()?;
    ensure!(
        (validator.address(), cloud_key.public()) == (genesis.validator, genesis.cloud_key.clone()),
        "the keys in {} are not those that genesis names",
        folder.validator().0.display()
    );
    let mut config = Config {
        validator,
        cloud_key,
        registry: Registry::default().with(Dispatch),
        keys: folder.keys(),
        committee: None,
        verifier: Box::new(|_, _, _| {
            Err(Refusal::new(code::BAD_INPUT, "this network has no FHE keys"))
        }),
        block_time,
        genesis: genesis.clone(),
    };
    if genesis.keys.is_empty() {
        return Ok(Ledger::open(&folder.0, config)?);
    }
    crate::check_memory(&genesis.params)?;
    let read = |name: &str| key_file(folder, &genesis, name);
    let input_key = Arc::new(InputKey::from_bytes(&read(files::INPUT)?, &read(files::CRS)?)?);
    let scheme = Scheme::new(genesis.params.clone());
    let committee_key = PublicKey::from_bytes(&scheme, &read(files::COMMITTEE)?)?;
    config.committee = Some((scheme, committee_key));
    // First, so that a folder in use is refused before gigabytes are loaded.
    let ledger = Ledger::open(
        &folder.0,
        Config { registry, verifier: verifier(input_key.clone()), ..config },
    )?;

    progress("expanding the evaluation key");
    let engine = Engine::new(EvaluationKey::from_bytes(&read(files::EVALUATION)?)?)?;
    let (sections, begun) = (PreprocKey::sections(&genesis.params), AtomicUsize::new(1));
    let preproc_key = PreprocKey::load(&genesis.params, |index| {
        progress(&format!(
            "expanding the Preproc key, part {} of {sections}",
            begun.fetch_add(1, Ordering::Relaxed)
        ));
        read(&files::preproc(index))
    })?;
    let worker = LocalWorker::new(engine, input_key, Scheme::new(genesis.params), preproc_key);
    fhenode_coprocessor::start(&ledger, Arc::new(worker))?;
    Ok(ledger)
}

impl Node {
    /// Binds `address`, checks and expands the keys, and resumes any unfinished work.
    pub async fn start(
        folder: &DataDir,
        registry: Registry,
        address: SocketAddr,
        block_time: Duration,
        progress: Progress,
    ) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let own = folder.clone();
        let ledger = compute(move || assemble(&own, registry, block_time, &progress)).await?;
        write_durably(&folder.url_file(), url.as_bytes())?;
        Ok(Self { ledger, listener, url })
    }

    /// Serves until a fault stops the node. It may also be killed at any moment without loss.
    pub async fn serve(self) -> Result<()> {
        tokio::select! {
            () = fhenode_server::serve(self.listener, self.ledger.clone()) => Ok(()),
            fault = self.ledger.stopped() => Err(fault).context("the node has stopped"),
        }
    }
}
