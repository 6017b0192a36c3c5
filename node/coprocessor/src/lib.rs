//! The coprocessor: turns the ledger's pending work into ciphertexts, and requests into Preproc
//! outputs.
//!
//! All that it knows is in the ledger, so a restart resumes where the last batch ended. The
//! cryptography sits behind [`Worker`], whose jobs and results are plain bytes.

mod evaluation;
mod local;
mod reveals;
mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_ledger::Ledger;
use fhenode_types::state::Fault;
use fhenode_types::work::Work;
use fhenode_types::{Handle, Hash};
pub use local::{LocalWorker, messages};
use schedule::Lane;

/// Compressed ciphertexts by handle.
pub type Stored = BTreeMap<Handle, Vec<u8>>;

/// Whole transactions' work, with everything that it reads. Running it twice does no harm.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Job {
    /// In the order of their transactions.
    pub works: Vec<Work>,
    /// The results that are worth keeping.
    pub outputs: Vec<Handle>,
    /// The earlier values that the work reads.
    pub stored: Stored,
    /// The proven input lists.
    pub blobs: BTreeMap<Hash, Vec<u8>>,
}

/// Does the cryptography, with public keys only.
pub trait Worker: Send + Sync + 'static {
    /// The compressed ciphertext of each of the job's outputs.
    fn evaluate(&self, job: &Job) -> Result<Vec<Vec<u8>>, Fault>;

    /// One packed ciphertext for each list of handles.
    fn preproc(&self, requests: &[Vec<Handle>], stored: &Stored) -> Result<Vec<Vec<u8>>, Fault>;

    /// A fresh packed ciphertext of one known message, on which a new committee is tried.
    fn trial(&self, message: u8) -> Result<Vec<u8>, Fault>;
}

fn fault(cause: impl ToString) -> Fault {
    Fault(cause.to_string())
}

/// Starts a service with threads of its own, so that the system shares the cores between it, the
/// other services and the checking of proofs, however long each one's batches are.
fn start_pooled(
    ledger: &Arc<Ledger>,
    name: &'static str,
    mut step: impl FnMut(&Ledger) -> Result<(), Fault> + Send + 'static,
) -> Result<(), Fault> {
    let pool =
        rayon::ThreadPoolBuilder::new().thread_name(move |_| name.into()).build().map_err(fault)?;
    ledger.start_service(name, move |ledger| pool.install(|| step(ledger)))
}

/// Starts the coprocessor's services on `ledger`.
pub fn start(ledger: &Arc<Ledger>, worker: Arc<dyn Worker>) -> Result<(), Fault> {
    let claims = Arc::new(evaluation::Claims::default());
    for (name, lane) in [("oldest", Lane::Oldest), ("shortest", Lane::Shortest)] {
        let (worker, claims) = (worker.clone(), claims.clone());
        start_pooled(ledger, name, move |ledger| {
            evaluation::step(ledger, &*worker, &claims, lane)
        })?;
    }
    let maker = worker.clone();
    ledger.start_rotations(move || {
        let message = rand::random_range(0..16);
        Ok((message, maker.trial(message)?))
    })?;
    start_pooled(ledger, "preproc", move |ledger| reveals::prepare(ledger, &*worker))?;
    ledger.start_service("tickets", reveals::post())
}
