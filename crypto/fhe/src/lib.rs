//! TFHE on tfhe-rs's keys and parameters: proven inputs, a batched bootstrap, and compression.
//!
//! An [`Engine`] holds public keys only. Its parallel work runs on the current rayon pool.

mod bootstrap;
mod complex;
mod compression;
mod digit;
mod encoding;
mod engine;
mod fft;
mod input;
mod keys;
mod keyswitch;
pub mod params;
mod step;

pub use digit::{Ciphertext, Digit};
pub use engine::Engine;
pub use fhenode_lanes::Lwe;
pub use input::{InputKey, MAX_INPUT_BYTES};
pub use keys::{EvaluationKey, SecretKey, generate};

/// Why bytes were refused.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("the {what} is malformed: {cause}")]
    Malformed { what: &'static str, cause: String },
    #[error("the input list holds {found}, but the method takes {expected}")]
    WrongInputs { expected: String, found: String },
    #[error("an input list has at most {MAX_INPUT_BYTES} bytes")]
    TooLarge,
    #[error("the input proof does not hold for this chain, sender and contract")]
    BadProof,
    #[error("{value} does not fit in {bits} bits")]
    OutOfRange { value: String, bits: u16 },
    #[error(transparent)]
    Tfhe(#[from] tfhe::Error),
}

impl Error {
    fn malformed(what: &'static str, cause: impl ToString) -> Self {
        Self::Malformed { what, cause: cause.to_string() }
    }
}
