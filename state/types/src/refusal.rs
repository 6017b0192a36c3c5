//! The one shape of error that users meet.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The stable codes. A contract may add its own.
pub mod code {
    /// The bytes, JSON or arguments do not have the required form.
    pub const MALFORMED: &str = "malformed";
    /// A value is wider than its argument.
    pub const OUT_OF_RANGE: &str = "out_of_range";
    /// A stated limit of size or price is passed.
    pub const TOO_LARGE: &str = "too_large";
    /// The request's body did not arrive in time.
    pub const TOO_SLOW: &str = "too_slow";
    /// The signature is not the sender's, over this payload.
    pub const BAD_SIGNATURE: &str = "bad_signature";
    /// The transaction is for another chain.
    pub const WRONG_CHAIN: &str = "wrong_chain";
    /// The nonce is used, or the ones before it never came.
    pub const BAD_NONCE: &str = "bad_nonce";
    /// The encrypted inputs are malformed, or are not those that the method takes.
    pub const BAD_INPUT: &str = "bad_input";
    /// The inputs' proof does not hold for this chain, sender and contract.
    pub const BAD_PROOF: &str = "bad_proof";
    /// Nothing has that name.
    pub const NOT_FOUND: &str = "not_found";
    /// The sender lacks the role or the grant.
    pub const NOT_ALLOWED: &str = "not_allowed";
    /// It may be done only once.
    pub const DUPLICATE: &str = "duplicate";
    /// It is too late for that.
    pub const CLOSED: &str = "closed";
    /// It is too early for that.
    pub const NOT_READY: &str = "not_ready";
    /// The node has too much work. Try again later.
    pub const BUSY: &str = "busy";
    /// The value is still being computed.
    pub const COMPUTING: &str = "computing";
    /// Too few members have answered so far.
    pub const AWAITING_SHARES: &str = "awaiting_shares";
    /// More members answered wrongly than the network tolerates.
    pub const TOO_MANY_FAULTS: &str = "too_many_faults";
    /// The node itself failed.
    pub const NODE_FAULT: &str = "node_fault";
    /// The client got no answer from the node.
    pub const UNREACHABLE: &str = "unreachable";
}

/// Why something was not done.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Eq,
    thiserror::Error,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[error("{message}")]
pub struct Refusal {
    /// Stable, for programs.
    pub code: String,
    /// The cause, for people.
    pub message: String,
}

impl Refusal {
    /// A refusal with this code.
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    /// The same refusal, said of `subject`.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Whether waiting may turn it into an answer.
    pub fn is_pending(&self) -> bool {
        self.code == code::COMPUTING || self.code == code::AWAITING_SHARES
    }
}
