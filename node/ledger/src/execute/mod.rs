//! One transaction, from a state to its effects. Nothing here reads a clock or writes to disk.

use fhenode_contracts::runtime::tables::REQUESTS;
use fhenode_contracts::runtime::{Effects, Execution, Scene};
use fhenode_contracts::{Error, Result};
use fhenode_store::Blobs;
use fhenode_types::state::{Fault, Overlay, State};
use fhenode_types::{Action, Block, Hash, Json, Payload, Receipt, Refusal};
use serde_json::{Value, json};

use crate::tables::{NONCES, RECEIPTS};
use crate::{Rules, committee, rotation};

pub enum Outcome {
    Rejected(Refusal),
    /// Done or, if the receipt has an error, reverted.
    Included(Box<(Receipt, Effects)>),
}

/// Runs transactions, for the validator's next block or for a replay.
pub struct Executor<'a> {
    pub rules: &'a Rules,
    pub blobs: &'a Blobs,
    /// In a replay, the stored state, whose verdicts stand in for pruned blobs.
    pub stored: Option<&'a dyn State>,
    /// How many did.
    pub taken_on_trust: std::cell::Cell<u64>,
}

/// Moves an included transaction's writes into its block's.
pub fn record(block: &mut Overlay, payload: &Payload, receipt: &Receipt, effects: &mut Effects) {
    block.writes.extend(std::mem::take(&mut effects.writes));
    NONCES.set(block, &payload.sender, &(payload.nonce + 1));
    RECEIPTS.set(block, &receipt.transaction, receipt);
}

/// What a block's `writes` field holds.
pub fn commitment(block: &Overlay) -> Hash {
    Hash::tagged("fhenode/writes/1", &block.writes)
}

impl<'a> Executor<'a> {
    pub fn new(rules: &'a Rules, blobs: &'a Blobs) -> Self {
        Self { rules, blobs, stored: None, taken_on_trust: 0.into() }
    }

    pub fn execute(
        &self,
        state: &dyn State,
        block: &Block,
        transaction: Hash,
        payload: &Payload,
    ) -> std::result::Result<Outcome, Fault> {
        let genesis = &self.rules.genesis;
        let scene = Scene {
            chain_id: genesis.chain_id,
            transaction,
            sender: payload.sender,
            height: block.height,
            time: block.time,
            blob: payload.blob,
            validator: genesis.validator,
            max_messages: genesis.params.degree,
        };
        let attempt = |body: &dyn Fn(&mut Execution) -> Result<Value>| {
            let mut run = Execution::new(&self.rules.registry, state, scene);
            match body(&mut run).and_then(|value| Ok((value, run.finish()?))) {
                Err(Error::Fault(fault)) => Err(fault),
                result => Ok(result),
            }
        };
        let (error, (value, effects)) =
            match (attempt(&|run| self.apply(run, payload))?, &payload.action) {
                (Ok(done), _) => (None, done),
                // A private read is sent again once the values that it needs are there.
                (Err(Error::Waiting(id)), Action::Read { .. }) => {
                    return Ok(Outcome::Rejected(REQUESTS.require(state, &id)?.obstacle(genesis)));
                }
                (Err(error), action) if action.is_open_to_all() => {
                    (Some(error), Default::default())
                }
                // A callback runs once even if it fails, and cannot undo the plaintext.
                (Err(error), Action::Callback { request }) => {
                    match attempt(&|run| committee::abandon_callback(run, *request))? {
                        Ok(done) => (Some(error), done),
                        Err(error) => return Ok(Outcome::Rejected(error.into())),
                    }
                }
                (Err(error), _) => return Ok(Outcome::Rejected(error.into())),
            };
        let receipt = Receipt {
            transaction: scene.transaction,
            height: scene.height,
            error: error.map(Refusal::from),
            bootstraps: effects.price,
            value: Json(value),
            requests: effects.requests.clone(),
        };
        Ok(Outcome::Included(Box::new((receipt, effects))))
    }

    fn apply(&self, run: &mut Execution, payload: &Payload) -> Result<Value> {
        let (sender, genesis) = (payload.sender, &self.rules.genesis);
        self.rules.check_role(&run.state, payload)?;
        match &payload.action {
            Action::Deploy { kind, name, args } => {
                return Ok(json!(run.deploy(sender, kind, name.clone(), args)?));
            }
            Action::Call { contract, method, args } => {
                return run.call(sender, *contract, method, args);
            }
            Action::Read { contract, method, args, reader_key } => {
                return run.read(Some((sender, reader_key.clone())), *contract, method, args);
            }
            Action::Reveal { handles, reader_key } => {
                run.open_request(sender, handles, reader_key.clone(), false)?;
            }
            Action::Close { request } => committee::close(run, *request, sender)?,
            Action::Preproc { request, epoch, .. } => {
                committee::post_preproc(run, *request, *epoch, payload.blob)?
            }
            Action::Share { request, epoch, share } => {
                self.post_share(run, sender, *request, *epoch, share)?
            }
            Action::Callback { request } => {
                run.callback(committee::calling_back(run, *request)?)?
            }
            Action::Admit { candidate } => rotation::admit(run, *candidate)?,
            Action::Remove { candidate } => rotation::remove(run, genesis, *candidate)?,
            Action::Rotate => rotation::begin(run, genesis)?,
            Action::Enrol { epoch, sealing_key } => {
                rotation::enrol(run, sender, *epoch, sealing_key)?
            }
            Action::Deal { round } => {
                rotation::deal(run, genesis, sender, *round, payload.blob.unwrap_or_default())?
            }
            Action::Prove { round, share } => rotation::prove(run, genesis, sender, *round, share)?,
            Action::Review { round } => self.review(run, *round)?,
            Action::Announce { round, notice } => {
                rotation::announce(run, *round, notice, payload.blob)?
            }
        }
        Ok(Value::Null)
    }
}

#[cfg(test)]
mod tests;
