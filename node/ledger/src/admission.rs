//! The checks that run off the block thread, cheapest first.

use std::sync::atomic::Ordering;
use std::time::Instant;

use fhenode_contracts::runtime::{Attachment, Instance};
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

pub fn used_nonce(nonce: u64, next: u64) -> Refusal {
    Refusal::new(code::BAD_NONCE, format!("nonce {nonce} is used; the account's next is {next}"))
}

impl Ledger {
    /// Whether the transaction counts against users' limits.
    fn is_from_user(&self, payload: &Payload) -> bool {
        payload.action.is_open_to_all() && payload.sender != self.config.genesis.validator
    }

    /// Refuses what could add work to a full backlog.
    pub(crate) fn check_backlog(&self, payload: &Payload, backlog: u64) -> Reply<()> {
        if backlog >= MAX_BACKLOG
            && self.is_from_user(payload)
            && !matches!(payload.action, Action::Close { .. })
        {
            return Err(Refusal::new(
                code::BUSY,
                format!("{backlog} bootstraps are waiting; try again later"),
            ));
        }
        Ok(())
    }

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
        let stored_already = payload.sender == self.config.genesis.validator && blob.is_none();
        if !stored_already && payload.blob != blob.as_deref().map(Hash::of) {
            return Err(Refusal::new(
                code::MALFORMED,
                "the blob is not the one whose hash the payload gives",
            ));
        }
        self.check_backlog(&payload, self.backlog.load(Ordering::Relaxed))?;
        let attachment = self.view(|state| self.check_against(state, &payload))?;
        let full = |_| {
            Refusal::new(
                code::BUSY,
                format!("{MAX_WAITING} transactions are waiting; try again later"),
            )
        };
        let permit = self.is_from_user(&payload).then(|| self.room.clone().try_acquire_owned());
        let permit = permit.transpose().map_err(full)?;

        self.check_blob(&payload, attachment, blob.as_deref())?;
        let (reply, outcome) = oneshot::channel();
        let waiting =
            Waiting { envelope, payload, blob, reply, arrived: Instant::now(), _permit: permit };
        self.queue
            .send(waiting)
            .map_err(|_| Refusal::new(code::NODE_FAULT, "the node has stopped"))?;
        Ok(outcome)
    }

    fn check_blob(&self, payload: &Payload, wanted: Attachment, blob: Option<&[u8]>) -> Reply<()> {
        let bad = |message: &str| Err(Refusal::new(code::BAD_INPUT, message));
        match (wanted, blob) {
            (Attachment::Nothing, None) => Ok(()),
            (Attachment::Nothing, Some(_)) => bad("this transaction takes no blob"),
            (Attachment::Inputs(widths), Some(list)) => {
                let Action::Call { contract, .. } = payload.action else {
                    return bad("only a call takes encrypted arguments");
                };
                (self.config.verifier)(
                    list,
                    &widths,
                    &input_binding(payload.chain_id, payload.sender, contract),
                )
            }
            (Attachment::Inputs(_), None) => {
                bad("the call has encrypted arguments, but no blob of inputs")
            }
            (Attachment::Bytes { hash, sizes }, Some(bytes)) if payload.blob == Some(hash) => {
                let message = format!(
                    "the blob has {} bytes, not {} to {}",
                    bytes.len(),
                    sizes.start(),
                    sizes.end()
                );
                if sizes.contains(&bytes.len()) {
                    Ok(())
                } else {
                    Err(Refusal::new(code::MALFORMED, message))
                }
            }
            (Attachment::Bytes { .. }, _) => {
                bad("the blob that the transaction names was not sent")
            }
        }
    }

    /// The most bytes that `envelope` may bring, so that nothing else can upload that much.
    pub(crate) fn expect_upload(&self, envelope: &Envelope) -> Reply<usize> {
        let payload = envelope.open(self.config.genesis.chain_id)?;
        match self.view(|state| self.check_against(state, &payload))? {
            Attachment::Bytes { sizes, .. } => Ok(*sizes.end()),
            _ => Err(Refusal::new(code::MALFORMED, "the transaction takes no upload")),
        }
    }

    /// Checks the nonce, the sender's role and the arguments, and says what the blob must be.
    fn check_against(&self, state: &dyn State, payload: &Payload) -> Reply<Attachment> {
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
                    .attachment(method, args)?);
            }
            Action::Deploy { kind, args, .. } => {
                return Ok(Attachment::of(
                    &self.config.registry.get(kind)?.interface().settings,
                    args,
                )?);
            }
            Action::Deal { round } => {
                let genesis = &self.config.genesis;
                rotation::dealer(state, genesis, payload.sender, *round)?;
                let (hash, size) = (payload.blob.unwrap_or_default(), genesis.dealing_bytes());
                return Ok(Attachment::Bytes { hash, sizes: size..=size });
            }
            // Members could never answer or deal to a key that they cannot seal to.
            Action::Read { reader_key: key, .. }
            | Action::Reveal { reader_key: Some(key), .. }
            | Action::Enrol { sealing_key: key, .. } => {
                sealing::seal(key, &[], &[])?;
            }
            _ => {}
        }
        Ok(Attachment::Nothing)
    }
}
