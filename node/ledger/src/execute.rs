//! One transaction, from a state to its effects. Nothing here reads a clock or writes to disk.

use fhenode_contracts::runtime::{Effects, Execution, Scene};
use fhenode_contracts::{Error, Result};
use fhenode_types::state::{Fault, State};
use fhenode_types::{Action, Json, Payload, Receipt, Refusal};
use serde_json::{Value, json};

use crate::{Ledger, committee, rotation};

pub enum Outcome {
    Rejected(Refusal),
    /// Done or, if the receipt has an error, reverted.
    Included(Box<(Receipt, Effects)>),
}

impl Ledger {
    pub(crate) fn execute(
        &self,
        state: &dyn State,
        scene: Scene,
        payload: &Payload,
    ) -> std::result::Result<Outcome, Fault> {
        let attempt = |body: &dyn Fn(&mut Execution) -> Result<Value>| {
            let mut run = Execution::new(&self.config.registry, state, scene);
            match body(&mut run).and_then(|value| Ok((value, run.finish()?))) {
                Err(Error::Fault(fault)) => Err(fault),
                result => Ok(result.map_err(Refusal::from)),
            }
        };
        let (error, (value, effects)) =
            match (attempt(&|run| self.apply(run, payload))?, &payload.action) {
                (Ok(done), _) => (None, done),
                (Err(refusal), action) if action.is_open_to_all() => {
                    (Some(refusal), Default::default())
                }
                // A callback runs once even if it fails, and cannot undo the plaintext.
                (Err(refusal), Action::Callback { request }) => {
                    match attempt(&|run| committee::abandon_callback(run, *request))? {
                        Ok(done) => (Some(refusal), done),
                        Err(refusal) => return Ok(Outcome::Rejected(refusal)),
                    }
                }
                (Err(refusal), _) => return Ok(Outcome::Rejected(refusal)),
            };
        let receipt = Receipt {
            transaction: scene.transaction,
            height: scene.height,
            error,
            bootstraps: effects.price,
            value: Json(value),
            requests: effects.requests.clone(),
        };
        Ok(Outcome::Included(Box::new((receipt, effects))))
    }

    fn apply(&self, run: &mut Execution, payload: &Payload) -> Result<Value> {
        let (sender, genesis) = (payload.sender, &self.config.genesis);
        self.check_role(&run.state, payload)?;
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
