//! The checks that run off the block thread, cheapest first.

use std::sync::atomic::Ordering;
use std::time::Instant;

use fhenode_contracts::runtime::Instance;
use fhenode_server::Reply;
use fhenode_types::api::Submission;
use fhenode_types::state::State;
use fhenode_types::{
    Action, Envelope, Hash, Payload, Receipt, Refusal, code, input_binding, sealing,
};
use tokio::sync::oneshot;

use crate::mempool::Waiting;
use crate::{Ledger, rotation, tables};

/// The most user transactions between arrival and a block.
pub const MAX_WAITING: usize = 1024;
/// Users' work is refused while this many bootstraps wait.
const MAX_BACKLOG: u64 = 500_000;
const MAX_PAYLOAD_BYTES: usize = 64 << 10;
/// How far a nonce may run ahead of its account's next one.
const MAX_NONCE_GAP: u64 = 64;

/// Whether anyone may send the action. The others are free of charge and of limits, and so their
/// failures are rejected instead of being included.
pub fn is_from_user(action: &Action) -> bool {
    use Action::*;
    matches!(action, Deploy { .. } | Call { .. } | Read { .. } | Reveal { .. } | Close { .. })
}

pub fn used_nonce(nonce: u64, next: u64) -> Refusal {
    Refusal::new(code::BAD_NONCE, format!("nonce {nonce} is used; the account's next is {next}"))
}

/// Refuses what could add work to a full backlog.
pub fn check_backlog(action: &Action, backlog: u64) -> Reply<()> {
    if backlog >= MAX_BACKLOG && is_from_user(action) && !matches!(action, Action::Close { .. }) {
        return Err(Refusal::new(
            code::BUSY,
            format!("{backlog} bootstraps are waiting; try again later"),
        ));
    }
    Ok(())
}

impl Ledger {
    pub(crate) fn admit(&self, submission: Submission) -> Reply<oneshot::Receiver<Reply<Receipt>>> {
        let Submission { envelope, blob } = submission;
        if envelope.payload.len() > MAX_PAYLOAD_BYTES {
            return Err(Refusal::new(
                code::TOO_LARGE,
                format!("a payload has at most {MAX_PAYLOAD_BYTES} bytes"),
            ));
        }
        let payload = envelope.open(self.config.genesis.chain_id)?;
        let blob = blob.map(|blob| blob.0);
        // The validator's blobs are already in the store.
        if payload.sender != self.config.genesis.validator
            && payload.blob != blob.as_deref().map(Hash::of)
        {
            return Err(Refusal::new(
                code::MALFORMED,
                "the blob is not the one whose hash the payload gives",
            ));
        }
        check_backlog(&payload.action, self.backlog.load(Ordering::Relaxed))?;
        let widths = self.view(|state| self.check_against(state, &payload))?;
        let full = |_| {
            Refusal::new(
                code::BUSY,
                format!("{MAX_WAITING} transactions are waiting; try again later"),
            )
        };
        let permit = is_from_user(&payload.action).then(|| self.room.clone().try_acquire_owned());
        let permit = permit.transpose().map_err(full)?;

        match (&payload.action, &blob) {
            (Action::Call { contract, .. }, Some(list)) if !widths.is_empty() => {
                let binding = input_binding(payload.chain_id, payload.sender, *contract);
                (self.config.verifier)(list, &widths, &binding)?;
            }
            (Action::Call { .. }, None) if !widths.is_empty() => {
                return Err(Refusal::new(
                    code::BAD_INPUT,
                    "the call has encrypted arguments, but no blob of inputs",
                ));
            }
            (Action::Deal { .. }, dealing) => {
                let size = self.dealing_bytes();
                if dealing.as_ref().map(Vec::len) != Some(size) {
                    return Err(Refusal::new(
                        code::MALFORMED,
                        format!("a dealing has {size} bytes"),
                    ));
                }
            }
            (_, None) => {}
            (_, Some(_)) => {
                return Err(Refusal::new(code::BAD_INPUT, "this transaction takes no blob"));
            }
        }
        let (reply, outcome) = oneshot::channel();
        let waiting =
            Waiting { envelope, payload, blob, reply, arrived: Instant::now(), _permit: permit };
        self.queue
            .send(waiting)
            .map_err(|_| Refusal::new(code::NODE_FAULT, "the node has stopped"))?;
        Ok(outcome)
    }

    fn dealing_bytes(&self) -> usize {
        self.config.genesis.seats.len() * self.config.genesis.sub_share_bytes()
    }

    /// The size of the dealing that `envelope` may bring, so that nobody else can upload that much.
    pub(crate) fn expect_dealing(&self, envelope: &Envelope) -> Reply<usize> {
        let payload = envelope.open(self.config.genesis.chain_id)?;
        let Action::Deal { round } = payload.action else {
            return Err(Refusal::new(code::MALFORMED, "the transaction is not a dealing"));
        };
        self.view(|state| rotation::dealer(state, &self.config.genesis, payload.sender, round))?;
        Ok(self.dealing_bytes())
    }

    /// Checks the nonce, the sender's role and the arguments, and returns the widths of the inputs.
    fn check_against(&self, state: &dyn State, payload: &Payload) -> Reply<Vec<u16>> {
        let (nonce, next) = (payload.nonce, tables::nonce(state, payload.sender)?);
        if nonce.checked_sub(next).ok_or_else(|| used_nonce(nonce, next))? > MAX_NONCE_GAP {
            return Err(Refusal::new(
                code::BAD_NONCE,
                format!("nonce {nonce} is too far past the account's next, {next}"),
            ));
        }
        self.check_role(state, payload)?;
        match &payload.action {
            Action::Call { contract, method, args } => {
                return Ok(Instance::load(&self.config.registry, state, *contract)?
                    .input_widths(method, args)?);
            }
            // Members could never answer or deal to a key that they cannot seal to.
            Action::Read { reader_key: key, .. }
            | Action::Reveal { reader_key: Some(key), .. }
            | Action::Enrol { sealing_key: key, .. } => {
                sealing::seal(key, &[], &[])?;
            }
            _ => {}
        }
        Ok(Vec::new())
    }
}
