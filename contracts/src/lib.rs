//! The contract interface, the runtime behind it, and the built-in contracts.
//!
//! A contract runs symbolically. It sees [`Encrypted`] handles, never ciphertexts, and each
//! operation on its [`Context`] only records a node for the coprocessor. It must be deterministic.

mod args;
pub mod builtin;
mod context;
mod operations;
mod registry;
pub mod runtime;
mod sandbox;
mod storage;

pub use args::{Arg, Args};
pub use context::Context;
use fhenode_types::state::Fault;
pub use fhenode_types::{Address, Hash, Integer, Interface, Param, Refusal, Type, U256, code};
pub use operations::{Encrypted, Term};
pub use registry::Registry;
pub use sandbox::Sandbox;
pub use serde_json::{Value, json};
pub use storage::{Blobs, Map, Slots};

/// Why a method did not finish.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The transaction is reverted, or the read refused.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A read needs this request's values, and waits for them.
    #[error("request {0} is not revealed yet")]
    Waiting(u64),
    /// The node failed.
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal,
            Error::Waiting(_) => Self::new(code::NOT_READY, error),
            Error::Fault(fault) => fault.into(),
        }
    }
}

/// The result of anything that a contract does.
pub type Result<T> = std::result::Result<T, Error>;

/// Refuses with `code` unless `condition` holds.
pub fn require(condition: bool, code: &str, message: impl ToString) -> Result<()> {
    if condition { Ok(()) } else { refuse(code, message) }
}

/// Refuses with `code`.
pub fn refuse<T>(code: &str, message: impl ToString) -> Result<T> {
    Err(Refusal::new(code, message).into())
}

/// What a read yields.
pub enum Answer {
    /// A value that anyone may see.
    Public(Value),
    /// A value that is revealed to the reader, who needs a grant on it.
    Private(Encrypted),
}

/// Whether a callback has more to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callback {
    /// It is finished, and will not run again.
    Done,
    /// It continues in a later block.
    More,
}

/// A kind of contract. All of an instance's state lives in its [`Context`].
///
/// A method is invoked only if the interface lists it, and with arguments that match.
pub trait Contract: Send + Sync + 'static {
    /// The kind's name, deploy arguments and methods.
    fn interface(&self) -> Interface;

    /// Sets up a new instance, whose arguments are [`Context::settings`].
    fn deploy(&self, _cx: &mut Context) -> Result<()> {
        Ok(())
    }

    /// Runs a call. What it returns goes to the calling contract, or into the receipt.
    fn call(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Option<Arg>>;

    /// Runs a read.
    fn read(&self, cx: &mut Context, method: &str, args: &Args) -> Result<Answer>;

    /// Runs once a request made with [`Context::reveal_then`] has its values.
    fn callback(&self, _cx: &mut Context, _request: u64) -> Result<Callback> {
        Ok(Callback::Done)
    }
}
