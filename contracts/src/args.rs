//! Arguments, checked against a method's description.

use std::collections::{BTreeMap, BTreeSet};

use fhenode_types::{Handle, Hash};
use serde_json::{Value, json};

use crate::{Address, Encrypted, Integer, Param, Refusal, Result, Type, code, refuse};

/// One argument, or a call's result.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Arg {
    Integer(u64),
    Address(Address),
    Addresses(Vec<Address>),
    Encrypted(Encrypted),
    Text(String),
    Blob(Hash),
}

/// Arguments by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Args(pub(crate) BTreeMap<String, Arg>);

impl Arg {
    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Integer(number) => Integer(crate::U256::from(*number)).into(),
            Self::Address(address) => json!(address),
            Self::Addresses(addresses) => json!(addresses),
            Self::Encrypted(value) => json!({"handle": value.0}),
            Self::Text(text) => json!(text),
            Self::Blob(hash) => json!(hash),
        }
    }

    fn parse(
        kind: Type,
        value: &Value,
        input: &mut dyn FnMut(u16) -> Handle,
    ) -> std::result::Result<Self, Refusal> {
        let malformed =
            |expected: &str| Refusal::new(code::MALFORMED, format!("expected {expected}"));
        let address =
            |value: &Value| value.as_str().ok_or_else(|| malformed("an address"))?.parse();
        match kind {
            Type::Integer { min, max } => {
                let number = Integer::try_from(value.clone())?.0;
                let within =
                    u64::try_from(number).ok().filter(|number| (min..=max).contains(number));
                let outside = || {
                    Refusal::new(code::OUT_OF_RANGE, format!("{number} is outside {min} to {max}"))
                };
                within.map(Self::Integer).ok_or_else(outside)
            }
            Type::Address => address(value).map(Self::Address),
            Type::Text { max } => match value.as_str().filter(|text| text.len() <= max) {
                Some(text) => Ok(Self::Text(text.into())),
                None => Err(malformed(&format!("text of at most {max} bytes"))),
            },
            Type::Blob { .. } => {
                value.as_str().ok_or_else(|| malformed("a blob's hash"))?.parse().map(Self::Blob)
            }
            Type::Addresses { max } => {
                let list = value.as_array().ok_or_else(|| malformed("a list of addresses"))?;
                if !(1..=max).contains(&list.len()) {
                    let message = format!("{} addresses, but it takes 1 to {max}", list.len());
                    return Err(Refusal::new(code::OUT_OF_RANGE, message));
                }
                let list: Vec<Address> =
                    list.iter().map(address).collect::<std::result::Result<_, _>>()?;
                let mut seen = BTreeSet::new();
                match list.iter().find(|&&address| !seen.insert(address)) {
                    Some(twice) => {
                        Err(Refusal::new(code::DUPLICATE, format!("{twice} is listed twice")))
                    }
                    None => Ok(Self::Addresses(list)),
                }
            }
            Type::Encrypted { bits } => {
                let bits = bits.ok_or_else(|| malformed("a contract with a `bits` setting"))?;
                let handle = match value["handle"].as_str() {
                    Some(text) => text.parse()?,
                    None if value == "input" => input(bits),
                    None => return Err(malformed(r#""input" or {"handle": …}"#)),
                };
                match handle.bits() == bits {
                    true => Ok(Self::Encrypted(Encrypted(handle))),
                    false => Err(malformed(&format!(
                        "a handle of {bits} bits, not of {}",
                        handle.bits()
                    ))),
                }
            }
        }
    }
}

impl Args {
    /// Checks JSON arguments. `input` gives the handle of the next input, from its width.
    pub(crate) fn parse(
        params: &[Param],
        given: &fhenode_types::Args,
        input: &mut dyn FnMut(u16) -> Handle,
    ) -> std::result::Result<Self, Refusal> {
        Param::check_names(params, given)?;
        let mut args = Self::default();
        for param in params {
            if let Some(value) = given.get(&param.name) {
                let arg = Arg::parse(param.kind, value, input)
                    .map_err(|refusal| refusal.about(&param.name))?;
                args.0.insert(param.name.clone(), arg);
            }
        }
        Ok(args)
    }

    /// Whether an optional argument was given.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The public integer `name`.
    pub fn integer(&self, name: &str) -> Result<u64> {
        let Some(Arg::Integer(number)) = self.0.get(name) else { return absent("integer", name) };
        Ok(*number)
    }

    /// The address `name`.
    pub fn address(&self, name: &str) -> Result<Address> {
        let Some(Arg::Address(address)) = self.0.get(name) else { return absent("address", name) };
        Ok(*address)
    }

    /// The list of addresses `name`.
    pub fn addresses(&self, name: &str) -> Result<&[Address]> {
        let Some(Arg::Addresses(list)) = self.0.get(name) else { return absent("list", name) };
        Ok(list)
    }

    /// The text `name`.
    pub fn text(&self, name: &str) -> Result<&str> {
        let Some(Arg::Text(text)) = self.0.get(name) else { return absent("text", name) };
        Ok(text)
    }

    /// The hash of the blob `name`.
    pub fn blob(&self, name: &str) -> Result<Hash> {
        let Some(Arg::Blob(hash)) = self.0.get(name) else { return absent("blob", name) };
        Ok(*hash)
    }

    /// The encrypted integer `name`.
    pub fn encrypted(&self, name: &str) -> Result<Encrypted> {
        let Some(Arg::Encrypted(value)) = self.0.get(name) else {
            return absent("encrypted", name);
        };
        Ok(*value)
    }
}

fn absent<T>(kind: &str, name: &str) -> Result<T> {
    refuse(code::MALFORMED, format!("there is no {kind} argument `{name}`"))
}
