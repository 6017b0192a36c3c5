//! A folder's public keys, checked against genesis and expanded for the node or a worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use fhenode_client::{Client, Progress};
use fhenode_contracts::Registry;
use fhenode_contracts::builtin::Dispatch;
use fhenode_coprocessor::LocalWorker;
use fhenode_evm::Mirror;
use fhenode_fhe::{Engine, Error, EvaluationKey, InputKey};
use fhenode_ledger::{Rules, Verifier};
use fhenode_store::write_durably;
use fhenode_tulva::{PreprocKey, PublicKey, Scheme};
use fhenode_types::{Genesis, Refusal, code, files};
use tokio::sync::Mutex;

use crate::DataDir;

pub struct Keys {
    folder: DataDir,
    pub genesis: Genesis,
    /// The verifier and the worker share it.
    input: std::sync::OnceLock<Arc<InputKey>>,
}

/// Proofs are checked in order of arrival, one for each two cores. In a shared pool, a thread that
/// waits takes up later proofs, and the first receipt would wait for them all.
fn verifier(key: Arc<InputKey>) -> Result<Verifier> {
    let pool = |_| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(2)
            .thread_name(|_| "proofs".into())
            .build()
            .map(Mutex::new)
    };
    let pools = (0..std::thread::available_parallelism()?.get().div_ceil(2)).map(pool);
    let (pools, arrivals) = (pools.collect::<Result<Vec<_>, _>>()?, AtomicUsize::new(0));
    Ok(Box::new(move |list, widths, binding| {
        let pool = pools[arrivals.fetch_add(1, Ordering::Relaxed) % pools.len()].blocking_lock();
        pool.install(|| key.verify(list, widths, binding)).map_err(|cause| match cause {
            Error::BadProof => Refusal::new(code::BAD_PROOF, cause),
            Error::TooLarge => Refusal::new(code::TOO_LARGE, cause),
            _ => Refusal::new(code::BAD_INPUT, cause),
        })
    }))
}

impl Keys {
    pub fn of(folder: &DataDir) -> Result<Self> {
        Ok(Self { genesis: folder.genesis()?, folder: folder.clone(), input: Default::default() })
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.keys().join(name);
        let bytes = crate::folder::read(&path)?;
        self.genesis
            .check_key(name, &bytes)
            .with_context(|| format!("{} is damaged", path.display()))?;
        Ok(bytes)
    }

    /// Downloads the files that a worker needs and this folder lacks, or holds damaged.
    pub async fn fetch(&self, node: &Client, preproc: bool) -> Result<()> {
        let sections = (0..PreprocKey::sections(&self.genesis.params)).filter(|_| preproc);
        for name in [files::INPUT, files::CRS, files::EVALUATION]
            .map(String::from)
            .into_iter()
            .chain(sections.map(files::preproc))
        {
            if self.read(&name).is_err() {
                (node.progress)(&format!("fetching {name}"));
                write_durably(&self.folder.keys().join(&name), &node.key_file(&name).await?)?;
            }
        }
        Ok(())
    }

    fn input(&self) -> Result<Arc<InputKey>> {
        if let Some(key) = self.input.get() {
            return Ok(key.clone());
        }
        let key = InputKey::from_bytes(&self.read(files::INPUT)?, &self.read(files::CRS)?)?;
        Ok(self.input.get_or_init(|| Arc::new(key)).clone())
    }

    /// The chain's rules. Only an ordinary network runs the contracts of `registry`.
    pub fn rules(&self, registry: Registry) -> Result<Rules> {
        let genesis = self.genesis.clone();
        if genesis.keys.is_empty() {
            let verifier: Verifier = Box::new(|_, _, _| {
                Err(Refusal::new(code::BAD_INPUT, "this network has no FHE keys"))
            });
            return Ok(Rules {
                genesis,
                registry: Registry::default().with(Dispatch),
                committee: None,
                verifier,
            });
        }
        let registry = if genesis.solidity { Registry::default().with(Mirror) } else { registry };
        let scheme = Scheme::new(genesis.params.clone());
        let key = PublicKey::from_bytes(&scheme, &self.read(files::COMMITTEE)?)?;
        Ok(Rules {
            genesis,
            registry,
            committee: Some((scheme, key)),
            verifier: verifier(self.input()?)?,
        })
    }

    pub fn worker(
        &self,
        preproc: bool,
        threads: usize,
        progress: &Progress,
    ) -> Result<LocalWorker> {
        let params = &self.genesis.params;
        preproc.then(|| crate::check_memory(params)).transpose()?;
        progress("expanding the evaluation key");
        let engine = Engine::new(EvaluationKey::from_bytes(&self.read(files::EVALUATION)?)?)?;
        let (sections, begun) = (PreprocKey::sections(params), AtomicUsize::new(1));
        let section = |index| {
            progress(&format!(
                "expanding the Preproc key, part {} of {sections}",
                begun.fetch_add(1, Ordering::Relaxed)
            ));
            self.read(&files::preproc(index))
        };
        let preproc_key = preproc.then(|| PreprocKey::load(params, section)).transpose()?;
        Ok(LocalWorker::new(
            engine,
            self.input()?,
            Scheme::new(params.clone()),
            preproc_key,
            threads,
        )?)
    }
}
