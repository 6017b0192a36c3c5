//! What is unfinished, kept in memory beside the tree, and the limits on adding to it.

use std::collections::{BTreeMap, HashMap};

use fhenode_contracts::runtime::MESSAGE_PRICE;
use fhenode_contracts::runtime::tables::REQUESTS;
use fhenode_server::Reply;
use fhenode_types::state::{Fault, State, Writes};
use fhenode_types::work::Work;
use fhenode_types::{Address, Request, Stage, message_count};

use crate::door::busy;
use crate::tables::{Position, WORK, open_requests};

const MAX_OVERALL: Debt = Debt { bootstraps: 500_000, requests: 2048 };
const MAX_AN_ACCOUNT: Debt = Debt { bootstraps: 50_000, requests: 128 };

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Debt {
    pub bootstraps: i64,
    pub requests: i64,
}

/// What senders have left for others to do.
#[derive(Clone, Default)]
pub(crate) struct Debts {
    overall: Debt,
    by_sender: HashMap<Address, Debt>,
}

/// The pending work and the open requests.
#[derive(Default)]
pub struct Load {
    /// In the order of their transactions.
    pub works: BTreeMap<Position, Work>,
    /// By id.
    pub requests: BTreeMap<u64, Request>,
    pub(crate) debts: Debts,
}

/// The price of the Preproc that a request still needs.
pub fn preproc_price(request: &Request) -> u64 {
    u64::from(request.stage == Stage::Computing)
        * message_count(&request.handles) as u64
        * MESSAGE_PRICE
}

impl Debts {
    pub fn add(&mut self, sender: Address, bootstraps: i64, requests: i64) {
        let own = self.by_sender.entry(sender).or_default();
        for debt in [&mut *own, &mut self.overall] {
            debt.bootstraps += bootstraps;
            debt.requests += requests;
        }
        if *own == Debt::default() {
            self.by_sender.remove(&sender);
        }
    }

    /// Refuses more work from `sender`, and more requests if it `opens` any, once a limit is reached.
    pub fn check(&self, sender: Address, opens: bool) -> Reply<()> {
        let own = self.by_sender.get(&sender).copied().unwrap_or_default();
        for (debt, limit, whose) in
            [(own, MAX_AN_ACCOUNT, " of this account"), (self.overall, MAX_OVERALL, "")]
        {
            if debt.bootstraps >= limit.bootstraps {
                return Err(busy(format_args!(
                    "{} bootstraps{whose} are waiting",
                    debt.bootstraps
                )));
            }
            if opens && debt.requests >= limit.requests {
                return Err(busy(format_args!("{} requests{whose} are open", debt.requests)));
            }
        }
        Ok(())
    }
}

impl Load {
    pub(crate) fn read(state: &dyn State) -> Result<Self, Fault> {
        let mut load = Self::default();
        WORK.entries(state, &())?.into_iter().for_each(|(at, work)| load.set_work(at, Some(work)));
        open_requests(state)?.into_iter().for_each(|request| load.set_request(request));
        Ok(load)
    }

    pub(crate) fn apply(&mut self, writes: &Writes) -> Result<(), Fault> {
        WORK.changes(writes)?.into_iter().for_each(|(at, work)| self.set_work(at, work));
        let requests = REQUESTS.changes(writes)?.into_iter().filter_map(|change| change.1);
        requests.for_each(|request| self.set_request(request));
        Ok(())
    }

    fn set_work(&mut self, position: Position, work: Option<Work>) {
        if let Some(old) = self.works.remove(&position) {
            self.debts.add(old.sender, -(old.price as i64), 0);
        }
        if let Some(work) = work {
            self.debts.add(work.sender, work.price as i64, 0);
            self.works.insert(position, work);
        }
    }

    fn set_request(&mut self, request: Request) {
        if let Some(old) = self.requests.remove(&request.id) {
            self.debts.add(old.sender, -(preproc_price(&old) as i64), -1);
        }
        if request.is_open() {
            self.debts.add(request.sender, preproc_price(&request) as i64, 1);
            self.requests.insert(request.id, request);
        }
    }

    /// The price of what the coprocessor has yet to do.
    pub fn backlog(&self) -> u64 {
        self.debts.overall.bootstraps as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_at_its_limit_is_refused_until_its_work_is_done() {
        let (mut load, account) = (Load::default(), |number: u8| Address([number; 32]));
        let work =
            |number| Some(Work { sender: account(number), price: 50_000, ..Work::default() });
        load.set_work((0, 0), work(0));
        assert!(
            load.debts.check(account(0), false).is_err()
                && load.debts.check(account(99), true).is_ok()
        );
        (1..10).for_each(|number| load.set_work((0, number.into()), work(number)));
        assert!(load.debts.check(account(99), false).is_err());
        (0..10).for_each(|index| load.set_work((0, index), None));

        let request = |id, stage| Request { id, stage, sender: account(0), ..Request::default() };
        (0..128).for_each(|id| load.set_request(request(id, Stage::Collecting)));
        assert!(
            load.debts.check(account(0), true).is_err()
                && load.debts.check(account(0), false).is_ok()
        );
        (0..128).for_each(|id| load.set_request(request(id, Stage::Revealed)));
        assert!(load.debts.by_sender.is_empty() && load.debts.overall == Debt::default());
    }
}
