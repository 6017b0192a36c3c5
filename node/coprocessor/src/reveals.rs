//! Posting a Preproc output for each request whose values are computed.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use fhenode_ledger::tables::{CIPHERTEXTS, Compressed, EPOCH, PREPARED, Prepared, USES};
use fhenode_ledger::{Ledger, Load, PRIVATE_LIFETIME, Update, now, preproc_price};
use fhenode_types::state::{Fault, State};
use fhenode_types::{Action, Handle, Hash, Request, Stage, message_count};

use crate::scheduler::{Claim, Task};
use crate::{Job, Outputs, Stored};

/// Requests join one walk of the key until it has this many messages.
const BATCH_MESSAGES: usize = 32;
const SWEEP_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// An output that has not been posted for this many seconds is pruned, even of live handles.
const IDLE_LIFETIME: u64 = 24 * 60 * 60;

fn computing(load: &Load) -> impl Iterator<Item = &Request> {
    load.requests.values().filter(|request| request.stage == Stage::Computing)
}

/// The requests that are computed and have no output yet, with senders taking turns.
fn ready<'a>(
    state: &dyn State,
    load: &'a Load,
    claimed: &HashSet<Vec<Handle>>,
) -> Result<Vec<&'a Request>, Fault> {
    let (mut ready, mut ahead, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
    for request in computing(load).filter(|request| seen.insert(&request.handles)) {
        if claimed.contains(&request.handles)
            || PREPARED.contains(state, &Prepared::key(&request.handles))?
        {
            continue;
        }
        let stored = request.handles.iter().map(|handle| CIPHERTEXTS.contains(state, handle));
        if !stored.collect::<Result<Vec<_>, _>>()?.contains(&false) {
            let own: &mut u64 = ahead.entry(request.sender).or_default();
            ready.push((*own, request));
            *own += preproc_price(request);
        }
    }
    // Each sender's first request comes first, the shortest leading. The oldest always has a place.
    let first = ready.len().min(1);
    ready[first..].sort_by_key(|&(ahead, request)| (ahead, preproc_price(request)));
    Ok(ready.into_iter().map(|entry| entry.1).collect())
}

/// The next batch, which leaves a fair part of the requests to the other `takers`.
pub fn claim(
    state: &dyn State,
    load: &Load,
    claimed: &HashSet<Vec<Handle>>,
    takers: usize,
) -> Result<Option<Task>, Fault> {
    let ready = ready(state, load, claimed)?;
    let waiting: usize = ready.iter().map(|request| message_count(&request.handles)).sum();
    let (mut requests, mut stored, mut messages, mut price) = (Vec::new(), Stored::new(), 0, 0);
    for request in ready {
        // Two at least for a lone taker, so that the oldest cannot keep the next sender out.
        if messages >= waiting.div_ceil(takers)
            || (messages >= BATCH_MESSAGES && requests.len() >= 2)
        {
            break;
        }
        for handle in &request.handles {
            stored.extend(Compressed::load(state, handle)?.map(|bytes| (*handle, bytes)));
        }
        (messages, price) =
            (messages + message_count(&request.handles), price + preproc_price(request));
        requests.push(request.handles.clone());
    }
    let claim = Claim::Requests(requests.clone());
    Ok((messages > 0).then_some(Task { job: Job::Preproc { requests, stored }, claim, price }))
}

/// Keeps a batch's outputs for [`post`].
pub fn store(update: &mut Update, requests: &[Vec<Handle>], outputs: Outputs) -> Result<(), Fault> {
    for (handles, bytes) in requests.iter().zip(outputs) {
        let prepared = Prepared { handles: handles.clone(), blob: Hash::of(&bytes), posted: now() };
        update.hold_blob(prepared.blob, &bytes)?;
        PREPARED.set(&mut update.state, &Prepared::key(handles), &prepared);
    }
    Ok(())
}

/// The service that posts kept outputs, and now and then prunes them.
pub fn post() -> impl FnMut(&Ledger) -> Result<(), Fault> {
    let mut next_sweep = Instant::now();
    move |ledger| {
        if Instant::now() >= next_sweep {
            next_sweep = Instant::now() + SWEEP_INTERVAL;
            sweep(ledger)?;
        }
        for request in ledger.view_load(|_, load| computing(load).cloned().collect::<Vec<_>>()) {
            let key = Prepared::key(&request.handles);
            let Some(prepared) = ledger.view(|state| PREPARED.get(state, &key))? else { continue };
            // A new output has just been dated. Dating it again would cost a write.
            if now() > prepared.posted + PRIVATE_LIFETIME / 2 {
                let prepared = Prepared { handles: request.handles, posted: now(), ..prepared };
                ledger.update(|update| {
                    PREPARED.set(&mut update.state, &key, &prepared);
                    Ok(())
                })?;
            }
            let epoch = ledger.view(|state| EPOCH.require(state, &()))?.number;
            let action =
                Action::Preproc { request: request.id, epoch, reader_key: request.reader_key };
            ledger.send_system(action, Some(prepared.blob))?;
        }
        Ok(())
    }
}

/// Prunes the outputs of dead or idle handles, once no request or reader can still need them.
fn sweep(ledger: &Ledger) -> Result<(), Fault> {
    ledger.update(|update| {
        let wanted: HashSet<_> =
            update.load.requests.values().map(|request| &request.handles).collect();
        for (key, prepared) in PREPARED.entries(&update.state, &())? {
            let uses = prepared.handles.iter().map(|handle| USES.contains(&update.state, handle));
            let dead = uses.collect::<Result<Vec<_>, _>>()?.contains(&false);
            let lifetime = if dead { 2 * PRIVATE_LIFETIME } else { IDLE_LIFETIME };
            if now() > prepared.posted + lifetime && !wanted.contains(&prepared.handles) {
                PREPARED.remove(&mut update.state, &key);
                update.release_blob(prepared.blob)?;
            }
        }
        Ok(())
    })
}
