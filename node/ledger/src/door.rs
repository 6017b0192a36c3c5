//! Places for users' transactions between arrival and a block, and turns at checking proofs.
//!
//! An account has its proofs checked one at a time, and pays for a bad one by waiting.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fhenode_server::Reply;
use fhenode_types::{Address, Refusal, code};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::lock;

const MAX_WAITING: usize = 1024;
const MAX_WAITING_AN_ACCOUNT: usize = 72;
/// Each holds a thread while it waits for its turn.
const MAX_UNCHECKED: usize = 256;
/// A refused proof delays its sender's next by this many times what it took.
const PENALTY: u32 = 10;

/// When an account's next proof may be checked. Each of its places holds a reference.
type Turn = Arc<Mutex<Instant>>;

pub struct Door {
    waiting: Arc<Semaphore>,
    unchecked: Semaphore,
    accounts: Mutex<HashMap<Address, Turn>>,
    shut: AtomicBool,
}

pub struct Place {
    _overall: OwnedSemaphorePermit,
    turn: Turn,
}

pub fn busy(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(code::BUSY, format!("{cause}; try again later"))
}

impl Default for Door {
    fn default() -> Self {
        Self {
            waiting: Arc::new(Semaphore::new(MAX_WAITING)),
            unchecked: Semaphore::new(MAX_UNCHECKED),
            accounts: Mutex::default(),
            shut: AtomicBool::new(false),
        }
    }
}

impl Door {
    pub fn waiting(&self) -> usize {
        MAX_WAITING - self.waiting.available_permits()
    }

    pub fn enter(&self, sender: Address) -> Reply<Place> {
        let overall = self.waiting.clone().try_acquire_owned();
        let overall =
            overall.map_err(|_| busy(format_args!("{MAX_WAITING} transactions are waiting")))?;
        if self.shut.load(Ordering::SeqCst) {
            return Err(busy("the node is shutting down"));
        }
        let (mut accounts, now) = (lock(&self.accounts), Instant::now());
        accounts.retain(|_, turn| Arc::strong_count(turn) > 1 || *lock(turn) > now);
        let turn = accounts.entry(sender).or_insert_with(|| Arc::new(Mutex::new(now)));
        if Arc::strong_count(turn) > MAX_WAITING_AN_ACCOUNT {
            return Err(busy(format_args!(
                "{MAX_WAITING_AN_ACCOUNT} transactions of this account are waiting"
            )));
        }
        Ok(Place { _overall: overall, turn: turn.clone() })
    }

    /// Runs `check` in the turn of the place's account.
    pub fn in_turn(&self, place: &Place, check: impl FnOnce() -> Reply<()>) -> Reply<()> {
        let full = |_| busy(format_args!("{MAX_UNCHECKED} proofs are waiting"));
        let _thread = self.unchecked.try_acquire().map_err(full)?;
        let mut due = lock(&place.turn);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let started = Instant::now();
        check().inspect_err(|_| *due = Instant::now() + PENALTY * started.elapsed())
    }

    /// Lets nobody else in, and waits up to `patience` for those inside to leave.
    pub fn shut(&self, patience: Duration) {
        self.shut.store(true, Ordering::SeqCst);
        let deadline = Instant::now() + patience;
        while self.waiting() > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(number: usize) -> Address {
        Address([number as u8; 32])
    }

    #[test]
    fn an_account_cannot_take_all_places_and_a_crowd_cannot_pass_the_total() {
        let door = Door::default();
        let fill =
            |number| std::iter::from_fn(|| door.enter(account(number)).ok()).collect::<Vec<_>>();
        let first = fill(0);
        assert_eq!(first.len(), MAX_WAITING_AN_ACCOUNT);
        let rest: Vec<Place> = (1..20).flat_map(fill).collect();
        assert_eq!(first.len() + rest.len(), MAX_WAITING);
        drop(first);
        assert!(door.enter(account(0)).is_ok());
        door.shut(Duration::ZERO);
        assert!(door.enter(account(0)).is_err());
    }

    #[test]
    fn a_bad_proof_delays_only_its_sender() -> Reply<()> {
        let (door, started, cost) = (Door::default(), Instant::now(), Duration::from_millis(20));
        let slow_failure = || {
            std::thread::sleep(cost);
            Err(Refusal::new(code::BAD_PROOF, ""))
        };
        assert!(door.in_turn(&door.enter(account(0))?, slow_failure).is_err());
        assert!(*lock(&door.enter(account(1))?.turn) <= Instant::now());
        door.in_turn(&door.enter(account(0))?, || Ok(()))?;
        assert!(started.elapsed() >= PENALTY * cost);
        Ok(())
    }
}
