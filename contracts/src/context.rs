//! What a running contract can see and do, apart from storage and operations.

use fhenode_types::Stage;

use crate::runtime::tables::REQUESTS;
use crate::runtime::{Execution, Instance};
use crate::{Address, Arg, Args, Encrypted, Error, Integer, Result, code, refuse};

/// A contract's view of its transaction.
pub struct Context<'a, 'b> {
    pub(crate) run: &'a mut Execution<'b>,
    pub(crate) instance: &'a Instance<'a>,
    pub(crate) sender: Address,
}

impl<'a> Context<'a, '_> {
    /// The account or contract that called. In a public read it is the zero address.
    pub fn sender(&self) -> Address {
        self.sender
    }

    /// This contract's address.
    pub fn this(&self) -> Address {
        self.instance.address
    }

    /// Who deployed this contract.
    pub fn deployer(&self) -> Address {
        self.instance.record.deployer
    }

    /// The validator, which sends the calls of the node's own services.
    pub fn validator(&self) -> Address {
        self.run.scene.validator
    }

    /// The arguments that it was deployed with.
    pub fn settings(&self) -> &'a Args {
        &self.instance.settings
    }

    /// Its `bits` setting.
    pub fn bits(&self) -> Result<u16> {
        Ok(self.settings().integer("bits")? as u16)
    }

    /// The block's time, in Unix seconds.
    pub fn time(&self) -> u64 {
        self.run.scene.time
    }

    /// The kind and the settings of another contract.
    pub fn describe(&self, contract: Address) -> Result<(String, Args)> {
        let other = Instance::load(self.run.registry, &self.run.state, contract)?;
        Ok((other.record.kind, other.settings))
    }

    /// Lets `account` read, reveal and pass on `value`, for as long as it is stored.
    pub fn allow(&mut self, value: Encrypted, account: Address) -> Result<()> {
        self.run.check_grant(value.0, self.this(), "grant")?;
        self.run.grant(value.0, account);
        Ok(())
    }

    /// Calls another contract, which may use the encrypted arguments for this transaction.
    ///
    /// If that contract fails, so does the whole transaction.
    pub fn call(
        &mut self,
        contract: Address,
        method: &str,
        args: &[(&str, Arg)],
    ) -> Result<Option<Arg>> {
        let args = args.iter().map(|(name, arg)| (name.to_string(), arg.to_json())).collect();
        self.run.invoke(self.this(), contract, method, &args)
    }

    fn request(&mut self, values: &[Encrypted], callback: bool) -> Result<u64> {
        let handles: Vec<_> = values.iter().map(|value| value.0).collect();
        self.run.open_request(self.this(), &handles, None, callback)
    }

    /// Asks the committee to make `values` public, and returns the request's id.
    pub fn reveal(&mut self, values: &[Encrypted]) -> Result<u64> {
        self.request(values, false)
    }

    /// As [`Self::reveal`], and has [`crate::Contract::callback`] run afterwards.
    ///
    /// `price` pays now for the callback's bootstraps, since nothing can refuse it later.
    pub fn reveal_then(&mut self, values: &[Encrypted], price: u64) -> Result<u64> {
        self.run.charge(price)?;
        self.request(values, true)
    }

    /// The values of a public request. A read waits until they are there.
    pub fn revealed(&self, request: u64) -> Result<Vec<Integer>> {
        match REQUESTS.get(&self.run.state, &request)? {
            Some(found) if matches!(found.stage, Stage::CallingBack | Stage::Revealed) => {
                Ok(found.values)
            }
            Some(found) if found.reader_key.is_none() => Err(Error::Waiting(request)),
            _ => refuse(code::NOT_FOUND, format!("there is no public request {request}")),
        }
    }
}
