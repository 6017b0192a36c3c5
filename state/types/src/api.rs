//! The bodies of the HTTP API that are not ledger records themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Address, Bytes, Envelope, Epoch, Handle, Hash, Integer, Interface, Json, Receipt, Request,
    Rotation,
};

/// A transaction, with the blob that its payload names.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Submission {
    /// The signed transaction.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// The bulk data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Bytes>,
}

/// The header that carries the envelope, in base64, when its blob is the body.
pub const ENVELOPE_HEADER: &str = "fhenode-envelope";

/// An included transaction.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[allow(missing_docs)]
pub struct Included {
    pub envelope: Envelope,
    pub receipt: Receipt,
}

/// The chain as of now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    /// The chain's id.
    pub chain_id: Hash,
    /// The latest block's height.
    pub height: u64,
    /// The sitting committee.
    pub epoch: Epoch,
    /// Who may be drawn for the next one.
    pub candidates: Vec<Address>,
    /// The rotation that is under way, or was abandoned.
    pub rotation: Option<Rotation>,
    /// The price of the work that the coprocessor has yet to do, in bootstraps.
    pub backlog: u64,
    /// What it is doing.
    pub coprocessor: Coprocessor,
    /// How many requests have been made.
    pub requests: u64,
    /// Those that are not finished.
    pub open_requests: Vec<u64>,
}

/// The answer of a node that is working.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    /// The latest block's height.
    pub height: u64,
    /// How many workers can take a job. With none, encrypted work waits.
    pub workers: u64,
}

/// The coprocessor's activity.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Coprocessor {
    /// How many workers can take a job. A node that computes for itself counts as one.
    pub workers: u64,
    /// The jobs that are running.
    pub jobs: u64,
    /// The price of the jobs that have ended since the node started, in bootstraps.
    pub done: u64,
}

/// A part of a list, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// The entries.
    pub items: Vec<T>,
    /// The `before` that gives the next page, if there is one.
    pub next: Option<u64>,
}

/// The encrypted work of a transaction, without what no live value depended on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Graph {
    /// Whether the coprocessor has yet to finish it.
    pub pending: bool,
    /// Its price in bootstraps, before the planner's savings.
    pub price: u64,
    /// Its values, each before its operands.
    pub values: Page<Vertex>,
}

/// One value of a [`Graph`].
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Vertex {
    /// Its name.
    pub handle: Handle,
    /// Its width.
    pub bits: u16,
    /// `input`, `random`, or the operation that gives it.
    pub operation: String,
    /// In order.
    pub operands: Vec<Term>,
    /// In bootstraps.
    pub price: u64,
    /// Whether the node holds its ciphertext now.
    pub stored: bool,
}

/// An operand in a [`Graph`].
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Term {
    Handle(Handle),
    Public(Integer),
}

/// An account's state.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountState {
    /// The nonce of its next transaction.
    pub nonce: u64,
}

/// A deployed contract.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployed {
    /// Its address.
    pub address: Address,
    /// Its name on the chain.
    pub name: Option<String>,
    /// Who deployed it.
    pub deployer: Address,
    /// Its deploy arguments.
    pub settings: Json,
    /// Its methods, with the width of every encrypted argument filled in.
    pub interface: Interface,
}

/// A request with the shares that it has so far.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Answers {
    /// The request.
    pub request: Request,
    /// One for each seat in its `answered`. A private request's are sealed.
    pub shares: Vec<Bytes>,
}

/// What a member has yet to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Tasks {
    /// The height at which this was so.
    pub height: u64,
    /// The current epoch.
    pub epoch: u64,
    /// The notice that began it.
    pub activation: Option<Envelope>,
    /// The epoch to post a sealing key for.
    pub enrol: Option<u64>,
    /// The notice that asks for its dealing.
    pub deal: Option<Envelope>,
    /// The trials that it has not answered.
    pub trials: Vec<Trial>,
    /// The Preproc transactions of the oldest requests that it has not answered.
    pub tickets: Vec<Envelope>,
}

/// A new seat's call to collect its share and prove it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[allow(missing_docs)]
pub struct Trial {
    pub seat: usize,
    pub notice: Envelope,
}

impl Tasks {
    /// Whether a member that has acted on the start of `epoch` has nothing to do.
    pub fn is_empty(&self, epoch: u64) -> bool {
        self.epoch <= epoch
            && self.enrol.is_none()
            && self.deal.is_none()
            && self.trials.is_empty()
            && self.tickets.is_empty()
    }
}
