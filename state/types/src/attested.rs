//! Signed messages between a node and its workers.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Account, Address, Bytes, Hash, encode};

/// A value with a signature over it, its purpose and its chain.
pub trait Attested: BorshSerialize + BorshDeserialize {
    /// Sets this kind of message apart from everything else that is signed.
    const DOMAIN: &str;

    /// The message as it travels.
    fn attest(&self, signer: &Account, chain_id: Hash) -> Vec<u8> {
        let body = encode(self);
        encode(&(signer.sign_message(&encode(&(Self::DOMAIN, chain_id, &body))), body))
    }

    /// The value, if `signer` signed it for this chain. Nothing of it is decoded before that.
    fn open(message: &[u8], signer: Address, chain_id: Hash) -> Option<Self> {
        let (signature, body): (Bytes, Vec<u8>) = borsh::from_slice(message).ok()?;
        let genuine = signer.signed(&encode(&(Self::DOMAIN, chain_id, &body)), &signature);
        genuine.then(|| borsh::from_slice(&body).ok())?
    }
}
