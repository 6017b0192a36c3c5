//! Accounts, signed envelopes and receipts.

use borsh::{BorshDeserialize, BorshSerialize};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use zeroize::Zeroizing;

use crate::encoding::lenient;
use crate::{Address, Bytes, Handle, Hash, Json, Notice, Refusal, Round, code};

const DOMAIN: &str = "fhenode/transaction/1\n";

/// Arguments by name, as JSON.
pub type Args = serde_json::Map<String, serde_json::Value>;

/// A signing key.
#[derive(Clone)]
pub struct Account(SigningKey);

impl Account {
    /// A new random account.
    pub fn generate() -> Self {
        Self::from_seed(&Zeroizing::new(rand::random()))
    }

    /// The account with this secret.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The secret.
    pub fn seed(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// The public key.
    pub fn address(&self) -> Address {
        Address(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign_message(&self, message: &[u8]) -> Bytes {
        Bytes(self.0.sign(message).to_bytes().to_vec())
    }

    /// Signs `payload`, which should name this account as its sender.
    pub fn sign(&self, payload: &Payload) -> Envelope {
        let payload = serde_json::to_string(payload).expect("a payload is JSON");
        Envelope { signature: self.sign_message(&signed_bytes(&payload)), payload }
    }
}

impl Address {
    pub(crate) fn signed(&self, message: &[u8], signature: &Bytes) -> bool {
        let signature = Signature::from_slice(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &signature?))
            .is_ok()
    }
}

fn signed_bytes(payload: &str) -> Vec<u8> {
    [DOMAIN, payload].concat().into_bytes()
}

/// What the proof of a call's inputs is bound to.
pub fn input_binding(chain_id: Hash, sender: Address, contract: Address) -> Vec<u8> {
    [chain_id.0, sender.0, contract.0].concat()
}

/// A signed transaction.
#[derive(
    Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize, Serialize, Deserialize, ToSchema,
)]
pub struct Envelope {
    /// A `Payload` as JSON text, in any formatting.
    pub payload: String,
    /// The sender's Ed25519 signature over `fhenode/transaction/1`, a line feed and the payload.
    pub signature: Bytes,
}

impl Envelope {
    /// The hash of the signed bytes.
    pub fn id(&self) -> Hash {
        Hash::of(&signed_bytes(&self.payload))
    }

    /// The payload, if it is for this chain and its sender signed it.
    pub fn open(&self, chain_id: Hash) -> Result<Payload, Refusal> {
        let payload: Payload = serde_json::from_str(&self.payload)
            .map_err(|cause| Refusal::new(code::MALFORMED, cause).about("payload"))?;
        if payload.chain_id != chain_id {
            let message = format!(
                "the transaction is for chain {}, and this is {chain_id}",
                payload.chain_id
            );
            return Err(Refusal::new(code::WRONG_CHAIN, message));
        }
        if !payload.sender.signed(&signed_bytes(&self.payload), &self.signature) {
            let message = format!("{} did not sign this payload", payload.sender);
            return Err(Refusal::new(code::BAD_SIGNATURE, message));
        }
        Ok(payload)
    }
}

/// What a transaction says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Payload {
    /// The chain that it is for.
    pub chain_id: Hash,
    /// Who signs it.
    pub sender: Address,
    /// How many of the sender's transactions come before it.
    #[serde(deserialize_with = "lenient")]
    pub nonce: u64,
    /// The hash of the bulk data sent with it, such as a call's proven inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Hash>,
    /// What it does.
    pub action: Action,
}

/// What a transaction does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    /// Creates a contract of a registered kind, under a unique name if one is given.
    Deploy {
        kind: String,
        #[serde(default)]
        name: Option<String>,
        #[serde(default)]
        #[schema(value_type = BTreeMap<String, Json>)]
        args: Args,
    },
    /// Calls a method. An encrypted argument is `"input"`, for the blob's next entry in the order
    /// of the method's parameters, or `{"handle": …}`.
    Call {
        contract: Address,
        method: String,
        #[serde(default)]
        #[schema(value_type = BTreeMap<String, Json>)]
        args: Args,
    },
    /// Makes a private read. Shares are sealed to `reader_key`.
    Read {
        contract: Address,
        method: String,
        #[serde(default)]
        #[schema(value_type = BTreeMap<String, Json>)]
        args: Args,
        reader_key: Bytes,
    },
    /// Reveals handles that the sender has grants on: to `reader_key`, or else to everyone.
    Reveal {
        handles: Vec<Handle>,
        #[serde(default)]
        reader_key: Option<Bytes>,
    },
    /// Ends a private request. The validator sends it for one that has expired.
    Close {
        #[serde(deserialize_with = "lenient")]
        request: u64,
    },
    /// The validator posts Preproc's output as the blob, and so asks for shares.
    Preproc { request: u64, epoch: u64, reader_key: Option<Bytes> },
    /// A member answers a request.
    Share { request: u64, epoch: u64, share: Bytes },
    /// The validator runs, or continues, the callback of a revealed request.
    Callback { request: u64 },
    /// The administrator lets an account stand for the committee.
    Admit { candidate: Address },
    /// The administrator bars a candidate from later epochs.
    Remove { candidate: Address },
    /// The administrator, or the validator on schedule, begins a rotation.
    Rotate,
    /// A candidate stands for the coming epoch.
    Enrol { epoch: u64, sealing_key: Bytes },
    /// An old member reshares. The blob is its dealing.
    Deal { round: Round },
    /// A new member answers the trial.
    Prove { round: Round, share: Bytes },
    /// The validator ends the rotation's current step.
    Review { round: Round },
    /// The validator tells members what to do next.
    Announce { round: Round, notice: Notice },
}

impl Action {
    /// Whether anyone may send it. The others are free of charge and of limits, and so their
    /// failures are rejected instead of being included.
    pub fn is_open_to_all(&self) -> bool {
        use Action::*;
        matches!(self, Deploy { .. } | Call { .. } | Read { .. } | Reveal { .. } | Close { .. })
    }
}

/// The outcome of an included transaction.
#[derive(
    Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize, Serialize, Deserialize, ToSchema,
)]
pub struct Receipt {
    /// The transaction's id.
    pub transaction: Hash,
    /// The block that holds it.
    pub height: u64,
    /// Why it was reverted. Only its nonce is then spent.
    pub error: Option<Refusal>,
    /// Its price in bootstraps.
    pub bootstraps: u64,
    /// A new contract's address, or what the method returned.
    pub value: Json,
    /// The reveal requests that it opened.
    pub requests: Vec<u64>,
}
