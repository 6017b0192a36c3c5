//! The interface between the scheduler and whoever does the cryptography.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_types::state::Fault;
use fhenode_types::work::Work;
use fhenode_types::{Handle, Hash};

/// Compressed ciphertexts by handle.
pub type Stored = BTreeMap<Handle, Vec<u8>>;
/// What a job yields.
pub type Outputs = Vec<Vec<u8>>;

/// A worker runs one job of each lane at a time, so that no kind of job waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Lane {
    /// The oldest transactions, so that everything finishes.
    Oldest,
    /// Each account's next cheap ones, so that nobody waits for another's backlog.
    Shortest,
    /// Reveals and trials.
    Preproc,
}

impl Lane {
    /// Every lane.
    pub const ALL: [Self; 3] = [Self::Oldest, Self::Shortest, Self::Preproc];
}

/// Whole transactions' work, with everything that it reads.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Evaluation {
    /// In the order of their transactions.
    pub works: Vec<Work>,
    /// The results that are worth keeping.
    pub outputs: Vec<Handle>,
    /// The earlier values that the work reads.
    pub stored: Stored,
    /// The proven input lists.
    pub blobs: BTreeMap<Hash, Vec<u8>>,
}

/// Something to compute with public keys only. Running it twice does no harm.
#[derive(BorshSerialize, BorshDeserialize)]
#[allow(missing_docs)]
pub enum Job {
    /// Yields the compressed ciphertext of each output.
    Evaluate(Evaluation),
    /// Yields one packed ciphertext for each list of handles.
    Preproc { requests: Vec<Vec<Handle>>, stored: Stored },
    /// Yields a fresh packed ciphertext of a known message, on which a new committee is tried.
    /// The nonce keeps an earlier trial's result from passing for this one's.
    Trial { message: u8, nonce: u64 },
}

/// Does the cryptography.
pub trait Worker: Send + Sync + 'static {
    /// How many jobs of `lane` it can run at once, as of now.
    fn capacity(&self, lane: Lane) -> usize;

    /// Runs a job to its end.
    fn run(&self, lane: Lane, job: &Job) -> Result<Outputs, Fault>;
}
