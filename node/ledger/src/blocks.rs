//! The block thread: takes what waits, executes it, and commits it in one batch.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use fhenode_contracts::runtime::tables::CONTRACTS;
use fhenode_contracts::runtime::{Effects, MAX_PRICE};
use fhenode_types::state::{Fault, Overlay, State, Writes};
use fhenode_types::{Action, Block, Receipt};

use crate::execute::{Executor, Outcome, commitment, record};
use crate::graph::GRAPH_BLOCKS;
use crate::mempool::{Mempool, Waiting};
use crate::tables::*;
use crate::{Ledger, Load, Update, now};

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
            let draft = self.view_load(|state, load| self.draft(state, load, &mut mempool))?;
            if !draft.included.is_empty() {
                last_cut = Instant::now();
                self.commit(draft)?;
            }
        }
    }

    /// Executes transactions until none waits, or the block has reached its count or its price.
    fn draft(&self, base: &dyn State, load: &Load, mempool: &mut Mempool) -> Result<Draft, Fault> {
        let chain_id = self.rules.genesis.chain_id;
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
        let (executor, mut debts) = (Executor::new(&self.rules, &self.blobs), load.debts.clone());
        while included.len() < MAX_TRANSACTIONS && price < MAX_PRICE {
            let Some(waiting) = mempool.next(&state)? else { break };
            let (payload, transaction) = (&waiting.payload, waiting.envelope.id());
            let outcome = match executor.execute(&state, &block, transaction, payload)? {
                Outcome::Included(done) if self.is_limited(payload) => {
                    debts.check(payload.sender, !done.1.requests.is_empty()).map(|()| done)
                }
                Outcome::Included(done) => Ok(done),
                Outcome::Rejected(refusal) => Err(refusal),
            };
            match outcome.map(|done| *done) {
                Ok((receipt, mut effects)) => {
                    record(&mut state, payload, &receipt, &mut effects);
                    debts.add(payload.sender, effects.price as i64, effects.requests.len() as i64);
                    block.transactions.push(transaction);
                    price += effects.price;
                    included.push((waiting, receipt, effects));
                }
                Err(refusal) => {
                    self.metrics.count("rejected");
                    waiting.answer(Err(refusal));
                }
            }
        }
        block.writes = commitment(&state);
        block.sign(&self.config.validator);
        Ok(Draft { block, writes: state.writes, included })
    }

    fn commit(&self, Draft { block, writes, included }: Draft) -> Result<(), Fault> {
        self.update(|update| {
            update.state.writes = writes;
            index(update, block.height)?;
            BLOCKS.set(&mut update.state, &block.height, &block);
            HEIGHT.set(&mut update.state, &(), &block.height);
            for (place, (waiting, receipt, effects)) in included.iter().enumerate() {
                ENVELOPES.set(&mut update.state, &receipt.transaction, &waiting.envelope);
                hand_over(update, (block.height, place), waiting, effects)?;
            }
            Ok(())
        })?;
        tracing::debug!(height = block.height, transactions = included.len(), "block");
        for (waiting, receipt, _) in included {
            self.metrics.count(if receipt.error.is_some() { "reverted" } else { "done" });
            if waiting.place.is_some() {
                self.metrics.receipt_seconds.observe(waiting.arrived.elapsed().as_secs_f64());
            }
            waiting.answer(Ok(receipt));
        }
        Ok(())
    }
}

/// Adds the block's contracts and epoch to the paged lists, and prunes an old block's graphs.
fn index(update: &mut Update, height: u64) -> Result<(), Fault> {
    let state = &mut update.state;
    for (address, _) in CONTRACTS.changes(&state.writes)? {
        let count = DEPLOYED_COUNT.get(state, &())?.unwrap_or(0);
        DEPLOYED.set(state, &count, &address);
        DEPLOYED_COUNT.set(state, &(), &(count + 1));
    }
    for epoch in EPOCH.changes(&state.writes)?.into_iter().filter_map(|change| change.1) {
        tracing::info!(epoch = epoch.number, height, "a new committee is seated");
        EPOCHS.set(state, &epoch.number, &epoch);
    }
    if let Some(old) = BLOCKS.get(state, &height.saturating_sub(GRAPH_BLOCKS))? {
        old.transactions.iter().for_each(|id| GRAPHS.remove(state, id));
    }
    Ok(())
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
        GRAPHS.set(&mut update.state, &effects.work.transaction, &effects.work);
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
