//! What the parties of a private dispatch agree on, beside protocol π itself.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

use crate::{Address, Hash, encode};

/// The name that the contract is deployed by.
pub const KIND: &str = "dispatch";
/// The protocol that a target's HTTP connection is upgraded to.
pub const UPGRADE: &str = "fhenode-dispatch";

/// How far a run has come.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Some agents have yet to submit.
    #[default]
    Collecting,
    /// It goes on whenever the target is connected.
    Running,
    /// The stop test was met.
    Solved,
    /// The gradient method ran its iterations. Nothing has tested its result.
    Unchecked,
    /// The cap was reached, as it is on an infeasible or unbounded problem.
    NotConverged,
    /// The problem or a submission cannot be used.
    Failed,
    /// The target withdrew it.
    Cancelled,
}

impl Status {
    /// Whether nothing more will happen.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Collecting | Self::Running)
    }
}

/// What the contract's `status` read gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// How far it has come.
    pub status: Status,
    /// The iterations of its latest checkpoint, or of the whole run.
    pub iterations: u64,
    /// The agents that it waits for.
    pub missing: Vec<Address>,
    /// The other agents' sealed blobs, in the agents' order, until it ends.
    pub submissions: Vec<Hash>,
    /// The sealed blob to resume from.
    pub checkpoint: Option<Hash>,
    /// The blob that holds [x*].
    pub solution: Option<Hash>,
    /// Why it failed.
    pub cause: Option<String>,
}

/// What `sender`'s entries or checkpoints are sealed under.
pub fn sealing_context(chain_id: Hash, contract: Address, sender: Address) -> Vec<u8> {
    encode(&("fhenode/dispatch/1", chain_id, contract, sender))
}
