//! The system module for membership and rotation. The old committee serves throughout.
//!
//! Candidates enrol, seats are drawn, t old members reshare, and the new seats decrypt a trial
//! ciphertext. A failed round is tried again with other dealers and with spares in failing seats.

mod review;
pub mod service;

use fhenode_contracts::runtime::Execution;
use fhenode_contracts::{Result, refuse, require};
use fhenode_types::state::State;
use fhenode_types::{
    Address, Bytes, Dealing, Epoch, Genesis, Hash, Notice, Phase, Request, Rotation, Round, Stage,
    code, seat_among,
};

use crate::committee::seat_of;
use crate::tables::*;

const MAX_CANDIDATES: usize = 1024;

fn save(run: &mut Execution, rotation: Rotation) -> Result<()> {
    ROTATION.set(&mut run.state, &(), &Rotation { updated: run.scene.height, ..rotation });
    Ok(())
}

/// The rotation, if it is at this round and in one of these phases.
fn at(state: &dyn State, round: Round, phases: &[Phase]) -> Result<Rotation> {
    match ROTATION.get(state, &())? {
        Some(rotation) if rotation.round == round && phases.contains(&rotation.phase) => {
            Ok(rotation)
        }
        _ => refuse(
            code::CLOSED,
            format!("round {} of epoch {} is not at that step", round.number, round.epoch),
        ),
    }
}

pub fn under_way(state: &dyn State) -> Result<Option<Rotation>> {
    Ok(ROTATION.get(state, &())?.filter(|rotation| rotation.phase != Phase::Abandoned))
}

pub fn admit(run: &mut Execution, candidate: Address) -> Result<()> {
    require(
        !CANDIDATES.contains(&run.state, &candidate)?,
        code::DUPLICATE,
        format_args!("{candidate} is already a candidate"),
    )?;
    let room = CANDIDATES.entries(&run.state, &())?.len() < MAX_CANDIDATES;
    require(room, code::TOO_LARGE, format_args!("there are {MAX_CANDIDATES} candidates already"))?;
    CANDIDATES.set(&mut run.state, &candidate, &());
    Ok(())
}

/// A sitting member keeps its seat until its epoch ends.
pub fn remove(run: &mut Execution, genesis: &Genesis, candidate: Address) -> Result<()> {
    let (candidates, seats) = (CANDIDATES.entries(&run.state, &())?, genesis.seats.len());
    require(
        candidates.contains_key(&candidate),
        code::NOT_FOUND,
        format_args!("{candidate} is not a candidate"),
    )?;
    require(
        candidates.len() > seats,
        code::NOT_READY,
        format_args!("{seats} seats need {seats} candidates; admit another first"),
    )?;
    CANDIDATES.remove(&mut run.state, &candidate);
    SEALING_KEYS.remove(&mut run.state, &candidate);
    let Some(mut rotation) = under_way(&run.state)? else { return Ok(()) };
    rotation.spares.retain(|&spare| spare != candidate);
    save(run, rotation)
}

pub fn begin(run: &mut Execution, genesis: &Genesis) -> Result<()> {
    require(under_way(&run.state)?.is_none(), code::DUPLICATE, "a rotation is under way")?;
    for candidate in SEALING_KEYS.entries(&run.state, &())?.keys() {
        SEALING_KEYS.remove(&mut run.state, candidate);
    }
    // Rounds count on from an abandoned rotation, since members file their shares by round.
    let number = ROTATION.get(&run.state, &())?.map_or(0, |abandoned| abandoned.round.number + 1);
    let round = Round { epoch: EPOCH.require(&run.state, &())?.number + 1, number };
    save(run, Rotation { round, strikes: vec![0; genesis.seats.len()], ..Rotation::default() })
}

pub fn has_enrolled(state: &dyn State, rotation: &Rotation, candidate: Address) -> Result<bool> {
    Ok(SEALING_KEYS.contains(state, &candidate)? || rotation.seats.contains(&candidate))
}

pub fn enrol(run: &mut Execution, candidate: Address, epoch: u64, key: &Bytes) -> Result<()> {
    let Some(mut rotation) =
        under_way(&run.state)?.filter(|rotation| rotation.round.epoch == epoch)
    else {
        return refuse(code::CLOSED, format!("no rotation to epoch {epoch} is under way"));
    };
    let enrolled = has_enrolled(&run.state, &rotation, candidate)?;
    require(!enrolled, code::DUPLICATE, format_args!("{candidate} has already enrolled"))?;
    SEALING_KEYS.set(&mut run.state, &candidate, key);
    rotation.spares.push(candidate);
    save(run, rotation)
}

