//! Which pending work runs next.
//!
//! A job is a set of whole transactions. One lane takes the oldest, so everything finishes. While
//! it is busy, a second takes each sender's cheap ones in turn, so neither a long circuit nor a
//! flood can hold up others. Several workers share the work by dependence chain.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fhenode_ledger::tables::Position;
use fhenode_types::Handle;
use fhenode_types::work::Work;

use crate::Lane;

/// A job takes transactions up to this price, and at least one. That bounds its memory.
const JOB_PRICE: u64 = 4_000;
/// The second lane's jobs are smaller, as newcomers wait for the one that is running.
const SHORT_JOB_PRICE: u64 = 1_000;
/// The second lane takes only what costs at most this, with all that it waits for.
const SHORT_PRICE: u64 = 8_000;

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
    /// Each transaction's price plus that of the unfinished work which it waits for, and its turn:
    /// the price of its sender's short work so far, or its latest source's turn if that is later.
    fn weights(&self) -> Vec<(u64, u64, Position)> {
        let (mut by_result, mut by_sender) = (HashMap::<Handle, (u64, u64)>::new(), HashMap::new());
        let weigh = |(&position, work): (&Position, &Work)| {
            let awaited = work.sources().into_iter().filter(|source| !self.stored.contains(source));
            let (weight, turn) = awaited
                .filter_map(|source| by_result.get(&source))
                .fold((0, 0), |most, source| (source.0.max(most.0), source.1.max(most.1)));
            let (weight, own) =
                (weight + work.price + 1, by_sender.entry(work.sender).or_insert(0));
            *own += if weight <= SHORT_PRICE { work.price } else { 0 };
            let turn = turn.max(*own);
            for result in work.results() {
                by_result.entry(result).or_insert((weight, turn));
            }
            (weight, turn, position)
        };
        self.works.iter().map(weigh).collect()
    }

    /// Those of `order` whose sources are stored, or are results of earlier ones among them.
    fn runnable(&self, order: impl Iterator<Item = Position>) -> Vec<Position> {
        let mut defined: HashMap<Handle, Position> = HashMap::new();
        let at_hand = |position: &Position| {
            let work = &self.works[position];
            let ready = work.sources().iter().all(|source| {
                self.stored.contains(source) || defined.get(source).is_some_and(|at| at < position)
            });
            for result in work.results().filter(|_| ready) {
                defined.entry(result).or_insert(*position);
            }
            ready
        };
        order.filter(at_hand).collect()
    }

    /// The whole chains, from the front of `order`, that make up one taker's part of its price.
    fn share(&self, mut order: Vec<Position>, takers: usize) -> Vec<Position> {
        // A forest over places in `order`, in which a chain's root is its first transaction.
        let mut parents: Vec<usize> = (0..order.len()).collect();
        fn root(parents: &mut [usize], mut place: usize) -> usize {
            while parents[place] != place {
                parents[place] = parents[parents[place]];
                place = parents[place];
            }
            place
        }
        let mut definers = HashMap::new();
        for (place, work) in order.iter().map(|position| &self.works[position]).enumerate() {
            for &definer in work.sources().iter().filter_map(|source| definers.get(source)) {
                let (own, other) = (root(&mut parents, place), root(&mut parents, definer));
                parents[own.max(other)] = own.min(other);
            }
            definers.extend(work.results().map(|result| (result, place)));
        }
        let mut prices = vec![0; order.len()];
        for (place, position) in order.iter().enumerate() {
            prices[root(&mut parents, place)] += self.works[position].price.max(1);
        }
        let (part, mut taken) = (prices.iter().sum::<u64>().div_ceil(takers as u64), 0);
        let last = prices.iter().position(|price| {
            taken += price;
            taken >= part
        });
        let mut places = 0..;
        order.retain(|_| places.next().map(|place| root(&mut parents, place)) <= last);
        order
    }

    /// The next job of `lane`, from the work that is not `claimed`.
    pub fn choose(mut self, lane: Lane, claimed: &BTreeSet<Position>, takers: usize) -> Choice {
        let mut needed = self.live.clone();
        self.works.values_mut().rev().for_each(|work| work.trim(&mut needed));
        let (mut order, mut limit) = (self.weights(), JOB_PRICE);
        order.retain(|(.., position)| !claimed.contains(position));
        if lane == Lane::Shortest {
            order.retain(|(weight, ..)| *weight <= SHORT_PRICE);
            order.sort_by_key(|&(_, turn, position)| (turn, position));
            limit = SHORT_JOB_PRICE;
        }

        let (mut works, mut price) = (BTreeMap::new(), 0);
        for position in self.share(self.runnable(order.into_iter().map(|entry| entry.2)), takers) {
            let work = &self.works[&position];
            if !works.is_empty() && price + work.price > limit {
                break;
            }
            price += work.price.max(1);
            works.extend(self.works.remove_entry(&position));
        }
        self.live.extend(self.works.values().flat_map(Work::sources));
        let mut outputs: Vec<Handle> = works
            .values()
            .flat_map(Work::results)
            .filter(|result| self.live.contains(result))
            .collect();
        outputs.sort();
        outputs.dedup();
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
        takers: usize,
    ) -> (Vec<u64>, Choice) {
        let work = |(index, &(source, price)): (u64, _)| {
            let operation = Operation {
                kind: Kind::Neg,
                bits: 8,
                operands: vec![Operand::Encrypted(handle(source))],
            };
            let sender = fhenode_types::Address([u8::from(price < 150); 32]);
            (
                (index, 0),
                Work { sender, steps: vec![(handle(index), operation)], price, ..Work::default() },
            )
        };
        let pending = Pending {
            works: (0..).zip(chain).map(work).collect(),
            live: live.iter().copied().map(handle).collect(),
            stored: [handle(99)].into(),
        };
        let choice =
            pending.choose(lane, &claimed.iter().map(|&index| (index, 0)).collect(), takers);
        (choice.works.keys().map(|position| position.0).collect(), choice)
    }

    #[test]
    fn only_live_results_and_what_later_work_reads_are_kept() {
        let (taken, choice) =
            choose(&[(99, 10), (0, 10), (99, 10), (1, JOB_PRICE)], &[3], Lane::Oldest, &[], 1);
        assert_eq!((taken, choice.outputs), (vec![0, 1, 2], vec![handle(1)]));
        assert!(choice.works[&(2, 0)].steps.is_empty());
    }

    #[test]
    fn a_short_circuit_overtakes_long_ones_and_those_that_wait_for_them() {
        let chain = [(99, 100_000), (0, 10), (99, 100_000), (99, 100), (3, 100)];
        let take = |lane, claimed| choose(&chain, &[1, 2, 4], lane, claimed, 1).0;
        assert_eq!(take(Lane::Oldest, &[]), [0]);
        assert_eq!(take(Lane::Shortest, &[0]), [3, 4]);
    }

    #[test]
    fn senders_take_turns_in_the_short_lane() {
        // Prices below 150 are one sender's, and the last is another's.
        let chain = [[(99, 140); 30].as_slice(), &[(99, 160)]].concat();
        let (taken, _) = choose(&chain, &(0..31).collect::<Vec<_>>(), Lane::Shortest, &[0], 1);
        assert_eq!(taken, [1, 2, 3, 4, 5, 6, 30]);
    }

    #[test]
    fn workers_share_the_work_by_chain() {
        let chain = [(99, 100), (99, 100), (0, 100), (1, 100), (2, 100), (3, 100)];
        assert_eq!(choose(&chain, &[4, 5], Lane::Oldest, &[], 2).0, [0, 2, 4]);
        assert_eq!(choose(&chain, &[4, 5], Lane::Oldest, &[0, 2, 4], 1).0, [1, 3, 5]);
    }
}
