//! Replaying a stopped node's folder, with public keys only.

use std::collections::HashSet;
use std::path::Path;

use fhenode_store::{Blobs, Tree};
use fhenode_types::state::{Fault, Overlay, State, Writes, apply};
use fhenode_types::work::Work;
use fhenode_types::{Action, Block, Handle, Hash, Refusal};

use crate::execute::{Executor, Outcome, commitment, record};
use crate::tables::*;
use crate::{Rules, open_store};

/// What a replay has checked, and what it could not because a blob is pruned.
#[derive(Debug, Default, serde::Serialize)]
#[allow(missing_docs)]
pub struct Audit {
    pub blocks: u64,
    pub transactions: u64,
    pub ciphertexts: u64,
    pub blobs: u64,
    /// Calls whose input proofs, or other attached bytes, are gone.
    pub pruned_inputs: u64,
    /// Combinations of shares whose result was taken from the chain.
    pub pruned_combinations: u64,
}

fn ensure(condition: bool, cause: impl ToString) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault(cause.to_string())) }
}

struct Replay<'a> {
    executor: Executor<'a>,
    tree: &'a Tree,
    state: Writes,
    head: Block,
    audit: Audit,
}

impl Replay<'_> {
    /// Runs a stored transaction, and says whether its blob is pruned.
    fn transaction(&self, state: &mut Overlay, block: &Block, id: Hash) -> Result<bool, Refusal> {
        let Executor { rules, blobs, .. } = self.executor;
        let envelope = ENVELOPES.require(self.tree, &id)?;
        ensure(envelope.id() == id, "its payload has changed")?;
        let payload = envelope.open(rules.genesis.chain_id)?;
        ensure(payload.nonce == nonce(state, payload.sender)?, "its nonce is out of turn")?;
        let mut pruned = false;
        if let (Some(hash), Action::Call { .. } | Action::Deploy { .. }) =
            (payload.blob, &payload.action)
        {
            match blobs.get(hash)? {
                Some(blob) => rules.check_blob(
                    &payload,
                    rules.check_against(state, &payload)?,
                    Some(&blob),
                )?,
                None => pruned = true,
            }
        }
        let (receipt, mut effects) = match self.executor.execute(state, block, id, &payload)? {
            Outcome::Included(done) => *done,
            Outcome::Rejected(refusal) => return Err(refusal),
        };
        ensure(RECEIPTS.require(self.tree, &id)? == receipt, "it gives another receipt")?;
        record(state, &payload, &receipt, &mut effects);
        Ok(pruned)
    }

    fn block(&mut self, height: u64) -> Result<(), Fault> {
        let (block, genesis) = (BLOCKS.require(self.tree, &height)?, &self.executor.rules.genesis);
        let parent = if height == 1 { genesis.chain_id } else { self.head.hash() };
        ensure(block.is_signed_by(genesis.validator), "the validator did not sign it")?;
        let follows =
            (block.height, block.parent) == (height, parent) && block.time >= self.head.time;
        ensure(follows, "it does not follow the block before")?;
        let mut state = Overlay::new(&self.state);
        for &id in &block.transactions {
            let pruned = self.transaction(&mut state, &block, id);
            self.audit.pruned_inputs +=
                u64::from(pruned.map_err(|cause| Fault(format!("transaction {id}: {cause}")))?);
        }
        ensure(commitment(&state) == block.writes, "it commits to other writes than it makes")?;
        // Receipts have been compared, and would only fill the memory.
        let kept = state.writes.into_iter().filter(|write| RECEIPTS.key_in(&write.0).is_none());
        apply(&mut self.state, kept);
        self.audit.transactions += block.transactions.len() as u64;
        self.head = block;
        Ok(())
    }

    /// Compares the stored state with the replayed one, and checks what lies beside it.
    fn contents(&mut self, blobs: &Blobs) -> Result<(), Fault> {
        let tree = self.tree;
        let differs = |key: &[u8]| {
            format!("the stored entry `{}` is not what the blocks give", key.escape_ascii())
        };
        let pending: HashSet<Handle> =
            WORK.entries(tree, &())?.values().flat_map(Work::results).collect();
        for key in tree.keys() {
            let key = key?;
            let of_chain = BLOCKS.key_in(&key).is_some_and(|height| height <= self.head.height)
                || ENVELOPES.key_in(&key).or(RECEIPTS.key_in(&key)).is_some()
                || HEIGHT.key_in(&key).is_some();
            if !of_chain && !key.starts_with(LOCAL) {
                ensure(self.state.remove(&key).flatten() == tree.read(&key)?, differs(&key))?;
            }
            if let Some(handle) = CIPHERTEXTS.key_in(&key) {
                Compressed::load(tree, &handle)?;
                self.audit.ciphertexts += 1;
            } else if let Some(handle) =
                USES.key_in(&key).filter(|handle| !pending.contains(handle))
            {
                ensure(
                    CIPHERTEXTS.contains(tree, &handle)?,
                    format_args!("the ciphertext of handle {handle} is missing"),
                )?;
            } else if let Some(hash) = BLOB_USES.key_in(&key) {
                ensure(blobs.get(hash)?.is_some(), format_args!("blob {hash} is missing"))?;
                self.audit.blobs += 1;
            }
        }
        let lost = self.state.keys().find(|key| !key.starts_with(LOCAL));
        lost.map_or(Ok(()), |key| Err(Fault(differs(key))))
    }
}

/// Replays every block in `folder`, and fails at the first thing that is wrong.
pub fn verify(folder: &Path, rules: &Rules, progress: &dyn Fn(&str)) -> Result<Audit, Fault> {
    ensure(folder.join("chain").exists(), format_args!("{} holds no chain", folder.display()))?;
    let ((tree, blobs), empty) = (open_store(folder, &rules.genesis)?, Writes::new());
    let (mut first, blocks) = (Overlay::new(&empty), height(&tree)?);
    found(&mut first, &rules.genesis);
    let mut replay = Replay {
        executor: Executor { stored: Some(&tree), ..Executor::new(rules, &blobs) },
        tree: &tree,
        state: first.writes,
        head: Block::default(),
        audit: Audit { blocks, ..Audit::default() },
    };
    for height in 1..=blocks {
        progress(&format!("block {height} of {blocks}"));
        replay.block(height).map_err(|cause| Fault(format!("block {height} is bad: {cause}")))?;
    }
    replay.contents(&blobs)?;
    Ok(Audit { pruned_combinations: replay.executor.taken_on_trust.get(), ..replay.audit })
}