/// The rotation and the old seat of `member`, if its dealing for `round` is wanted.
pub fn dealer(
    state: &dyn State,
    genesis: &Genesis,
    member: Address,
    round: Round,
) -> Result<(Rotation, usize)> {
    let (seat, rotation) = (seat_of(state, member)?, at(state, round, &[Phase::Dealing])?);
    require(
        rotation.wants_dealer(seat, genesis.params.threshold),
        code::CLOSED,
        format_args!("no dealing is wanted from seat {seat}"),
    )?;
    Ok((rotation, seat))
}

pub fn deal(
    run: &mut Execution,
    genesis: &Genesis,
    member: Address,
    round: Round,
    blob: Hash,
) -> Result<()> {
    let (mut rotation, dealer) = dealer(&run.state, genesis, member, round)?;
    rotation.dealings.push(Dealing { dealer, blob });
    if rotation.dealings.len() == genesis.params.threshold {
        rotation.phase = Phase::Dealt;
    }
    save(run, rotation)
}

/// Takes a share of the trial. After activation, it only says that a late seat has its key share.
pub fn prove(
    run: &mut Execution,
    genesis: &Genesis,
    member: Address,
    round: Round,
    share: &Bytes,
) -> Result<()> {
    let late = HANDOVER.get(&run.state, &())?.filter(|handover| handover.round == round);
    let mut rotation = late.clone().map_or_else(|| at(&run.state, round, &[Phase::Trying]), Ok)?;
    let Some(seat) = seat_among(&rotation.seats, member) else {
        return refuse(code::NOT_ALLOWED, format!("{member} has no seat in this round"));
    };
    require(
        !rotation.answered.contains(&seat),
        code::DUPLICATE,
        format_args!("seat {seat} has already answered the trial"),
    )?;
    let size = genesis.params.share_bytes();
    require(share.0.len() == size, code::MALFORMED, format_args!("a share has {size} bytes"))?;
    rotation.answered.push(seat);
    if late.is_some() {
        hand_over(run, &rotation);
        return Ok(());
    }
    TRIAL_SHARES.set(&mut run.state, &seat, share);
    save(run, rotation)
}

/// Keeps the round's dealings until every seat has its share, or the epoch ends.
fn hand_over(run: &mut Execution, rotation: &Rotation) {
    match rotation.answered.len() < rotation.seats.len() {
        true => HANDOVER.set(&mut run.state, &(), rotation),
        false => HANDOVER.remove(&mut run.state, &()),
    }
}

pub fn announce(
    run: &mut Execution,
    round: Round,
    notice: &Notice,
    blob: Option<Hash>,
) -> Result<()> {
    let (from, phase, value) = match notice {
        Notice::Deal => (Phase::Drawn, Phase::Dealing, 0),
        Notice::Trial { value, .. } => (Phase::Dealt, Phase::Trying, *value),
        Notice::Activate => return activate(run, at(&run.state, round, &[Phase::Passed])?),
    };
    let rotation = at(&run.state, round, &[from])?;
    save(run, Rotation { phase, value, blob, notice: Some(run.scene.transaction), ..rotation })
}

/// Seats the new committee, and has every request that still needs shares issued to it afresh.
fn activate(run: &mut Execution, rotation: Rotation) -> Result<()> {
    let epoch = Epoch {
        number: rotation.round.epoch,
        seats: rotation.seats.clone(),
        since: run.scene.height,
        activation: Some(run.scene.transaction),
    };
    EPOCH.set(&mut run.state, &(), &epoch);
    ROTATION.remove(&mut run.state, &());
    hand_over(run, &rotation);
    for request in open_requests(&run.state)? {
        if matches!(request.stage, Stage::Collecting | Stage::TooManyFaults) {
            request
                .answered
                .iter()
                .for_each(|&seat| SHARES.remove(&mut run.state, &(request.id, seat)));
            run.save_request(Request {
                stage: Stage::Computing,
                ticket: None,
                answered: Vec::new(),
                ..request
            });
        }
    }
    Ok(())
}
