//! A deployed contract, joined to its code.

use fhenode_types::api::Deployed;
use fhenode_types::state::State;
use fhenode_types::{Access, Handle};

use super::tables::{CONTRACTS, Record};
use crate::{
    Address, Args, Contract, Hash, Interface, Param, Refusal, Registry, Result, Type, code,
};

/// What a transaction's blob must be.
#[allow(missing_docs)]
pub enum Attachment {
    /// It takes none.
    Nothing,
    /// Proven inputs of these widths.
    Inputs(Vec<u16>),
    /// Bytes with this hash, and a size in this range.
    Bytes { hash: Hash, sizes: std::ops::RangeInclusive<usize> },
}

impl Attachment {
    /// Checks the arguments `given` for `params`, and says what must come with them.
    pub fn of(params: &[Param], given: &fhenode_types::Args) -> Result<Self> {
        let mut widths = Vec::new();
        let args = Args::parse(params, given, &mut |bits| {
            widths.push(bits);
            Handle::new(&(), bits)
        })?;
        let blob = params.iter().find_map(|param| match param.kind {
            Type::Blob { max } => {
                Some(Self::Bytes { hash: args.blob(&param.name).ok()?, sizes: 0..=max })
            }
            _ => None,
        });
        Ok(if widths.is_empty() { blob.unwrap_or(Self::Nothing) } else { Self::Inputs(widths) })
    }
}

/// A contract that can be run.
pub struct Instance<'a> {
    pub(crate) address: Address,
    pub(crate) code: &'a dyn Contract,
    pub(crate) record: Record,
    pub(crate) settings: Args,
    interface: Interface,
}

impl<'a> Instance<'a> {
    pub(crate) fn new(registry: &'a Registry, address: Address, record: Record) -> Result<Self> {
        let code = registry.get(&record.kind)?;
        let mut interface = code.interface();
        let given = record.settings.0.as_object().cloned().unwrap_or_default();
        let settings =
            Args::parse(&interface.settings, &given, &mut |bits| Handle::new(&(), bits))?;
        let width = settings.integer("bits").ok().map(|bits| bits as u16);
        for param in interface.methods.iter_mut().flat_map(|method| &mut method.params) {
            if let Type::Encrypted { bits } = &mut param.kind {
                *bits = bits.or(width);
            }
        }
        Ok(Self { address, code, record, settings, interface })
    }

    /// The contract at `address`.
    pub fn load(registry: &'a Registry, state: &dyn State, address: Address) -> Result<Self> {
        let missing =
            || Refusal::new(code::NOT_FOUND, format!("there is no contract at {address}"));
        Self::new(registry, address, CONTRACTS.get(state, &address)?.ok_or_else(missing)?)
    }

    /// Checks a method's arguments. `input` gives the handle of the next input, from its width.
    pub(crate) fn arguments(
        &self,
        access: Access,
        method: &str,
        given: &fhenode_types::Args,
        input: &mut dyn FnMut(u16) -> Handle,
    ) -> Result<Args> {
        Ok(Args::parse(&self.interface.method(method, &[access])?.params, given, input)?)
    }

    /// Checks a call's arguments, and says what it must bring.
    pub fn attachment(&self, method: &str, given: &fhenode_types::Args) -> Result<Attachment> {
        Attachment::of(&self.interface.method(method, &[Access::Call])?.params, given)
    }

    /// What clients are told of it.
    pub fn describe(self) -> Deployed {
        let Record { name, deployer, settings, .. } = self.record;
        Deployed { address: self.address, name, deployer, settings, interface: self.interface }
    }
}
