//! What each candidate has yet to do.

use fhenode_contracts::Result;
use fhenode_types::api::{Tasks, Trial};
use fhenode_types::state::State;
use fhenode_types::{Address, Genesis, Hash, Phase, Rotation, Stage, seat_among};

use crate::Load;
use crate::rotation::{has_enrolled, under_way};
use crate::tables::*;

const MAX_TICKETS: usize = 32;

pub fn tasks(state: &dyn State, load: &Load, genesis: &Genesis, member: Address) -> Result<Tasks> {
    let envelope = |id: Option<Hash>| id.map(|id| ENVELOPES.require(state, &id)).transpose();

    let (epoch, rotation) = (EPOCH.require(state, &())?, under_way(state)?);
    let mut tasks = Tasks {
        height: height(state)?,
        epoch: epoch.number,
        activation: envelope(epoch.activation)?,
        ..Tasks::default()
    };

    let on_trial = rotation.clone().filter(|rotation| rotation.phase == Phase::Trying);
    for Rotation { seats, answered, notice, .. } in
        HANDOVER.get(state, &())?.into_iter().chain(on_trial)
    {
        if let Some(seat) = seat_among(&seats, member).filter(|seat| !answered.contains(seat)) {
            tasks.trials.extend(envelope(notice)?.map(|notice| Trial { seat, notice }));
        }
    }
    if let Some(rotation) = &rotation {
        let enrolled = has_enrolled(state, rotation, member)?;
        tasks.enrol =
            (!enrolled && CANDIDATES.contains(state, &member)?).then_some(rotation.round.epoch);
    }
    if let Some(seat) = seat_among(&epoch.seats, member) {
        let wanted =
            rotation.filter(|rotation| rotation.wants_dealer(seat, genesis.params.threshold));
        tasks.deal = envelope(wanted.and_then(|rotation| rotation.notice))?;

        for request in load
            .requests
            .values()
            .filter(|request| {
                request.stage == Stage::Collecting && !request.answered.contains(&seat)
            })
            .take(MAX_TICKETS)
        {
            tasks.tickets.extend(envelope(request.ticket)?);
        }
    }
    Ok(tasks)
}
