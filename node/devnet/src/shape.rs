//! The choices that are fixed at genesis.

use anyhow::{Result, ensure};
use fhenode_tulva::Params;
use fhenode_types::Genesis;
use serde::Deserialize;

/// The committee's size, as far as someone has chosen it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Shares needed to decrypt. The default is 4.
    pub threshold: Option<usize>,
    /// Seats. The default is 8.
    pub members: Option<usize>,
    /// Liars to tolerate. The default is as many as fit, up to 2, or 1 past a threshold of 16.
    pub faults: Option<usize>,
    /// The degree of Tulva's ring: 256, or 2048 for large requests.
    pub ring: Option<usize>,
    /// Blocks after which a rotation begins by itself.
    pub epoch_blocks: Option<u64>,
    /// Whether the network is the Solidity bridge's.
    #[serde(skip)]
    pub solidity: bool,
}

impl Shape {
    /// These choices, and `other`'s where these are silent.
    pub fn or(self, other: Self) -> Self {
        Self {
            threshold: self.threshold.or(other.threshold),
            members: self.members.or(other.members),
            faults: self.faults.or(other.faults),
            ring: self.ring.or(other.ring),
            epoch_blocks: self.epoch_blocks.or(other.epoch_blocks),
            solidity: self.solidity,
        }
    }

    /// The parameter set, the number of seats and the number of liars tolerated.
    pub fn resolve(self) -> Result<(Params, usize, usize)> {
        let (threshold, members) = (self.threshold.unwrap_or(4), self.members.unwrap_or(8));
        let params = Params::select(threshold, members, self.ring.unwrap_or(256))?;
        ensure!(self.epoch_blocks != Some(0), "an epoch lasts at least one block");
        let room = (members - threshold) / 2;
        let faults = self.faults.unwrap_or(room.min(if threshold <= 16 { 2 } else { 1 }));
        ensure!(
            faults <= room,
            "{threshold} of {members} can outvote at most {room} liars, not {faults}"
        );
        Ok((params, members, faults))
    }

    /// Whether `genesis` has everything that was chosen.
    pub fn admits(self, genesis: &Genesis) -> bool {
        let actual = Self {
            threshold: Some(genesis.params.threshold),
            members: Some(genesis.seats.len()),
            faults: Some(genesis.faults),
            ring: Some(genesis.params.degree),
            epoch_blocks: genesis.epoch_blocks,
            solidity: genesis.solidity,
        };
        self.or(actual) == actual
    }
}
