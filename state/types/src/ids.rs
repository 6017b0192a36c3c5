//! Thirty-two-byte identifiers, written in hex.

use std::fmt;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use sha3::{Digest, Sha3_256};
use utoipa::ToSchema;

use crate::{Refusal, code, encode};

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize, Serialize, Deserialize, ToSchema)]
        #[serde(into = "String", try_from = "String")]
        #[schema(value_type = String, pattern = "^[0-9a-f]{64}$")]
        pub struct $name(pub [u8; 32]);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                hex::FromHex::from_hex(text).map(Self).map_err(|_| {
                    Refusal::new(code::MALFORMED, format!("`{text:.80}` is not {} of 64 hex digits", $what))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = Refusal;

            fn try_from(text: String) -> Result<Self, Refusal> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }
    };
}

identifier!(
    /// A SHA3-256 digest.
    Hash, "a hash"
);
identifier!(
    /// An account's Ed25519 public key, or a contract's hash.
    Address, "an address"
);
identifier!(
    /// The name of an encrypted value: 31 bytes of hash, then its width less one.
    Handle, "a handle"
);

impl Hash {
    /// The digest of `bytes` alone, as blobs and files are addressed.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha3_256::digest(bytes).into())
    }

    /// The digest of `value` under a domain of its own.
    pub fn tagged(domain: &str, value: &impl BorshSerialize) -> Self {
        Self::of(&encode(&(domain, value)))
    }
}

impl Handle {
    /// The handle of the `bits`-wide value that `origin` defines.
    pub fn new(origin: &impl BorshSerialize, bits: u16) -> Self {
        let mut bytes = Hash::tagged("fhenode/handle/1", origin).0;
        bytes[31] = (bits - 1) as u8;
        Self(bytes)
    }

    /// The value's width.
    pub fn bits(&self) -> u16 {
        u16::from(self.0[31]) + 1
    }
}

/// Checks the name of a contract or an account. No name can be taken for an address or a path.
pub fn check_name(name: &str) -> Result<(), Refusal> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain && (1..=40).contains(&name.len()) {
        return Ok(());
    }
    Err(Refusal::new(
        code::MALFORMED,
        format!("`{name:.80}` is not a name of 1 to 40 ASCII letters, digits, `-` or `_`"),
    ))
}
