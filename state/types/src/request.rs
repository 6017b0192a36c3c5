//! Reveal requests, and the committee that answers them.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Action, Address, Bytes, Envelope, Genesis, Handle, Hash, Integer, Refusal, U256, code, encode,
};

/// A committee's term of office.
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
pub struct Epoch {
    /// The first is 0.
    pub number: u64,
    /// Who holds each seat.
    pub seats: Vec<Address>,
    /// The height at which it began.
    pub since: u64,
    /// The transaction that began it, for all but the first.
    pub activation: Option<Hash>,
}

/// The place of `member` among `seats`.
pub fn seat_among(seats: &[Address], member: Address) -> Option<usize> {
    seats.iter().position(|&holder| holder == member)
}

/// How far a request has come.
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
    ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Its values, or their Preproc, are still being computed.
    #[default]
    Computing,
    /// It takes shares.
    Collecting,
    /// The shares held no agreeing set.
    TooManyFaults,
    /// Its values are public, and its callback has yet to finish.
    CallingBack,
    /// Its values are public.
    Revealed,
    /// A private request that takes no more shares.
    Closed,
}

/// A request to decrypt handles.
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
pub struct Request {
    /// Requests are numbered from 0, in the order in which they were made.
    pub id: u64,
    /// The contract or the account that made it.
    pub requester: Address,
    /// The sender of the transaction that made it, against whose limits it counts.
    pub sender: Address,
    /// What is to be decrypted.
    pub handles: Vec<Handle>,
    /// For a private request, the key that shares are sealed to.
    pub reader_key: Option<Bytes>,
    /// Whether the contract is called with the values.
    pub callback: bool,
    /// How far it has come.
    pub stage: Stage,
    /// The height at which it last changed.
    pub updated: u64,
    /// The epoch whose members answer it.
    pub epoch: u64,
    /// The transaction that posted its Preproc output.
    pub ticket: Option<Hash>,
    /// The blob that holds that output.
    pub preproc: Option<Hash>,
    /// When a private request stops taking shares, in Unix seconds.
    pub expires: Option<u64>,
    /// The seats that have answered, in order.
    pub answered: Vec<usize>,
    /// The seats whose shares disagreed with the result.
    pub flagged: Vec<usize>,
    /// The plaintexts of a public request.
    pub values: Vec<Integer>,
}

/// How many four-bit messages carry these handles.
pub fn message_count(handles: &[Handle]) -> usize {
    handles.iter().map(|handle| usize::from(handle.bits().div_ceil(4))).sum()
}

/// The values of `handles`, from their messages.
pub fn decode_messages(handles: &[Handle], mut messages: &[u8]) -> Vec<Integer> {
    let take = |handle: &Handle| {
        let own;
        (own, messages) = messages.split_at(message_count(&[*handle]));
        Integer(own.iter().rfold(U256::ZERO, |high, &low| (high << 4) | U256::from(low)))
    };
    handles.iter().map(take).collect()
}

impl Request {
    /// Whether it is not finished.
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Revealed | Stage::Closed)
    }

    /// What its shares are bound to.
    pub fn context(&self, chain_id: Hash) -> Vec<u8> {
        context(chain_id, self.epoch, self.id, &self.reader_key)
    }

    /// Why it has no result, as of now.
    pub fn obstacle(&self, genesis: &Genesis) -> Refusal {
        let (count, quorum) = (self.answered.len(), genesis.quorum());
        let silent = (0..genesis.seats.len()).filter(|seat| !self.answered.contains(seat));
        let silent: Vec<String> = silent.map(|seat| seat.to_string()).collect();
        let named = match silent.len() {
            1 => format!("seat {} has", silent[0]),
            2..=16 => format!("seats {} have", silent.join(", ")),
            many => format!("{many} seats have"),
        };
        let refusal = match self.stage {
            Stage::Computing => Refusal::new(code::COMPUTING, "its value is being computed"),
            Stage::CallingBack | Stage::Revealed => {
                Refusal::new(code::COMPUTING, "its callback is running")
            }
            Stage::Collecting if count < quorum => Refusal::new(
                code::AWAITING_SHARES,
                format!("{count} of {quorum} shares; {named} not answered"),
            ),
            Stage::Collecting => Refusal::new(
                code::AWAITING_SHARES,
                format!("no {quorum} of {count} shares agree; {named} not answered"),
            ),
            Stage::TooManyFaults => Refusal::new(
                code::TOO_MANY_FAULTS,
                format!(
                    "no {quorum} of {count} shares agree, so more than {} members answered wrongly",
                    genesis.faults
                ),
            ),
            Stage::Closed => {
                Refusal::new(code::CLOSED, format!("it was closed with {count} of {quorum} shares"))
            }
        };
        refusal.about(format_args!("request {}", self.id))
    }
}

fn context(chain_id: Hash, epoch: u64, request: u64, reader_key: &Option<Bytes>) -> Vec<u8> {
    encode(&("fhenode/request/1", chain_id, epoch, request, reader_key))
}

/// The validator's signed word that a blob is a request's honest Preproc output.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Ticket {
    pub request: u64,
    pub epoch: u64,
    pub preproc: Hash,
    pub reader_key: Option<Bytes>,
    /// What the shares are bound to.
    pub context: Vec<u8>,
}

impl Ticket {
    /// Accepts only a Preproc transaction that this genesis's validator signed for this chain.
    pub fn open(envelope: &Envelope, genesis: &Genesis) -> Result<Self, Refusal> {
        let payload = envelope.open(genesis.chain_id)?;
        match (payload.action, payload.blob) {
            (Action::Preproc { request, epoch, reader_key }, Some(preproc))
                if payload.sender == genesis.validator =>
            {
                let context = context(genesis.chain_id, epoch, request, &reader_key);
                Ok(Self { request, epoch, preproc, reader_key, context })
            }
            _ => Err(Refusal::new(
                code::NOT_ALLOWED,
                "only the validator's Preproc output may be answered",
            )),
        }
    }
}
