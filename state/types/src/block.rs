//! Hash-linked blocks, signed by the validator.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Account, Address, Bytes, Hash, encode};

/// A block. The first has height 1.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
    ToSchema,
)]
pub struct Block {
    /// Its place in the chain.
    pub height: u64,
    /// The hash of the block before, or the chain id.
    pub parent: Hash,
    /// Unix time in seconds. It never falls.
    pub time: u64,
    /// The ids of its transactions, in order.
    pub transactions: Vec<Hash>,
    /// The hash of what it writes to the state, receipts included.
    pub writes: Hash,
    /// The validator's signature over all of the above.
    pub signature: Bytes,
}

impl Block {
    fn signed_bytes(&self) -> Vec<u8> {
        encode(&(
            "fhenode/block/1",
            self.height,
            self.parent,
            self.time,
            &self.transactions,
            self.writes,
        ))
    }

    /// What the next block names as its parent.
    pub fn hash(&self) -> Hash {
        Hash::of(&self.signed_bytes())
    }

    /// Sets the signature.
    pub fn sign(&mut self, validator: &Account) {
        self.signature = validator.sign_message(&self.signed_bytes());
    }

    /// Whether `validator` signed it.
    pub fn is_signed_by(&self, validator: Address) -> bool {
        validator.signed(&self.signed_bytes(), &self.signature)
    }
}
