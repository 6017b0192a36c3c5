//! Claiming transactions' work, storing its results, and pruning what is dead.

use std::collections::{BTreeSet, HashSet};

use fhenode_ledger::tables::{CIPHERTEXTS, Compressed, Position, RELEASED, USES, WORK};
use fhenode_ledger::{Ledger, Load, Update};
use fhenode_types::Handle;
use fhenode_types::state::{Fault, State, Table};
use fhenode_types::work::Work;

use crate::schedule::Pending;
use crate::scheduler::{Claim, Task};
use crate::{Evaluation, Job, Lane, Outputs};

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

/// The next job of `lane`, which leaves a fair part of the work to the other `takers`.
pub fn claim(
    ledger: &Ledger,
    state: &dyn State,
    load: &Load,
    claimed: &BTreeSet<Position>,
    lane: Lane,
    takers: usize,
) -> Result<Option<Task>, Fault> {
    if load.works.keys().all(|position| claimed.contains(position)) {
        return Ok(None);
    }
    let works = load.works.clone();
    let live = present(&USES, state, works.values().flat_map(Work::results))?;
    let stored = present(&CIPHERTEXTS, state, works.values().flat_map(Work::sources))?;
    let choice = Pending { works, live, stored }.choose(lane, claimed, takers);
    let (positions, works): (Vec<_>, Vec<_>) = choice.works.into_iter().unzip();
    let mut job = Evaluation { works, outputs: choice.outputs, ..Evaluation::default() };
    for work in &job.works {
        for source in work.sources() {
            job.stored.extend(Compressed::load(state, &source)?.map(|bytes| (source, bytes)));
        }
        if let Some(hash) = work.blob.filter(|_| !work.inputs.is_empty()) {
            job.blobs.extend(ledger.blobs.get(hash)?.map(|bytes| (hash, bytes)));
        }
    }
    let price = job.works.iter().map(|work| work.price).sum();
    let claim = Claim::Works { positions, outputs: job.outputs.clone() };
    Ok((!job.works.is_empty()).then_some(Task { job: Job::Evaluate(job), claim, price }))
}

pub fn store(
    update: &mut Update,
    positions: &[Position],
    handles: &[Handle],
    outputs: Outputs,
) -> Result<(), Fault> {
    for (handle, bytes) in handles.iter().zip(outputs) {
        CIPHERTEXTS.set(&mut update.state, handle, &Compressed::new(handle, bytes));
        // It may have died meanwhile, or be kept only for later work.
        RELEASED.set(&mut update.state, handle, &());
    }
    for position in positions {
        WORK.remove(&mut update.state, position);
        update.load.works[position].blob.map_or(Ok(()), |hash| update.release_blob(hash))?;
    }
    prune(update, positions)
}

/// While there is work, each job's end prunes.
pub fn prune_when_idle(ledger: &Ledger) -> Result<(), Fault> {
    let due = ledger.view_load(|state, load| {
        Ok::<_, Fault>(load.works.is_empty() && !RELEASED.entries(state, &())?.is_empty())
    })?;
    if due { ledger.update(|update| prune(update, &[])) } else { Ok(()) }
}

/// Deletes each released ciphertext that no slot, request or unfinished work names.
fn prune(update: &mut Update, finished: &[Position]) -> Result<(), Fault> {
    let unfinished = update.load.works.iter().filter(|(position, _)| !finished.contains(position));
    let read: HashSet<Handle> = unfinished.flat_map(|(_, work)| work.sources()).collect();
    let state = &mut update.state;
    for handle in RELEASED.entries(state, &())?.into_keys().filter(|handle| !read.contains(handle))
    {
        if !USES.contains(state, &handle)? {
            CIPHERTEXTS.remove(state, &handle);
        }
        RELEASED.remove(state, &handle);
    }
    Ok(())
}
