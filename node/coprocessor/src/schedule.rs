//! Which pending work runs next.
//!
//! A job is a set of whole transactions. One lane takes the oldest, so everything finishes. While
//! it is busy, a second takes the cheapest, so a long circuit cannot hold up short ones.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fhenode_ledger::tables::Position;
use fhenode_types::Handle;
use fhenode_types::work::Work;

/// A job takes transactions up to this price, and at least one. That bounds its memory.
const JOB_PRICE: u64 = 4_000;
/// The second lane takes only what costs at most this, with all that it waits for.
const SHORT_PRICE: u64 = 8_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Oldest,
    Shortest,
}

/// The pending work, and what the ledger knows of the handles in it.
pub struct Pending {
    pub works: BTreeMap<Position, Work>,
    /// The results that a slot or a request names.
    pub live: HashSet<Handle>,
    /// The sources whose ciphertexts exist.
    pub stored: HashSet<Handle>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Choice {
    /// Without the operations that nothing needs any more.
    pub works: BTreeMap<Position, Work>,
    pub outputs: Vec<Handle>,
}

impl Pending {
    /// Each transaction's price, plus that of the unfinished work which it waits for.
    fn weights(&self) -> Vec<(u64, Position)> {
        let mut by_result: HashMap<Handle, u64> = HashMap::new();
        let weigh = |(&position, work): (&Position, &Work)| {
            let awaited = work.sources().into_iter().filter(|source| !self.stored.contains(source));
            let weight = awaited.filter_map(|source| by_result.get(&source)).max().unwrap_or(&0)
                + work.price
                + 1;
            for result in work.results() {
                by_result.entry(result).or_insert(weight);
            }
            (weight, position)
        };
        self.works.iter().map(weigh).collect()
    }

    /// The next job of `lane`, from the work that is not `claimed`.
    pub fn choose(mut self, lane: Lane, claimed: &BTreeSet<Position>) -> Choice {
        let mut needed = self.live.clone();
        self.works.values_mut().rev().for_each(|work| work.trim(&mut needed));
        let mut order = self.weights();
        if lane == Lane::Shortest {
            order.retain(|(weight, _)| *weight <= SHORT_PRICE && !claimed.is_empty());
            order.sort();
        }

        let (mut works, mut price) = (BTreeMap::new(), 0);
        // Where each handle is first defined, among the chosen transactions.
        let mut defined: HashMap<Handle, Position> = HashMap::new();
        for (_, position) in order {
            let work = &self.works[&position];
            let at_hand = |source: &Handle| {
                self.stored.contains(source) || defined.get(source).is_some_and(|at| *at < position)
            };
            if claimed.contains(&position) || !work.sources().iter().all(at_hand) {
                continue;
            }
            if !works.is_empty() && price + work.price > JOB_PRICE {
                break;
            }
            price += work.price.max(1);
            for result in work.results() {
                defined.entry(result).or_insert(position);
            }
            works.extend(self.works.remove_entry(&position));
        }
        self.live.extend(self.works.values().flat_map(Work::sources));
        let mut outputs: Vec<Handle> =
            defined.into_keys().filter(|result| self.live.contains(result)).collect();
        outputs.sort();
        Choice { works, outputs }
    }
}

#[cfg(test)]
mod tests {
    use fhenode_circuit::{Kind, Operand, Operation};

    use super::*;

    fn handle(number: u64) -> Handle {
        Handle::new(&number, 8)
    }

    /// Transaction `i` defines handle `i` from one source, at a price. Handle 99 is stored.
    fn choose(
        chain: &[(u64, u64)],
        live: &[u64],
        lane: Lane,
        claimed: &[u64],
    ) -> (Vec<u64>, Choice) {
        let work = |(index, &(source, price)): (u64, _)| {
            let operation = Operation {
                kind: Kind::Neg,
                bits: 8,
                operands: vec![Operand::Encrypted(handle(source))],
            };
            ((index, 0), Work { steps: vec![(handle(index), operation)], price, ..Work::default() })
        };
        let pending = Pending {
            works: (0..).zip(chain).map(work).collect(),
            live: live.iter().copied().map(handle).collect(),
            stored: [handle(99)].into(),
        };
        let choice = pending.choose(lane, &claimed.iter().map(|&index| (index, 0)).collect());
        (choice.works.keys().map(|position| position.0).collect(), choice)
    }

    #[test]
    fn only_live_results_and_what_later_work_reads_are_kept() {
        let (taken, choice) =
            choose(&[(99, 10), (0, 10), (99, 10), (1, JOB_PRICE)], &[3], Lane::Oldest, &[]);
        assert_eq!((taken, choice.outputs), (vec![0, 1, 2], vec![handle(1)]));
        assert!(choice.works[&(2, 0)].steps.is_empty());
    }

    #[test]
    fn a_short_circuit_overtakes_long_ones_and_those_that_wait_for_them() {
        let chain = [(99, 100_000), (0, 10), (99, 100_000), (99, 100), (3, 100)];
        let take = |lane, claimed| choose(&chain, &[1, 2, 4], lane, claimed).0;
        assert_eq!(take(Lane::Oldest, &[]), [0]);
        assert_eq!(take(Lane::Shortest, &[0]), [3, 4]);
        assert!(take(Lane::Shortest, &[]).is_empty());
    }
}
