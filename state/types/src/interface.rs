//! How a contract describes itself, so that clients need no code for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Args, Integer, Refusal, U256, code};

/// A kind of contract.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interface {
    /// The name that it is deployed by.
    pub kind: String,
    /// Its deploy arguments.
    pub settings: Vec<Param>,
    /// Its calls and reads.
    pub methods: Vec<Method>,
}

/// How a method is invoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// A transaction that changes state.
    Call,
    /// An unsigned query.
    PublicRead,
    /// A signed request, whose answer only the reader can open.
    PrivateRead,
}

/// A call or a read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[allow(missing_docs)]
pub struct Method {
    pub name: String,
    pub access: Access,
    pub params: Vec<Param>,
}

/// One named argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[allow(missing_docs)]
pub struct Param {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    pub optional: bool,
}

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Type {
    /// A public integer within these bounds.
    Integer { min: u64, max: u64 },
    /// An account or a contract.
    Address,
    /// One to `max` different addresses.
    Addresses { max: usize },
    /// An encrypted integer. With no width of its own, it has the contract's `bits` setting.
    Encrypted { bits: Option<u16> },
    /// Public text of at most `max` bytes.
    Text { max: usize },
    /// The hash of the transaction's own blob, which has at most `max` bytes.
    Blob { max: usize },
}

impl Param {
    /// A required argument.
    pub fn new(name: &str, kind: Type) -> Self {
        Self { name: name.into(), kind, optional: false }
    }

    /// A public integer.
    pub fn integer(name: &str, range: std::ops::RangeInclusive<u64>) -> Self {
        Self::new(name, Type::Integer { min: *range.start(), max: *range.end() })
    }

    /// An address.
    pub fn address(name: &str) -> Self {
        Self::new(name, Type::Address)
    }

    /// The `bits` setting, which gives [`Self::encrypted`] arguments their width.
    pub fn bits() -> Self {
        Self::integer("bits", 2..=128)
    }

    /// An encrypted integer of the contract's width.
    pub fn encrypted(name: &str) -> Self {
        Self::new(name, Type::Encrypted { bits: None })
    }

    /// The same argument, which may be left out.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Checks that `args` has every required name of `params`, and no other name.
    pub fn check_names(params: &[Self], args: &Args) -> Result<(), Refusal> {
        let unknown = args.keys().find(|name| params.iter().all(|param| param.name != **name));
        let missing =
            params.iter().find(|param| !param.optional && !args.contains_key(&param.name));
        let problem = match (unknown, missing) {
            (Some(name), _) => format!("there is no argument `{name:.80}`"),
            (_, Some(param)) => format!("the argument `{}` is missing", param.name),
            _ => return Ok(()),
        };
        let names: Vec<&str> = params.iter().map(|param| param.name.as_str()).collect();
        Err(Refusal::new(
            code::MALFORMED,
            format!("{problem}; the arguments are ({})", names.join(", ")),
        ))
    }
}

impl Method {
    /// Replaces each plain value of an encrypted argument with `"input"`, and returns those values
    /// with their widths, in the order that the input list must have.
    pub fn take_inputs(&self, args: &mut Args) -> Result<Vec<(U256, u16)>, Refusal> {
        Param::check_names(&self.params, args)?;
        let mut inputs = Vec::new();
        for param in &self.params {
            let Type::Encrypted { bits: Some(bits) } = param.kind else { continue };
            let Some(value) = args.get_mut(&param.name).filter(|value| !value.is_object()) else {
                continue;
            };
            let plain = std::mem::replace(value, "input".into());
            let Integer(number) =
                plain.try_into().map_err(|refusal: Refusal| refusal.about(&param.name))?;
            if !fhenode_circuit::fits(number, bits) {
                let message = format!("{}: {number} does not fit in {bits} bits", param.name);
                return Err(Refusal::new(code::OUT_OF_RANGE, message));
            }
            inputs.push((number, bits));
        }
        Ok(inputs)
    }
}

impl Interface {
    /// A kind with these deploy arguments and no methods yet.
    pub fn new(kind: &str, settings: impl Into<Vec<Param>>) -> Self {
        Self { kind: kind.into(), settings: settings.into(), methods: Vec::new() }
    }

    fn with(mut self, name: &str, access: Access, params: Vec<Param>) -> Self {
        self.methods.push(Method { name: name.into(), access, params });
        self
    }

    /// Adds a call.
    pub fn call(self, name: &str, params: impl Into<Vec<Param>>) -> Self {
        self.with(name, Access::Call, params.into())
    }

    /// Adds a read that anyone may make.
    pub fn public_read(self, name: &str, params: impl Into<Vec<Param>>) -> Self {
        self.with(name, Access::PublicRead, params.into())
    }

    /// Adds a read that is answered to its sender alone.
    pub fn private_read(self, name: &str, params: impl Into<Vec<Param>>) -> Self {
        self.with(name, Access::PrivateRead, params.into())
    }

    /// The arguments of the method `name`, or none if there is no such method.
    pub fn params(&self, name: &str) -> &[Param] {
        self.methods.iter().find(|method| method.name == name).map_or(&[], |method| &method.params)
    }

    /// The method `name`, if it is invoked in one of the ways `among`.
    pub fn method(&self, name: &str, among: &[Access]) -> Result<&Method, Refusal> {
        let usable = || self.methods.iter().filter(|method| among.contains(&method.access));
        usable().find(|method| method.name == name).ok_or_else(|| {
            let what = match among {
                [Access::Call] => "call",
                [Access::PublicRead] => "public read",
                [Access::PrivateRead] => "private read",
                _ => "read",
            };
            let names = usable().map(|method| method.name.as_str()).collect::<Vec<_>>().join(", ");
            Refusal::new(
                code::NOT_FOUND,
                format!("{} has no {what} `{name:.80}`; it has: {names}", self.kind),
            )
        })
    }
}
