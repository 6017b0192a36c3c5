//! Runs one transaction's contract code over an overlay of the state. Ledgers drive this.

mod handles;
mod instance;
pub mod tables;

use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fhenode_circuit::digit_count;
use fhenode_types::state::{Overlay, State, Writes};
use fhenode_types::work::Work;
use fhenode_types::{Access, Bytes, Handle, Hash, Json, Request};
pub use instance::{Attachment, Instance};
use serde_json::Value;
use tables::{CONTRACTS, NAMES, Record};

use crate::{
    Address, Answer, Arg, Args, Callback, Context, Error, Registry, Result, code, refuse, require,
};

/// The most that one transaction may cost, in bootstraps.
pub const MAX_PRICE: u64 = 250_000;
/// The price of revealing four bits: at 4 of 8, Preproc takes about as long as this many bootstraps.
pub const MESSAGE_PRICE: u64 = 60;
/// The most operations in one transaction, free ones included.
const MAX_STEPS: usize = 20_000;
const MAX_CALL_DEPTH: usize = 8;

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

    /// Runs `body` as `instance`. A panic in a contract reverts its transaction, and no more.
    fn enter<T>(
        &mut self,
        instance: &Instance,
        sender: Address,
        body: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        require(
            !self.stack.contains(&instance.address),
            code::NOT_ALLOWED,
            "a running contract cannot be called again",
        )?;
        require(
            self.stack.len() < MAX_CALL_DEPTH,
            code::TOO_LARGE,
            format_args!("calls nest deeper than {MAX_CALL_DEPTH}"),
        )?;
        self.stack.push(instance.address);
        let result =
            catch_unwind(AssertUnwindSafe(|| body(&mut Context { run: self, instance, sender })));
        let result = result.unwrap_or_else(|_| {
            refuse("panicked", format!("the {} contract panicked", instance.record.kind))
        });
        self.stack.pop();
        if let Err(error) = &result {
            self.failure.get_or_insert(error.clone());
        }
        self.failure.clone().map_or(result, Err)
    }

    /// Checks the arguments, and passes `sender`'s grants on the encrypted ones to the contract.
    fn arguments(
        &mut self,
        instance: &Instance,
        sender: Address,
        access: Access,
        method: &str,
        given: &fhenode_types::Args,
    ) -> Result<Args> {
        let (known, outermost) = (self.work.inputs.len(), self.stack.is_empty());
        let args = instance.arguments(access, method, given, &mut |bits| {
            let handle = self.fresh_handle(bits);
            // Only a transaction's own call brings proven inputs.
            if outermost && access == Access::Call {
                self.work.blob = self.scene.blob;
                self.work.inputs.push(handle);
                self.passing.insert((handle, sender));
            }
            handle
        })?;
        self.charge_work(
            self.work.inputs[known..].iter().map(|input| digit_count(input.bits()) as u64).sum(),
        )?;
        for arg in args.0.values() {
            if let Arg::Encrypted(value) = arg {
                self.check_grant(value.0, sender, "pass")?;
                self.passing.insert((value.0, instance.address));
            }
        }
        Ok(args)
    }

    /// Creates a contract.
    pub fn deploy(
        &mut self,
        deployer: Address,
        kind: &str,
        name: Option<String>,
        args: &fhenode_types::Args,
    ) -> Result<Address> {
        let address = Address(Hash::tagged("fhenode/contract/1", &self.scene.transaction).0);
        if let Some(name) = &name {
            fhenode_types::check_name(name)?;
            require(
                !NAMES.contains(&self.state, name)?,
                code::DUPLICATE,
                format_args!("a contract is already named `{name}`"),
            )?;
            NAMES.set(&mut self.state, name, &address);
        }
        let record =
            Record { kind: kind.into(), name, deployer, settings: Json(args.clone().into()) };
        let instance = Instance::new(self.registry, address, record)?;
        CONTRACTS.set(&mut self.state, &address, &instance.record);
        self.enter(&instance, deployer, |cx| instance.code.deploy(cx))?;
        Ok(address)
    }

    pub(crate) fn invoke(
        &mut self,
        sender: Address,
        contract: Address,
        method: &str,
        args: &fhenode_types::Args,
    ) -> Result<Option<Arg>> {
        let instance = Instance::load(self.registry, &self.state, contract)?;
        let args = self.arguments(&instance, sender, Access::Call, method, args)?;
        let result = self.enter(&instance, sender, |cx| instance.code.call(cx, method, &args))?;
        if let Some(Arg::Encrypted(value)) = &result {
            self.check_grant(value.0, contract, "return")?;
            self.passing.insert((value.0, sender));
        }
        Ok(result)
    }

    /// Runs an account's call.
    pub fn call(
        &mut self,
        sender: Address,
        contract: Address,
        method: &str,
        args: &fhenode_types::Args,
    ) -> Result<Value> {
        Ok(self
            .invoke(sender, contract, method, args)?
            .map_or(Value::Null, |result| result.to_json()))
    }

    /// Runs a read: a private one if there is a `reader`, with the key to seal shares to.
    ///
    /// An encrypted answer opens a request, and is returned as null.
    pub fn read(
        &mut self,
        reader: Option<(Address, Bytes)>,
        contract: Address,
        method: &str,
        args: &fhenode_types::Args,
    ) -> Result<Value> {
        let (sender, access) = match &reader {
            Some((sender, _)) => (*sender, Access::PrivateRead),
            None => (Address::default(), Access::PublicRead),
        };
        let instance = Instance::load(self.registry, &self.state, contract)?;
        let args = self.arguments(&instance, sender, access, method, args)?;
        match (self.enter(&instance, sender, |cx| instance.code.read(cx, method, &args))?, reader) {
            (Answer::Public(value), _) => Ok(value),
            (Answer::Private(value), Some((_, key))) => {
                self.open_request(sender, &[value.0], Some(key), false)?;
                Ok(Value::Null)
            }
            (Answer::Private(_), None) => {
                refuse(code::NOT_ALLOWED, "a public read cannot give an encrypted value")
            }
        }
    }

    /// Runs one instalment of a revealed request's callback.
    pub fn callback(&mut self, request: Request) -> Result<()> {
        let instance = Instance::load(self.registry, &self.state, request.requester)?;
        if self.enter(&instance, request.requester, |cx| instance.code.callback(cx, request.id))?
            == Callback::Done
        {
            self.end_callback(request);
        }
        Ok(())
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
