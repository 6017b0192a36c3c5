//! The checks that run off the block thread, cheapest first.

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
use crate::{Ledger, Rules, rotation, tables};

const MAX_PAYLOAD_BYTES: usize = 64 << 10;
/// How far a nonce may run ahead of its account's next one.
const MAX_NONCE_GAP: u64 = 64;

pub fn used_nonce(nonce: u64, next: u64) -> Refusal {
    Refusal::new(code::BAD_NONCE, format!("nonce {nonce} is used; the account's next is {next}"))
}

impl Ledger {
    /// Whether the transaction counts against users' limits.
    fn is_from_user(&self, payload: &Payload) -> bool {
        payload.action.is_open_to_all() && payload.sender != self.rules.genesis.validator
    }

    pub(crate) fn admit(&self, submission: Submission) -> Reply<oneshot::Receiver<Reply<Receipt>>> {
        let (Submission { envelope, blob }, arrived) = (submission, Instant::now());
        let (payload, attachment) = self.check_envelope(&envelope)?;
        let place =
            self.is_from_user(&payload).then(|| self.door.enter(payload.sender)).transpose()?;
        let blob = blob.map(|blob| blob.0);
        let stored_already = payload.sender == self.rules.genesis.validator && blob.is_none();
        if !stored_already && payload.blob != blob.as_deref().map(Hash::of) {
            return Err(Refusal::new(
                code::MALFORMED,
                "the blob is not the one whose hash the payload gives",
            ));
        }
        match (&place, matches!(attachment, Attachment::Inputs(_))) {
            (Some(place), true) => self.door.in_turn(place, || {
                let started = Instant::now();
                let verdict = self.rules.check_blob(&payload, attachment, blob.as_deref());
                self.metrics.proof_seconds.observe(started.elapsed().as_secs_f64());
                verdict
            })?,
            _ => self.rules.check_blob(&payload, attachment, blob.as_deref())?,
        }
        let (reply, outcome) = oneshot::channel();
        self.queue
            .send(Waiting { envelope, payload, blob, reply, arrived, place })
            .map_err(|_| Refusal::new(code::NODE_FAULT, "the node has stopped"))?;
        Ok(outcome)
    }

    /// The most bytes that `envelope` may bring, so that nothing else can upload that much.
    pub(crate) fn expect_upload(&self, envelope: &Envelope) -> Reply<usize> {
        match self.check_envelope(envelope)?.1 {
            Attachment::Bytes { sizes, .. } => Ok(*sizes.end()),
            _ => Err(Refusal::new(code::MALFORMED, "the transaction takes no upload")),
        }
    }

    /// Every check that needs no blob.
    fn check_envelope(&self, envelope: &Envelope) -> Reply<(Payload, Attachment)> {
        if envelope.payload.len() > MAX_PAYLOAD_BYTES {
            return Err(Refusal::new(
                code::TOO_LARGE,
                format!("a payload has at most {MAX_PAYLOAD_BYTES} bytes"),
            ));
        }
        let payload = envelope.open(self.rules.genesis.chain_id)?;
        let attachment = self.view_load(|state, load| {
            if self.is_limited(&payload) {
                load.debts
                    .check(payload.sender, matches!(payload.action, Action::Reveal { .. }))?;
            }
            self.rules.check_against(state, &payload)
        })?;
        Ok((payload, attachment))
    }

    /// Whether a full backlog stops it. Closing a request only makes room.
    pub(crate) fn is_limited(&self, payload: &Payload) -> bool {
        self.is_from_user(payload) && !matches!(payload.action, Action::Close { .. })
    }
}

impl Rules {
    pub(crate) fn check_blob(
        &self,
        payload: &Payload,
        wanted: Attachment,
        blob: Option<&[u8]>,
    ) -> Reply<()> {
        let bad = |message: &str| Err(Refusal::new(code::BAD_INPUT, message));
        match (wanted, blob) {
            (Attachment::Nothing, None) => Ok(()),
            (Attachment::Nothing, Some(_)) => bad("this transaction takes no blob"),
            (Attachment::Inputs(widths), Some(list)) => {
                let Action::Call { contract, .. } = payload.action else {
                    return bad("only a call takes encrypted arguments");
                };
                (self.verifier)(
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

    /// Checks the nonce, the sender's role and the arguments, and says what the blob must be.
    pub(crate) fn check_against(&self, state: &dyn State, payload: &Payload) -> Reply<Attachment> {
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
                return Ok(
                    Instance::load(&self.registry, state, *contract)?.attachment(method, args)?
                );
            }
            Action::Deploy { kind, args, .. } => {
                return Ok(Attachment::of(&self.registry.get(kind)?.interface().settings, args)?);
            }
            Action::Deal { round } => {
                let genesis = &self.genesis;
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
