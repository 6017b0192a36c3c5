//! What the ledger stores, beside the tables of the contract runtime.

use borsh::{BorshDeserialize, BorshSerialize};
pub use fhenode_contracts::runtime::tables::USES;
use fhenode_contracts::runtime::tables::{OPEN, REQUESTS};
use fhenode_types::state::{Fault, State, Table};
use fhenode_types::work::Work;
use fhenode_types::{
    Address, Block, Bytes, Envelope, Epoch, Handle, Hash, Receipt, Request, Rotation,
};

// The state that blocks commit to.
pub(crate) const NONCES: Table<Address, u64> = Table::new("nonce/");
pub(crate) const RECEIPTS: Table<Hash, Receipt> = Table::new("receipt/");
/// The sitting committee.
pub const EPOCH: Table<(), Epoch> = Table::new("epoch");
/// By request and seat.
pub(crate) const SHARES: Table<(u64, usize), Bytes> = Table::new("share/");

pub(crate) const CANDIDATES: Table<Address, ()> = Table::new("candidate/");
/// For the coming epoch.
pub(crate) const SEALING_KEYS: Table<Address, Bytes> = Table::new("sealing-key/");
pub(crate) const ROTATION: Table<(), Rotation> = Table::new("rotation");
/// The activated round, while some of its seats have yet to collect their shares.
pub(crate) const HANDOVER: Table<(), Rotation> = Table::new("handover");
pub(crate) const TRIAL_SHARES: Table<usize, Bytes> = Table::new("trial-share/");

// The chain itself.
pub(crate) const CHAIN_ID: Table<(), Hash> = Table::new("chain-id");
pub(crate) const HEIGHT: Table<(), u64> = Table::new("height");
pub(crate) const BLOCKS: Table<u64, Block> = Table::new("block/");
pub(crate) const ENVELOPES: Table<Hash, Envelope> = Table::new("envelope/");

// This node's own progress, which no block commits to.
pub(crate) const BLOB_USES: Table<Hash, u64> = Table::new("local/blob/");
pub(crate) const ROTATION_BLOBS: Table<Hash, ()> = Table::new("local/rotation-blob/");
/// Unfinished work.
pub const WORK: Table<Position, Work> = Table::new("local/work/");
/// Computed values, compressed.
pub const CIPHERTEXTS: Table<Handle, Vec<u8>> = Table::new("local/ciphertext/");
/// Handles whose ciphertexts may no longer be needed.
pub const RELEASED: Table<Handle, ()> = Table::new("local/released/");
/// Preproc outputs, by the hash of their handles.
pub const PREPARED: Table<Hash, Prepared> = Table::new("local/prepared/");

/// A transaction's block, and its place in that.
pub type Position = (u64, usize);

/// A Preproc output, kept so that revealing the same handles again costs only shares.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Prepared {
    /// What it holds.
    pub handles: Vec<Handle>,
    /// Where it is.
    pub blob: Hash,
    /// When it was last posted, to within half an hour, in Unix seconds.
    pub posted: u64,
}

impl Prepared {
    /// The key in [`PREPARED`] for these handles.
    pub fn key(handles: &[Handle]) -> Hash {
        Hash::tagged("fhenode/prepared/1", &handles)
    }
}

/// The requests that are not finished, oldest first.
pub fn open_requests(state: &dyn State) -> Result<Vec<Request>, Fault> {
    OPEN.entries(state, &())?.keys().map(|id| REQUESTS.require(state, id)).collect()
}

pub(crate) fn height(state: &dyn State) -> Result<u64, Fault> {
    Ok(HEIGHT.get(state, &())?.unwrap_or(0))
}

pub(crate) fn nonce(state: &dyn State, account: Address) -> Result<u64, Fault> {
    Ok(NONCES.get(state, &account)?.unwrap_or(0))
}
