//! Runs one transaction's contract code over an overlay of the state. Ledgers drive this.

mod calls;
mod handles;
mod instance;
pub mod tables;

use std::collections::{BTreeSet, HashSet};

use fhenode_types::state::{Overlay, State, Writes};
use fhenode_types::work::Work;
use fhenode_types::{Handle, Hash};
pub use instance::{Attachment, Instance};

use crate::{Address, Error, Registry, Result, code, require};

/// The most that one transaction may cost, in bootstraps.
pub const MAX_PRICE: u64 = 250_000;
/// The price of revealing four bits: at 4 of 8, Preproc takes about as long as this many bootstraps.
pub const MESSAGE_PRICE: u64 = 60;
/// The most operations in one transaction, free ones included.
const MAX_STEPS: usize = 20_000;

/// Where a transaction stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scene {
    /// The chain's id.
    pub chain_id: Hash,
    /// The transaction's id.
    pub transaction: Hash,
    /// Who signed it.
    pub sender: Address,
    /// The hash of its blob.
    pub blob: Option<Hash>,
    /// The chain's validator.
    pub validator: Address,
    /// Its block's height.
    pub height: u64,
    /// Its block's time.
    pub time: u64,
    /// The most four-bit messages in one request.
    pub max_messages: usize,
}

/// What a successful transaction did.
#[derive(Default)]
pub struct Effects {
    /// Its changes to the state.
    pub writes: Writes,
    /// What it leaves for the coprocessor.
    pub work: Work,
    /// The handles that it left with no use.
    pub released: Vec<Handle>,
    /// How many times contracts have stored its blob.
    pub blob_holds: u64,
    /// The blobs that they have let go of.
    pub released_blobs: Vec<Hash>,
    /// The requests that it opened.
    pub requests: Vec<u64>,
    /// Its whole price, reveals and callbacks included.
    pub price: u64,
}

/// A transaction in progress. Dropping it reverts it.
pub struct Execution<'a> {
    pub(crate) registry: &'a Registry,
    /// The state as the transaction has left it so far.
    pub state: Overlay<'a>,
    /// Where it stands.
    pub scene: Scene,
    pub(crate) work: Work,
    /// The results of the recorded operations.
    pub(crate) computed: HashSet<Handle>,
    /// Grants that last for this transaction only.
    pub(crate) passing: HashSet<(Handle, Address)>,
    /// Handles whose uses or grants have changed.
    touched: BTreeSet<Handle>,
    pub(crate) blob_holds: u64,
    pub(crate) released_blobs: Vec<Hash>,
    requests: Vec<u64>,
    price: u64,
    /// The contracts that are running, outermost first.
    stack: Vec<Address>,
    /// The first failure of any contract. A caller cannot swallow it and keep half its writes.
    failure: Option<Error>,
}

impl<'a> Execution<'a> {
    /// Begins a transaction on top of `state`.
    pub fn new(registry: &'a Registry, state: &'a dyn State, scene: Scene) -> Self {
        Self {
            registry,
            state: Overlay::new(state),
            scene,
            work: Work { transaction: scene.transaction, sender: scene.sender, ..Work::default() },
            computed: HashSet::new(),
            passing: HashSet::new(),
            touched: BTreeSet::new(),
            blob_holds: 0,
            released_blobs: Vec::new(),
            requests: Vec::new(),
            price: 0,
            stack: Vec::new(),
            failure: None,
        }
    }

    pub(crate) fn charge(&mut self, price: u64) -> Result<()> {
        self.price = self.price.saturating_add(price);
        require(
            self.price <= MAX_PRICE,
            code::TOO_LARGE,
            format_args!("the transaction costs more than {MAX_PRICE} bootstraps"),
        )?;
        require(
            self.work.steps.len() < MAX_STEPS,
            code::TOO_LARGE,
            format_args!("the transaction has more than {MAX_STEPS} operations"),
        )
    }

    /// Charges for work that goes to the coprocessor.
    pub(crate) fn charge_work(&mut self, price: u64) -> Result<()> {
        self.charge(price)?;
        self.work.price += price;
        Ok(())
    }

    /// A handle for an input or a random value, unique to this transaction.
    pub(crate) fn fresh_handle(&self, bits: u16) -> Handle {
        let counter = (self.work.inputs.len() + self.work.random.len()) as u64;
        Handle::new(&("fresh", self.scene.chain_id, self.scene.transaction, counter), bits)
    }

    /// Ends the transaction. Operations that no live handle depends on are dropped.
    pub fn finish(mut self) -> Result<Effects> {
        let (live, released) = self.sweep()?;
        self.work.trim(&mut live.into_iter().collect());
        Ok(Effects {
            writes: self.state.writes,
            work: self.work,
            released,
            blob_holds: self.blob_holds,
            released_blobs: self.released_blobs,
            requests: self.requests,
            price: self.price,
        })
    }
}
