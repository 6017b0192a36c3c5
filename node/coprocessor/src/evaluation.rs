//! One lane's step: claim a job, run it, store its results, and prune what is dead.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use fhenode_ledger::tables::{CIPHERTEXTS, Position, RELEASED, USES, WORK};
use fhenode_ledger::{Ledger, Update};
use fhenode_types::Handle;
use fhenode_types::state::{Fault, State, Table};
use fhenode_types::work::Work;

use crate::schedule::{Lane, Pending};
use crate::{Job, Worker};

/// The transactions whose work is running.
pub type Claims = Mutex<BTreeSet<Position>>;

fn present<V>(
    table: &Table<Handle, V>,
    state: &dyn State,
    handles: impl Iterator<Item = Handle>,
) -> Result<HashSet<Handle>, Fault> {
    handles
        .filter_map(|handle| {
            table.contains(state, &handle).map(|found| found.then_some(handle)).transpose()
        })
        .collect()
}

fn claim(
    ledger: &Ledger,
    state: &dyn State,
    claimed: &mut BTreeSet<Position>,
    lane: Lane,
) -> Result<(Vec<Position>, Job), Fault> {
    let works = WORK.entries(state, &())?;
    let live = present(&USES, state, works.values().flat_map(Work::results))?;
    let stored = present(&CIPHERTEXTS, state, works.values().flat_map(Work::sources))?;
    let choice = Pending { works, live, stored }.choose(lane, claimed);
    let (positions, works): (Vec<_>, Vec<_>) = choice.works.into_iter().unzip();
    let mut job = Job { works, outputs: choice.outputs, ..Job::default() };
    for work in &job.works {
        for source in work.sources() {
            job.stored.extend(CIPHERTEXTS.get(state, &source)?.map(|bytes| (source, bytes)));
        }
        if let Some(hash) = work.blob {
            job.blobs.extend(ledger.blobs.get(hash)?.map(|bytes| (hash, bytes)));
        }
    }
    claimed.extend(&positions);
    Ok((positions, job))
}

pub fn step(
    ledger: &Ledger,
    worker: &dyn Worker,
    claims: &Claims,
    lane: Lane,
) -> Result<(), Fault> {
    let claimed = || claims.lock().unwrap_or_else(PoisonError::into_inner);
    let (positions, job) = ledger.view(|state| claim(ledger, state, &mut claimed(), lane))?;
    if positions.is_empty()
        && (lane == Lane::Shortest || ledger.view(|state| RELEASED.entries(state, &()))?.is_empty())
    {
        return Ok(());
    }
    if !positions.is_empty() {
        // The other lane may have found this one idle a moment ago.
        ledger.wake();
    }
    let started = Instant::now();
    let results = if job.outputs.is_empty() { Vec::new() } else { worker.evaluate(&job)? };
    tracing::debug!(
        transactions = positions.len(),
        seconds = started.elapsed().as_secs_f64(),
        "evaluated"
    );
    ledger.update(|update| {
        for (handle, bytes) in job.outputs.iter().zip(&results) {
            CIPHERTEXTS.set(&mut update.state, handle, bytes);
            // It may have died meanwhile, or be kept only for later work.
            RELEASED.set(&mut update.state, handle, &());
        }
        for (position, work) in positions.iter().zip(&job.works) {
            WORK.remove(&mut update.state, position);
            work.blob.map_or(Ok(()), |hash| update.release_blob(hash))?;
            claimed().remove(position);
        }
        prune(update)
    })
}

/// Deletes each released ciphertext that no slot, request or pending work names.
fn prune(update: &mut Update) -> Result<(), Fault> {
    let state = &mut update.state;
    let read: HashSet<Handle> =
        WORK.entries(state, &())?.values().flat_map(Work::sources).collect();
    for handle in RELEASED.entries(state, &())?.into_keys().filter(|handle| !read.contains(handle))
    {
        if !USES.contains(state, &handle)? {
            CIPHERTEXTS.remove(state, &handle);
        }
        RELEASED.remove(state, &handle);
    }
    Ok(())
}
