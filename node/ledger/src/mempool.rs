//! Checked transactions that wait for a block, or for the nonces before theirs.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use fhenode_server::Reply;
use fhenode_types::state::{Fault, State};
use fhenode_types::{Address, Envelope, Payload, Receipt, Refusal, code};
use tokio::sync::oneshot;

use crate::admission::used_nonce;
use crate::door::Place;
use crate::tables;

/// How long a transaction waits for the nonces before its own.
const GAP_PATIENCE: Duration = Duration::from_secs(30);

pub struct Waiting {
    pub envelope: Envelope,
    pub payload: Payload,
    pub blob: Option<Vec<u8>>,
    pub reply: oneshot::Sender<Reply<Receipt>>,
    pub arrived: Instant,
    /// Only users' transactions take one.
    pub place: Option<Place>,
}

impl Waiting {
    pub fn answer(self, outcome: Reply<Receipt>) {
        // A sender that has gone away can still look the receipt up.
        let _ = self.reply.send(outcome);
    }
}

#[derive(Default)]
pub struct Mempool {
    /// In order of arrival.
    queue: VecDeque<Waiting>,
    /// Those that came before their predecessors, by sender and nonce.
    early: HashMap<Address, BTreeMap<u64, Waiting>>,
}

impl Mempool {
    pub fn add(&mut self, arrivals: impl IntoIterator<Item = Waiting>) {
        self.queue.extend(arrivals);
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    /// The oldest transaction whose nonce is its sender's next in `state`.
    pub fn next(&mut self, state: &dyn State) -> Result<Option<Waiting>, Fault> {
        while let Some(waiting) = self.queue.pop_front() {
            let Payload { sender, nonce, .. } = waiting.payload;
            let next = tables::nonce(state, sender)?;
            if nonce < next {
                waiting.answer(Err(used_nonce(nonce, next)));
            } else if nonce == next {
                let successor =
                    self.early.get_mut(&sender).and_then(|early| early.remove(&(nonce + 1)));
                self.queue.extend(successor);
                return Ok(Some(waiting));
            } else if let Some(replaced) =
                self.early.entry(sender).or_default().insert(nonce, waiting)
            {
                replaced.answer(Err(Refusal::new(
                    code::BAD_NONCE,
                    format!("a later transaction took nonce {nonce}"),
                )));
            }
        }
        Ok(None)
    }

    /// Rejects the transactions whose predecessors never came.
    pub fn expire(&mut self) {
        for early in self.early.values_mut() {
            for (nonce, waiting) in
                early.extract_if(.., |_, waiting| waiting.arrived.elapsed() > GAP_PATIENCE)
            {
                waiting.answer(Err(Refusal::new(
                    code::BAD_NONCE,
                    format!("a nonce before {nonce} never came"),
                )));
            }
        }
        self.early.retain(|_, early| !early.is_empty());
    }
}
