//! Threads that watch the state, and write to the chain in the validator's name.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use fhenode_types::api::Submission;
use fhenode_types::state::Fault;
use fhenode_types::{Action, Bytes, Hash, Payload, Request, Stage, code};

use crate::{Ledger, lock, now, tables};

/// A service also runs this often when nothing changes, for what depends on the time.
const TICK: Duration = Duration::from_secs(1);

impl Ledger {
    /// Starts a thread whose fault or panic stops the node.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        run: impl FnOnce(&Self) -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        let ledger = self.clone();
        let body = move || {
            let result = catch_unwind(AssertUnwindSafe(|| run(&ledger)));
            if let Err(fault) =
                result.unwrap_or_else(|_| Err(Fault(format!("the {name} thread panicked"))))
            {
                ledger.stop(fault);
            }
        };
        std::thread::Builder::new()
            .name(name.into())
            .spawn(body)
            .map(drop)
            .map_err(|cause| Fault(cause.to_string()))
    }

    /// Stops the node. The first fault is the one that is reported.
    pub(crate) fn stop(&self, fault: Fault) {
        self.fault.send_modify(|first| *first = first.take().or(Some(fault)));
    }

    /// Has every service and waiting query look again.
    pub fn wake(&self) {
        self.changes.send_replace(());
    }

    /// Runs `step` at the start and after every change.
    pub fn start_service(
        self: &Arc<Self>,
        name: &'static str,
        mut step: impl FnMut(&Self) -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        self.spawn(name, move |ledger| {
            let timer = tokio::runtime::Builder::new_current_thread().enable_time().build();
            let (timer, mut changes) =
                (timer.map_err(|cause| Fault(cause.to_string()))?, ledger.changes.subscribe());
            loop {
                step(ledger)?;
                let _ =
                    timer.block_on(async { tokio::time::timeout(TICK, changes.changed()).await });
            }
        })
    }

    /// Sends a system transaction, whose `blob` is already stored, and waits for its block.
    ///
    /// One that the chain has overtaken, such as Preproc for a request just closed, is dropped.
    pub fn send_system(&self, action: Action, blob: Option<Hash>) -> Result<(), Fault> {
        self.send_as_validator(action, blob, None)
    }

    pub(crate) fn send_as_validator(
        &self,
        action: Action,
        blob: Option<Hash>,
        bytes: Option<Bytes>,
    ) -> Result<(), Fault> {
        let (validator, chain_id) = (&self.config.validator, self.rules.genesis.chain_id);
        let _turn = lock(&self.system_turn);
        let sender = validator.address();
        let nonce = self.view(|state| tables::nonce(state, sender))?;
        let envelope = validator.sign(&Payload { chain_id, sender, nonce, blob, action });
        let outcome = match self.admit(Submission { envelope, blob: bytes }) {
            Ok(outcome) => {
                outcome.blocking_recv().map_err(|_| Fault("the block thread has stopped".into()))?
            }
            Err(refusal) => Err(refusal),
        };
        match outcome.map(|receipt| receipt.error) {
            Ok(None) => {}
            Ok(Some(refusal)) => tracing::warn!(%refusal, "a system transaction reverted"),
            Err(refusal)
                if [code::CLOSED, code::NOT_READY, code::DUPLICATE, code::BUSY]
                    .contains(&refusal.code.as_str()) => {}
            Err(refusal) => {
                return Err(Fault(format!("a system transaction was rejected: {refusal}")));
            }
        }
        Ok(())
    }
}

/// Runs due callbacks, and closes private requests that have expired.
pub fn tend_requests(ledger: &Ledger) -> Result<(), Fault> {
    let due = |request: &Request| match request.stage {
        Stage::CallingBack => Some(Action::Callback { request: request.id }),
        _ => (now() >= request.expires?).then_some(Action::Close { request: request.id }),
    };
    let actions: Vec<Action> =
        ledger.view_load(|_, load| load.requests.values().filter_map(due).collect());
    actions.into_iter().try_for_each(|action| ledger.send_system(action, None))
}
