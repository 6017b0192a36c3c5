//! Contracts on plain integers, for tests that take microseconds.
//!
//! The runtime, the access list and the lowered circuits are the node's. Only the encryption and
//! the committee are left out.

use std::collections::{HashMap, HashSet};

use fhenode_circuit::plain;
use fhenode_types::state::{Writes, apply};
use fhenode_types::work::{Plan, Work};
use fhenode_types::{Access, Bytes, Handle, Hash, Method, Stage};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::runtime::tables::{OPEN, REQUESTS, USES};
use crate::runtime::{Effects, Execution, Instance, Scene};
use crate::{Address, Integer, Refusal, Registry, U256, code};

type Result<T> = std::result::Result<T, Refusal>;

/// A chain in memory, on which every encrypted value is a plain one.
pub struct Sandbox {
    registry: Registry,
    state: Writes,
    values: HashMap<Handle, U256>,
    pending: Vec<Work>,
    rng: StdRng,
    /// The time that contracts see, in Unix seconds.
    pub time: u64,
    /// The price of the latest transaction.
    pub price: u64,
    /// The hash of the blob that the next transaction brings.
    pub blob: Option<Hash>,
}

fn object(args: Value) -> fhenode_types::Args {
    args.as_object().cloned().unwrap_or_default()
}

impl Sandbox {
    /// An empty chain that runs the contracts of `registry`.
    pub fn new(registry: Registry) -> Self {
        let rng = StdRng::seed_from_u64(0);
        Self {
            registry,
            state: Writes::new(),
            values: HashMap::new(),
            pending: Vec::new(),
            rng,
            time: 1_800_000_000,
            price: 0,
            blob: None,
        }
    }

    /// An address that stands for `name`. `"validator"` gives the validator's.
    pub fn account(name: impl ToString) -> Address {
        Address(Hash::of(name.to_string().as_bytes()).0)
    }

    fn transact<T>(
        &mut self,
        inputs: &[U256],
        body: impl FnOnce(&mut Execution) -> crate::Result<T>,
    ) -> Result<(T, Vec<u64>)> {
        let scene = Scene {
            transaction: Hash(self.rng.random()),
            time: self.time,
            max_messages: 256,
            blob: self.blob.take(),
            validator: Self::account("validator"),
            ..Scene::default()
        };
        let mut run = Execution::new(&self.registry, &self.state, scene);
        let result = body(&mut run)?;
        let Effects { writes, work, requests, price, .. } = run.finish()?;
        apply(&mut self.state, writes);
        self.values.extend(work.inputs.iter().copied().zip(inputs.iter().copied()));
        for &handle in &work.random {
            self.values
                .insert(handle, U256::from_limbs(self.rng.random()) >> (256 - handle.bits()));
        }
        self.pending.push(work);
        self.price = price;
        Ok((result, requests))
    }

    fn method(&self, contract: Address, name: &str, among: &[Access]) -> Result<Method> {
        let deployed = Instance::load(&self.registry, &self.state, contract)?.describe();
        deployed.interface.method(name, among).cloned()
    }

    /// Deploys a contract with the arguments in the JSON object `args`.
    pub fn deploy(&mut self, deployer: Address, kind: &str, args: Value) -> Result<Address> {
        Ok(self.transact(&[], |run| run.deploy(deployer, kind, None, &object(args)))?.0)
    }

    /// Calls a method. Encrypted arguments are given as plain integers, or as handles.
    pub fn call(
        &mut self,
        sender: Address,
        contract: Address,
        method: &str,
        args: Value,
    ) -> Result<Value> {
        let mut args = object(args);
        let inputs = self.method(contract, method, &[Access::Call])?.take_inputs(&mut args)?;
        let inputs: Vec<U256> = inputs.into_iter().map(|input| input.0).collect();
        Ok(self.transact(&inputs, |run| run.call(sender, contract, method, &args))?.0)
    }

    /// Makes a read as `sender`, after all pending work, reveals and callbacks.
    pub fn read(
        &mut self,
        sender: Address,
        contract: Address,
        method: &str,
        args: Value,
    ) -> Result<Value> {
        self.settle()?;
        let access =
            self.method(contract, method, &[Access::PublicRead, Access::PrivateRead])?.access;
        let reader = (access == Access::PrivateRead).then(|| (sender, Bytes::default()));
        match self.transact(&[], |run| run.read(reader, contract, method, &object(args)))? {
            (_, requests) if !requests.is_empty() => Ok(self.answer(requests[0])?.into()),
            (value, _) => Ok(value),
        }
    }

    /// Reveals a handle as `sender` could on a real chain: only with a grant on it.
    pub fn reveal(&mut self, sender: Address, handle: Handle) -> Result<Integer> {
        let request = self.transact(&[], |run| run.open_request(sender, &[handle], None, false))?.0;
        self.answer(request)
    }

    fn answer(&mut self, request: u64) -> Result<Integer> {
        self.settle()?;
        Ok(REQUESTS.require(&self.state, &request)?.values[0])
    }

    /// Every handle that a slot or an open request names.
    pub fn live_handles(&self) -> Result<Vec<Handle>> {
        Ok(USES.entries(&self.state, &())?.into_keys().collect())
    }

    /// The value of a handle that has been computed, whoever may see it.
    pub fn peek(&self, handle: Handle) -> Option<U256> {
        self.values.get(&handle).copied()
    }

    /// The work that has not been computed yet.
    pub fn pending(&self) -> &[Work] {
        &self.pending
    }

    /// Computes the pending work, and returns the circuit that a node would have run for it.
    pub fn compute(&mut self) -> Result<Plan> {
        let works = std::mem::take(&mut self.pending);
        let (mut outputs, mut seen) = (Vec::new(), HashSet::new());
        for (handle, _) in works.iter().flat_map(|work| &work.steps) {
            if USES.contains(&self.state, handle)? && seen.insert(handle) {
                outputs.push(*handle);
            }
        }
        let plan =
            Plan::new(&works, outputs).map_err(|cause| Refusal::new(code::NODE_FAULT, cause))?;
        let sources: Vec<_> =
            plan.sources.iter().map(|handle| (self.values[handle], handle.bits())).collect();
        self.values
            .extend(plan.outputs.iter().copied().zip(plain::evaluate(&plan.circuit, &sources)));
        Ok(plan)
    }

    /// Computes the pending work, settles every open request and runs the callbacks.
    pub fn settle(&mut self) -> Result<()> {
        loop {
            self.compute()?;
            let Some((id, ())) = OPEN.entries(&self.state, &())?.pop_first() else { return Ok(()) };
            let mut request = REQUESTS.require(&self.state, &id)?;
            if request.stage == Stage::CallingBack {
                self.transact(&[], |run| run.callback(request))?;
            } else {
                request.values =
                    request.handles.iter().map(|handle| Integer(self.values[handle])).collect();
                self.transact(&[], |run| Ok(run.settle_request(request)?))?;
            }
        }
    }
}
