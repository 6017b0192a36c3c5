//! A change of committee, and the validator's signed notices that members act on.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Action, Address, Envelope, Genesis, Hash, Refusal, code, encode, sealing};

/// One try at handing the key to an epoch's committee.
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
pub struct Round {
    /// The epoch that would begin.
    pub epoch: u64,
    /// Counts the tries at that epoch from 0.
    pub number: u64,
}

impl Round {
    /// What the sub-share from an old seat to a new one is sealed under.
    pub fn dealing_context(self, chain_id: Hash, dealer: usize, seat: usize) -> Vec<u8> {
        encode(&("fhenode/dealing/1", chain_id, self, dealer, seat))
    }

    /// What shares of the trial ciphertext are bound to.
    pub fn trial_context(self, chain_id: Hash) -> Vec<u8> {
        encode(&("fhenode/trial/1", chain_id, self))
    }
}

impl Genesis {
    /// The size of one seat's part of a dealing. A dealing is those parts in the order of seats.
    pub fn sub_share_bytes(&self) -> usize {
        self.params.key_share_bytes() + sealing::OVERHEAD
    }

    /// The size of a whole dealing.
    pub fn dealing_bytes(&self) -> usize {
        self.seats.len() * self.sub_share_bytes()
    }
}

/// How far a rotation has come.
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
pub enum Phase {
    /// Candidates post sealing keys.
    #[default]
    Enrolling,
    /// The seats are chosen, and their keys are about to be announced.
    Drawn,
    /// Old members deal.
    Dealing,
    /// The dealers are fixed, and the trial ciphertext is being made.
    Dealt,
    /// New members answer the trial.
    Trying,
    /// Enough of them passed it.
    Passed,
    /// Too many rounds failed, so the old committee stays.
    Abandoned,
}

/// An old seat's dealing.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[allow(missing_docs)]
pub struct Dealing {
    pub dealer: usize,
    pub blob: Hash,
}

/// The state of a rotation.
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
pub struct Rotation {
    /// The current try.
    pub round: Round,
    /// How far it has come.
    pub phase: Phase,
    /// The height at which it last changed.
    pub updated: u64,
    /// Who would hold each seat.
    pub seats: Vec<Address>,
    /// The other candidates with a sealing key, in the order in which they would be seated.
    pub spares: Vec<Address>,
    /// For each old seat, the failed rounds that it dealt in.
    pub strikes: Vec<u64>,
    /// Old seats that did not deal in time, and are no longer waited for.
    pub absent: Vec<usize>,
    /// This round's dealings.
    pub dealings: Vec<Dealing>,
    /// The transaction of this round's latest notice.
    pub notice: Option<Hash>,
    /// That notice's blob: the seats' sealing keys, or the trial ciphertext.
    pub blob: Option<Hash>,
    /// The message in the trial ciphertext.
    pub value: u8,
    /// The new seats that have answered the trial, in order.
    pub answered: Vec<usize>,
}

impl Rotation {
    /// Whether a dealing from the old seat `dealer` would count now.
    ///
    /// Places are kept for seats with fewer strikes. A bad dealer is in every set that it spoils,
    /// so it soon has the most and is left out.
    pub fn wants_dealer(&self, dealer: usize, threshold: usize) -> bool {
        let has_dealt = |seat: usize| self.dealings.iter().any(|dealing| dealing.dealer == seat);
        let awaited =
            (0..self.strikes.len()).filter(|seat| !has_dealt(*seat) && !self.absent.contains(seat));
        let ahead = awaited.filter(|&seat| self.strikes[seat] < self.strikes[dealer]).count();
        self.phase == Phase::Dealing
            && !has_dealt(dealer)
            && self.dealings.len() + ahead < threshold
    }

    /// What it is waiting for.
    pub fn describe(&self, genesis: &Genesis) -> String {
        let (threshold, seats) = (genesis.params.threshold, genesis.seats.len());
        let state = match self.phase {
            Phase::Enrolling => {
                format!("{} candidates have enrolled for {seats} seats", self.spares.len())
            }
            Phase::Drawn | Phase::Dealing => {
                format!("{} of {threshold} dealings", self.dealings.len())
            }
            Phase::Dealt | Phase::Trying => {
                format!("{} of {seats} seats have answered the trial", self.answered.len())
            }
            Phase::Passed => "the trial is passed".into(),
            Phase::Abandoned => "abandoned, since every trial failed".into(),
        };
        format!("epoch {}, round {}: {state}", self.round.epoch, self.round.number)
    }
}

/// The validator's word to members. Nothing unsigned makes one deal, answer or erase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Notice {
    /// Deal to the sealing keys in the blob.
    Deal,
    /// Combine these dealings, and answer the ciphertext of `value` in the blob.
    Trial { value: u8, dealings: Vec<Dealing> },
    /// The round's epoch has begun, so erase what came before.
    Activate,
}

impl Notice {
    /// The round, the notice and its blob, if this genesis's validator signed them for this chain.
    pub fn open(envelope: &Envelope, genesis: &Genesis) -> Result<(Round, Self, Hash), Refusal> {
        let payload = envelope.open(genesis.chain_id)?;
        match payload.action {
            Action::Announce { round, notice } if payload.sender == genesis.validator => {
                Ok((round, notice, payload.blob.unwrap_or_default()))
            }
            _ => Err(Refusal::new(code::NOT_ALLOWED, "only the validator's notices count")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quickest_dealer_cannot_spoil_every_round() {
        for (threshold, online) in [(4, 8), (4, 5), (7, 8), (16, 18)] {
            let (phase, absent) = (Phase::Dealing, (online..32).collect());
            let mut rotation =
                Rotation { phase, absent, strikes: vec![0; 32], ..Rotation::default() };
            let is_clean = |_| {
                // Seat 0 is bad, and lower seats always answer sooner.
                while let Some(dealer) =
                    (0..online).find(|&seat| rotation.wants_dealer(seat, threshold))
                {
                    rotation.dealings.push(Dealing { dealer, blob: Hash::default() });
                }
                let set = std::mem::take(&mut rotation.dealings);
                assert_eq!(set.len(), threshold);
                set.iter().for_each(|dealing| rotation.strikes[dealing.dealer] += 1);
                set.iter().all(|dealing| dealing.dealer != 0)
            };
            assert!((0..=threshold).any(is_clean), "{threshold} of {online}");
        }
    }
}
