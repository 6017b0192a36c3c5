//! Entering contract code: deployments, calls, reads and callbacks.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fhenode_circuit::digit_count;
use fhenode_types::{Access, Bytes, Hash, Json, Request};
use serde_json::Value;

use super::tables::{CONTRACTS, NAMES, Record};
use super::{Execution, Instance};
use crate::{Address, Answer, Arg, Args, Callback, Context, Result, code, refuse, require};

const MAX_CALL_DEPTH: usize = 8;

impl Execution<'_> {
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
}
