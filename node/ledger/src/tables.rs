//! What the ledger stores, beside the tables of the contract runtime.

use borsh::{BorshDeserialize, BorshSerialize};
pub use fhenode_contracts::runtime::tables::USES;
use fhenode_contracts::runtime::tables::{OPEN, REQUESTS};
use fhenode_tulva::Outcome;
use fhenode_types::state::{Fault, Overlay, State, Table};
use fhenode_types::work::Work;
use fhenode_types::{
    Address, Block, Bytes, Envelope, Epoch, Genesis, Handle, Hash, Receipt, Request, Rotation,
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

/// What the shares gave in each transaction that combined some, for replays without its blob.
pub(crate) const VERDICTS: Table<Hash, Outcome> = Table::new("verdict/");

// The chain itself.
pub(crate) const CHAIN_ID: Table<(), Hash> = Table::new("chain-id");
pub(crate) const HEIGHT: Table<(), u64> = Table::new("height");
pub(crate) const BLOCKS: Table<u64, Block> = Table::new("block/");
pub(crate) const ENVELOPES: Table<Hash, Envelope> = Table::new("envelope/");

// This node's own progress and indexes, which no block commits to.
pub(crate) const LOCAL: &[u8] = b"local/";
/// Deployed contracts, in order.
pub(crate) const DEPLOYED: Table<u64, Address> = Table::new("local/deployed/");
pub(crate) const DEPLOYED_COUNT: Table<(), u64> = Table::new("local/deployed-count");
pub(crate) const EPOCHS: Table<u64, Epoch> = Table::new("local/epoch/");
/// The work of recent transactions, finished or not.
pub(crate) const GRAPHS: Table<Hash, Work> = Table::new("local/graph/");
pub(crate) const BLOB_USES: Table<Hash, u64> = Table::new("local/blob/");
pub(crate) const ROTATION_BLOBS: Table<Hash, ()> = Table::new("local/rotation-blob/");
/// Unfinished work.
pub const WORK: Table<Position, Work> = Table::new("local/work/");
/// Computed values.
pub const CIPHERTEXTS: Table<Handle, Compressed> = Table::new("local/ciphertext/");
/// Handles whose ciphertexts may no longer be needed.
pub const RELEASED: Table<Handle, ()> = Table::new("local/released/");
/// Preproc outputs, by the hash of their handles.
pub const PREPARED: Table<Hash, Prepared> = Table::new("local/prepared/");

/// A transaction's block, and its place in that.
pub type Position = (u64, usize);

/// A stored ciphertext. A damaged one would still decrypt, to a wrong value, so it has a checksum.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Compressed {
    checksum: Hash,
    bytes: Vec<u8>,
}

impl Compressed {
    fn checksum(handle: &Handle, bytes: &[u8]) -> Hash {
        Hash::tagged("fhenode/ciphertext/1", &(handle, bytes))
    }

    /// The record of `handle`'s ciphertext.
    pub fn new(handle: &Handle, bytes: Vec<u8>) -> Self {
        Self { checksum: Self::checksum(handle, &bytes), bytes }
    }

    /// The ciphertext of `handle`, if it is stored.
    pub fn load(state: &dyn State, handle: &Handle) -> Result<Option<Vec<u8>>, Fault> {
        match CIPHERTEXTS.get(state, handle)? {
            Some(found) if found.checksum != Self::checksum(handle, &found.bytes) => {
                Err(Fault(format!("the ciphertext of handle {handle} is damaged")))
            }
            found => Ok(found.map(|found| found.bytes)),
        }
    }
}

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

/// Writes the state that the first block builds on.
pub(crate) fn found(state: &mut Overlay, genesis: &Genesis) {
    let epoch = Epoch { seats: genesis.seats.clone(), ..Epoch::default() };
    CHAIN_ID.set(state, &(), &genesis.chain_id);
    EPOCH.set(state, &(), &epoch);
    EPOCHS.set(state, &0, &epoch);
    genesis.candidates.iter().for_each(|candidate| CANDIDATES.set(state, candidate, &()));
}

/// The requests that are not finished, oldest first.
pub(crate) fn open_requests(state: &dyn State) -> Result<Vec<Request>, Fault> {
    OPEN.entries(state, &())?.keys().map(|id| REQUESTS.require(state, id)).collect()
}

pub(crate) fn height(state: &dyn State) -> Result<u64, Fault> {
    Ok(HEIGHT.get(state, &())?.unwrap_or(0))
}

pub(crate) fn nonce(state: &dyn State, account: Address) -> Result<u64, Fault> {
    Ok(NONCES.get(state, &account)?.unwrap_or(0))
}
