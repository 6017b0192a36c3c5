//! The one way in which anything is written.

use std::sync::PoisonError;

use fhenode_types::Hash;
use fhenode_types::state::{Fault, Overlay};

use crate::tables::{BLOB_USES, ROTATION_BLOBS};
use crate::{Ledger, Load};

/// A batch in the making. Nothing else writes meanwhile.
pub struct Update<'a> {
    /// The state with the batch so far.
    pub state: Overlay<'a>,
    /// What was unfinished before it.
    pub load: &'a Load,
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

impl Ledger {
    /// Commits what `change` writes, atomically and durably, and then wakes whoever waits.
    pub fn update(
        &self,
        change: impl FnOnce(&mut Update) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (tree, load) = &mut *self.store.write().unwrap_or_else(PoisonError::into_inner);
        let mut update =
            Update { state: Overlay::new(&*tree), load, ledger: self, dropped: Vec::new() };
        change(&mut update)?;

        let (writes, dropped) = (update.state.writes, update.dropped);
        if !writes.is_empty() {
            load.apply(&writes)?;
            tree.commit(writes)?;
            dropped.into_iter().try_for_each(|hash| self.blobs.remove(hash))?;
            self.wake();
        }
        Ok(())
    }
}
