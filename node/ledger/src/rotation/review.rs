//! Ending a step of a rotation, once everyone has acted or the validator has waited long enough.

use fhenode_contracts::runtime::Execution;
use fhenode_contracts::{Result, require};
use fhenode_tulva::Outcome;
use fhenode_types::{Hash, Phase, Rotation, Round, code};

use super::{at, save};
use crate::execute::Executor;
use crate::tables::{CANDIDATES, TRIAL_SHARES};

/// A rotation is abandoned after this many rounds.
const MAX_ROUNDS: u64 = 32;

impl Executor<'_> {
    pub(crate) fn review(&self, run: &mut Execution, round: Round) -> Result<()> {
        let mut rotation =
            at(&run.state, round, &[Phase::Enrolling, Phase::Dealing, Phase::Trying])?;
        let (threshold, seats) =
            (self.rules.genesis.params.threshold, self.rules.genesis.seats.len());
        match rotation.phase {
            Phase::Enrolling => {
                require(
                    rotation.spares.len() >= seats,
                    code::NOT_READY,
                    "too few candidates have enrolled",
                )?;
                // No candidate can foresee this transaction's id, so none can pick a lucky address.
                rotation.spares.sort_by_cached_key(|spare| {
                    Hash::tagged("fhenode/draw/1", &(run.scene.transaction, spare))
                });
                rotation.seats = rotation.spares.drain(..seats).collect();
                rotation.phase = Phase::Drawn;
            }
            Phase::Dealing => {
                let overdue = |seat: &usize| {
                    rotation.wants_dealer(*seat, threshold) && !rotation.absent.contains(seat)
                };
                let overdue: Vec<usize> = (0..seats).filter(overdue).collect();
                require(!overdue.is_empty(), code::NOT_READY, "too few old members have dealt")?;
                rotation.absent.extend(overdue);
            }
            _ => rotation = self.judge_trial(run, rotation)?,
        }
        save(run, rotation)
    }

    /// One bad dealing gives a wrong key on which all subsets agree, so the value is checked too.
    fn judge_trial(&self, run: &mut Execution, mut rotation: Rotation) -> Result<Rotation> {
        let (genesis, count) = (&self.rules.genesis, rotation.seats.len());
        let shares = rotation
            .answered
            .iter()
            .map(|&seat| Ok((seat, TRIAL_SHARES.require(&run.state, &seat)?)));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        rotation.answered.iter().for_each(|seat| TRIAL_SHARES.remove(&mut run.state, seat));
        let (agreed, mut failing) = match self.combine(
            run,
            rotation.blob,
            &rotation.round.trial_context(genesis.chain_id),
            1,
            shares,
        )? {
            Outcome::Agreed { messages, flagged } if messages == [rotation.value] => {
                (true, flagged)
            }
            _ if rotation.answered.len() < genesis.quorum() => (false, Vec::new()),
            // The dealers are the suspects. A seat changes too, in case more lie than are tolerated.
            _ => (
                false,
                vec![rotation.answered[rotation.round.number as usize % rotation.answered.len()]],
            ),
        };
        // A dealer may also have wronged only the flagged seats.
        let suspect_dealers = !failing.is_empty();
        let candidates = CANDIDATES.entries(&run.state, &())?;
        failing.extend((0..count).filter(|&seat| !candidates.contains_key(&rotation.seats[seat])));

        let passed = rotation.answered.iter().filter(|seat| !failing.contains(seat)).count();
        let enough = passed >= count.min(genesis.quorum() + genesis.faults);
        if agreed && enough && (failing.is_empty() || rotation.spares.is_empty()) {
            return Ok(Rotation { phase: Phase::Passed, ..rotation });
        }
        require(
            suspect_dealers || !rotation.spares.is_empty(),
            code::NOT_READY,
            "seats are missing, and there is no spare",
        )?;

        failing.extend((0..count).filter(|seat| !rotation.answered.contains(seat)));
        let mut ejected = Vec::new();
        for seat in (0..count).filter(|seat| failing.contains(seat)).take(rotation.spares.len()) {
            ejected.push(std::mem::replace(&mut rotation.seats[seat], rotation.spares.remove(0)));
        }
        rotation
            .spares
            .extend(ejected.into_iter().filter(|member| candidates.contains_key(member)));
        rotation
            .dealings
            .iter()
            .for_each(|dealing| rotation.strikes[dealing.dealer] += u64::from(suspect_dealers));
        let Rotation { mut round, seats, spares, strikes, absent, .. } = rotation;
        let phase =
            if (round.number + 1) % MAX_ROUNDS == 0 { Phase::Abandoned } else { Phase::Drawn };
        round.number += u64::from(phase == Phase::Drawn);
        Ok(Rotation { round, phase, seats, spares, strikes, absent, ..Rotation::default() })
    }
}
