//! The block thread: takes what waits, executes it, and commits it in one batch.

use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use fhenode_contracts::runtime::{Effects, MAX_PRICE, Scene};
use fhenode_types::state::{Fault, Overlay, State, Writes};
use fhenode_types::{Action, Block, Hash, Receipt};

use crate::execute::Outcome;
use crate::mempool::{Mempool, Waiting};
use crate::tables::*;
use crate::{Ledger, Update, now};

const MAX_TRANSACTIONS: usize = 100;

/// A block that is executed but not yet on disk.
struct Draft {
    block: Block,
    writes: Writes,
    included: Vec<(Waiting, Receipt, Effects)>,
}

impl Ledger {
    pub(crate) fn make_blocks(&self, arrivals: &Receiver<Waiting>) -> Result<(), Fault> {
        let (mut mempool, mut last_cut) = (Mempool::default(), Instant::now());
        loop {
            mempool.expire();
            if !mempool.has_queue() {
                let Ok(first) = arrivals.recv_timeout(Duration::from_secs(1)) else { continue };
                mempool.add([first]);
            }
            std::thread::sleep(self.config.block_time.saturating_sub(last_cut.elapsed()));
            mempool.add(arrivals.try_iter());
            let draft = self.view(|state| self.draft(state, &mut mempool))?;
            if !draft.included.is_empty() {
                last_cut = Instant::now();
                self.commit(draft)?;
            }
        }
    }

    /// Executes transactions until none waits, or the block has reached its count or its price.
    fn draft(&self, base: &dyn State, mempool: &mut Mempool) -> Result<Draft, Fault> {
        let chain_id = self.config.genesis.chain_id;
        let mut block = match BLOCKS.get(base, &height(base)?)? {
            Some(head) => Block {
                height: head.height + 1,
                parent: head.hash(),
                time: head.time.max(now()),
                ..Block::default()
            },
            None => Block { height: 1, parent: chain_id, time: now(), ..Block::default() },
        };
        let (mut state, mut included, mut price) = (Overlay::new(base), Vec::new(), 0);
        while included.len() < MAX_TRANSACTIONS && price < MAX_PRICE {
            let Some(waiting) = mempool.next(&state)? else { break };
            let (payload, transaction) = (&waiting.payload, waiting.envelope.id());
            let scene = Scene {
                chain_id,
                transaction,
                height: block.height,
                time: block.time,
                blob: payload.blob,
                validator: self.config.genesis.validator,
                max_messages: self.config.genesis.params.degree,
            };
            let outcome =
                match self.check_backlog(payload, self.backlog.load(Ordering::Relaxed) + price) {
                    Ok(()) => self.execute(&state, scene, payload)?,
                    Err(refusal) => Outcome::Rejected(refusal),
                };
            match outcome {
                Outcome::Rejected(refusal) => waiting.answer(Err(refusal)),
                Outcome::Included(done) => {
                    let (receipt, mut effects) = *done;
                    state.writes.extend(std::mem::take(&mut effects.writes));
                    NONCES.set(&mut state, &payload.sender, &(payload.nonce + 1));
                    RECEIPTS.set(&mut state, &transaction, &receipt);
                    block.transactions.push(transaction);
                    price += effects.price;
                    included.push((waiting, receipt, effects));
                }
            }
        }
        block.writes = Hash::tagged("fhenode/writes/1", &state.writes);
        block.sign(&self.config.validator);
        Ok(Draft { block, writes: state.writes, included })
    }

    fn commit(&self, Draft { block, writes, included }: Draft) -> Result<(), Fault> {
        self.update(|update| {
            update.state.writes = writes;
            BLOCKS.set(&mut update.state, &block.height, &block);
            HEIGHT.set(&mut update.state, &(), &block.height);
            for (index, (waiting, receipt, effects)) in included.iter().enumerate() {
                ENVELOPES.set(&mut update.state, &receipt.transaction, &waiting.envelope);
                hand_over(update, (block.height, index), waiting, effects)?;
            }
            Ok(())
        })?;
        tracing::debug!(height = block.height, transactions = included.len(), "block");
        included.into_iter().for_each(|(waiting, receipt, _)| waiting.answer(Ok(receipt)));
        Ok(())
    }
}

/// Records what a transaction leaves for the coprocessor, and keeps its blob while that is needed.
fn hand_over(
    update: &mut Update,
    position: Position,
    waiting: &Waiting,
    effects: &Effects,
) -> Result<(), Fault> {
    effects.released.iter().for_each(|handle| RELEASED.set(&mut update.state, handle, &()));
    if effects.work.results().next().is_some() {
        WORK.set(&mut update.state, &position, &effects.work);
    }
    if let (Some(hash), Some(bytes)) = (waiting.payload.blob, &waiting.blob) {
        if let Action::Deal { .. } = waiting.payload.action {
            update.hold_for_rotation(hash, bytes)?;
        }
        let for_work = effects.work.blob.is_some() && effects.work.results().next().is_some();
        (0..effects.blob_holds + u64::from(for_work))
            .try_for_each(|_| update.hold_blob(hash, bytes))?;
    }
    effects.released_blobs.iter().try_for_each(|&hash| update.release_blob(hash))
}
