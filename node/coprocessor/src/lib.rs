//! The coprocessor: turns the ledger's pending work into ciphertexts, and requests into Preproc
//! outputs.
//!
//! All that it knows is in the ledger, so a restart resumes where the last batch ended. The
//! cryptography sits behind [`Worker`], whose jobs and results are plain bytes, so it runs in this
//! process ([`LocalWorker`]) or behind a queue ([`nats`]) alike.

mod cache;
mod evaluation;
mod job;
mod local;
pub mod nats;
mod reveals;
mod schedule;
mod scheduler;

use std::sync::Arc;

use fhenode_ledger::Ledger;
use fhenode_types::state::Fault;
pub use job::{Evaluation, Job, Lane, Outputs, Stored, Worker};
pub use local::{LocalWorker, messages};

fn fault(cause: impl ToString) -> Fault {
    Fault(cause.to_string())
}

/// Starts the coprocessor's services on `ledger`.
pub fn start(ledger: &Arc<Ledger>, worker: Arc<dyn Worker>) -> Result<(), Fault> {
    scheduler::start(ledger, worker.clone())?;
    ledger.start_rotations(move || {
        let message = rand::random_range(0..16);
        let trial = Job::Trial { message, nonce: rand::random() };
        Ok((message, worker.run(Lane::Preproc, &trial)?.concat()))
    })?;
    ledger.start_service("tickets", reveals::post())
}
