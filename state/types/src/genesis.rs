//! What a network is founded on.

use std::collections::BTreeMap;

use fhenode_tulva::Params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Address, Bytes, Hash, Refusal, code};

/// The version of the data folder's layout and encodings.
pub const FORMAT: u32 = 1;

/// The names of the public key files.
pub mod files {
    /// tfhe-rs's `CompactPublicKey`, for inputs.
    pub const INPUT: &str = "input.key";
    /// tfhe-rs's `CompactPkeCrs`, for their proofs.
    pub const CRS: &str = "input.crs";
    /// The coprocessor's key.
    pub const EVALUATION: &str = "evaluation.key";
    /// Tulva's public key.
    pub const COMMITTEE: &str = "committee.key";

    /// One section of the Preproc key.
    pub fn preproc(section: usize) -> String {
        format!("preproc-{section:02}.key")
    }
}

/// A network's fixed settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Genesis {
    /// The data folder's format version.
    pub format: u32,
    /// Random, and so unique to this genesis.
    pub chain_id: Hash,
    /// Who signs blocks and system transactions.
    pub validator: Address,
    /// Who signs the results of workers outside the node.
    pub worker: Address,
    /// What dispatch agents and targets seal to.
    pub cloud_key: Bytes,
    /// Who admits and removes candidates, and may call for a new epoch.
    pub administrator: Address,
    /// The first candidates, the first committee among them.
    pub candidates: Vec<Address>,
    /// A rotation begins this many blocks into an epoch. Without it, only the administrator begins one.
    pub epoch_blocks: Option<u64>,
    /// The first committee, by seat.
    pub seats: Vec<Address>,
    /// Whether it serves the Solidity bridge, and so runs no other contract.
    pub solidity: bool,
    /// How many members may lie.
    pub faults: usize,
    /// Tulva's parameter set.
    #[schema(value_type = Object)]
    pub params: Params,
    /// The hash of each public key file. A network for dispatch alone has none, and no committee.
    pub keys: BTreeMap<String, Hash>,
}

impl Genesis {
    /// How many agreeing shares settle a request.
    pub fn quorum(&self) -> usize {
        self.params.threshold + self.faults
    }

    /// Checks `bytes` against the hash pinned for the key file `name`.
    pub fn check_key(&self, name: &str, bytes: &[u8]) -> Result<(), Refusal> {
        match self.keys.get(name) == Some(&Hash::of(bytes)) {
            true => Ok(()),
            false => Err(Refusal::new(
                code::NODE_FAULT,
                format!("the key file {name} is not the one that genesis pins"),
            )),
        }
    }
}
