//! The validator's part in a rotation: the schedule, the clock, the notices and the pruning.
//!
//! It acts on the chain's state alone, so after a crash it carries on from the same step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fhenode_types::state::{Fault, State};
use fhenode_types::{Action, Bytes, Hash, Notice, Phase, Rotation, encode};

use crate::Ledger;
use crate::tables::*;

/// How long a step may make no progress before the silent are passed over.
const PATIENCE: Duration = Duration::from_secs(5);
/// One more second is allowed for each this many bytes in a dealing.
const BYTES_A_SECOND: usize = 4 << 20;

fn is_scheduled(
    ledger: &Ledger,
    state: &dyn State,
    abandoned: Option<&Rotation>,
) -> Result<bool, Fault> {
    let since = abandoned.map_or(EPOCH.require(state, &())?.since, |rotation| rotation.updated);
    let elapsed = height(state)? - since;
    Ok(ledger.rules.genesis.epoch_blocks.is_some_and(|blocks| elapsed >= blocks))
}

/// The seats' sealing keys. A seat whose candidate has been removed has none, and gets nothing.
fn roster(state: &dyn State, rotation: &Rotation) -> Result<Vec<u8>, Fault> {
    let keys = rotation.seats.iter().map(|member| SEALING_KEYS.get(state, member));
    Ok(encode(&keys.collect::<Result<Vec<Option<Bytes>>, _>>()?))
}

fn announce(
    ledger: &Ledger,
    rotation: &Rotation,
    notice: Notice,
    bytes: &[u8],
) -> Result<(), Fault> {
    let hash = Hash::of(bytes);
    ledger.update(|update| update.hold_for_rotation(hash, bytes))?;
    ledger.send_system(Action::Announce { round: rotation.round, notice }, Some(hash))
}

/// The blobs that no member can need any more.
fn spent(state: &dyn State) -> Result<Vec<Hash>, Fault> {
    let mut held = ROTATION_BLOBS.entries(state, &())?;
    for rotation in ROTATION.get(state, &())?.into_iter().chain(HANDOVER.get(state, &())?) {
        for blob in rotation.dealings.iter().map(|dealing| dealing.blob).chain(rotation.blob) {
            held.remove(&blob);
        }
    }
    Ok(held.into_keys().collect())
}

fn prune(ledger: &Ledger) -> Result<(), Fault> {
    if ledger.view(spent)?.is_empty() {
        return Ok(());
    }
    ledger.update(|update| {
        spent(&update.state)?.into_iter().try_for_each(|blob| {
            ROTATION_BLOBS.remove(&mut update.state, &blob);
            update.release_blob(blob)
        })
    })
}

impl Ledger {
    /// Starts driving rotations. `make_trial` gives a random message and its Preproc output.
    pub fn start_rotations(
        self: &Arc<Self>,
        make_trial: impl Fn() -> Result<(u8, Vec<u8>), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        let genesis = &self.rules.genesis;
        let patience =
            PATIENCE + Duration::from_secs((genesis.dealing_bytes() / BYTES_A_SECOND) as u64);
        let mut progress = (0, Instant::now());
        self.start_service("rotation", move |ledger| {
            prune(ledger)?;
            let rotation = match ledger.view(|state| ROTATION.get(state, &()))? {
                Some(rotation) if rotation.phase != Phase::Abandoned => rotation,
                idle if ledger.view(|state| is_scheduled(ledger, state, idle.as_ref()))? => {
                    return ledger.send_system(Action::Rotate, None);
                }
                _ => return Ok(()),
            };
            if progress.0 != rotation.updated {
                progress = (rotation.updated, Instant::now());
            }
            let complete = match rotation.phase {
                Phase::Drawn => {
                    return announce(
                        ledger,
                        &rotation,
                        Notice::Deal,
                        &ledger.view(|state| roster(state, &rotation))?,
                    );
                }
                Phase::Dealt => {
                    let (value, packed) = make_trial()?;
                    return announce(
                        ledger,
                        &rotation,
                        Notice::Trial { value, dealings: rotation.dealings.clone() },
                        &packed,
                    );
                }
                Phase::Passed => {
                    return ledger.send_system(
                        Action::Announce { round: rotation.round, notice: Notice::Activate },
                        None,
                    );
                }
                Phase::Enrolling => {
                    rotation.spares.len()
                        == ledger.view(|state| CANDIDATES.entries(state, &()))?.len()
                }
                Phase::Trying => rotation.answered.len() == rotation.seats.len(),
                Phase::Dealing | Phase::Abandoned => false,
            };
            if complete || progress.1.elapsed() >= patience {
                progress.1 = Instant::now();
                ledger.send_system(Action::Review { round: rotation.round }, None)?;
            }
            Ok(())
        })
    }
}
