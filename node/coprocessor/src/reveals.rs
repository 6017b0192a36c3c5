//! Posting a Preproc output for each request whose values are computed.

use std::time::{Duration, Instant};

use fhenode_ledger::tables::{CIPHERTEXTS, EPOCH, PREPARED, Prepared, USES, open_requests};
use fhenode_ledger::{Ledger, PRIVATE_LIFETIME, now};
use fhenode_types::state::{Fault, State};
use fhenode_types::{Action, Handle, Hash, Stage, message_count};

use crate::{Stored, Worker};

/// Requests join one walk of the key until it has this many messages.
const BATCH_MESSAGES: usize = 32;
const SWEEP_INTERVAL: Duration = Duration::from_secs(10 * 60);

/// The handles of waiting requests that are computed and have no output yet, oldest first.
fn next_batch(state: &dyn State) -> Result<(Vec<Vec<Handle>>, Stored), Fault> {
    let (mut lists, mut stored, mut messages) = (Vec::new(), Stored::new(), 0);
    for request in
        open_requests(state)?.into_iter().filter(|request| request.stage == Stage::Computing)
    {
        if lists.contains(&request.handles)
            || PREPARED.contains(state, &Prepared::key(&request.handles))?
        {
            continue;
        }
        let load =
            |handle: &Handle| Ok(CIPHERTEXTS.get(state, handle)?.map(|bytes| (*handle, bytes)));
        if let Some(values) =
            request.handles.iter().map(load).collect::<Result<Option<Stored>, Fault>>()?
        {
            stored.extend(values);
            messages += message_count(&request.handles);
            lists.push(request.handles);
        }
        if messages >= BATCH_MESSAGES {
            break;
        }
    }
    Ok((lists, stored))
}

/// Runs Preproc on one batch, and keeps the outputs for [`post`].
pub fn prepare(ledger: &Ledger, worker: &dyn Worker) -> Result<(), Fault> {
    let (lists, stored) = ledger.view(next_batch)?;
    if lists.is_empty() {
        return Ok(());
    }
    let started = Instant::now();
    let outputs = worker.preproc(&lists, &stored)?;
    tracing::debug!(requests = lists.len(), seconds = started.elapsed().as_secs_f64(), "prepared");
    ledger.update(|update| {
        for (handles, bytes) in lists.into_iter().zip(outputs) {
            let blob = Hash::of(&bytes);
            update.hold_blob(blob, &bytes)?;
            PREPARED.set(
                &mut update.state,
                &Prepared::key(&handles),
                &Prepared { handles, blob, posted: now() },
            );
        }
        Ok(())
    })
}

/// The service that posts kept outputs, and now and then prunes them.
pub fn post() -> impl FnMut(&Ledger) -> Result<(), Fault> {
    let mut next_sweep = Instant::now();
    move |ledger| {
        if Instant::now() >= next_sweep {
            next_sweep = Instant::now() + SWEEP_INTERVAL;
            sweep(ledger)?;
        }
        for request in ledger
            .view(open_requests)?
            .into_iter()
            .filter(|request| request.stage == Stage::Computing)
        {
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

/// Prunes the outputs of dead handles, once no reader can still be combining them.
fn sweep(ledger: &Ledger) -> Result<(), Fault> {
    ledger.update(|update| {
        for (key, prepared) in PREPARED.entries(&update.state, &())? {
            let uses = prepared.handles.iter().map(|handle| USES.contains(&update.state, handle));
            let dead = uses.collect::<Result<Vec<_>, _>>()?.contains(&false);
            if dead && now() > prepared.posted + 2 * PRIVATE_LIFETIME {
                PREPARED.remove(&mut update.state, &key);
                update.release_blob(prepared.blob)?;
            }
        }
        Ok(())
    })
}
