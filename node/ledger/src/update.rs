//! The one way in which anything is written.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use fhenode_contracts::runtime::MESSAGE_PRICE;
use fhenode_types::state::{Fault, Overlay, State};
use fhenode_types::{Hash, Stage, message_count};

use crate::Ledger;
use crate::tables::{BLOB_USES, ROTATION_BLOBS, WORK, open_requests};

/// A batch in the making. Nothing else writes meanwhile.
pub struct Update<'a> {
    /// The state with the batch so far.
    pub state: Overlay<'a>,
    ledger: &'a Ledger,
    dropped: Vec<Hash>,
}

impl Update<'_> {
    /// Keeps `bytes`, whose hash is `hash`, until a matching [`Self::release_blob`].
    pub fn hold_blob(&mut self, hash: Hash, bytes: &[u8]) -> Result<(), Fault> {
        self.ledger.blobs.put(hash, bytes)?;
        self.dropped.retain(|dropped| *dropped != hash);
        let uses = BLOB_USES.get(&self.state, &hash)?.unwrap_or(0);
        BLOB_USES.set(&mut self.state, &hash, &(uses + 1));
        Ok(())
    }

    /// Keeps a blob for as long as the rotation's state names it.
    pub(crate) fn hold_for_rotation(&mut self, hash: Hash, bytes: &[u8]) -> Result<(), Fault> {
        self.hold_blob(hash, bytes)?;
        if ROTATION_BLOBS.contains(&self.state, &hash)? {
            self.release_blob(hash)?;
        }
        ROTATION_BLOBS.set(&mut self.state, &hash, &());
        Ok(())
    }

    /// Gives up one hold on a blob. The last prunes it.
    pub fn release_blob(&mut self, hash: Hash) -> Result<(), Fault> {
        match BLOB_USES.require(&self.state, &hash)? {
            1 => {
                BLOB_USES.remove(&mut self.state, &hash);
                self.dropped.push(hash);
            }
            uses => BLOB_USES.set(&mut self.state, &hash, &(uses - 1)),
        }
        Ok(())
    }
}

/// The price of what the coprocessor has yet to do.
fn backlog(state: &dyn State) -> Result<u64, Fault> {
    let work: u64 = WORK.entries(state, &())?.values().map(|work| work.price).sum();
    let unprepared =
        open_requests(state)?.into_iter().filter(|request| request.stage == Stage::Computing);
    Ok(work
        + unprepared
            .map(|request| message_count(&request.handles) as u64 * MESSAGE_PRICE)
            .sum::<u64>())
}

impl Ledger {
    /// Commits what `change` writes, atomically and durably, and then wakes whoever waits.
    pub fn update(
        &self,
        change: impl FnOnce(&mut Update) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut tree = self.tree.write().unwrap_or_else(PoisonError::into_inner);
        let mut update = Update { state: Overlay::new(&*tree), ledger: self, dropped: Vec::new() };
        change(&mut update)?;
        self.backlog.store(backlog(&update.state)?, Ordering::Relaxed);
        let (writes, dropped) = (update.state.writes, update.dropped);
        if !writes.is_empty() {
            tree.commit(writes)?;
            dropped.into_iter().try_for_each(|hash| self.blobs.remove(hash))?;
            self.wake();
        }
        Ok(())
    }
}
