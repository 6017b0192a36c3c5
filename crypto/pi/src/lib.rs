//! Protocol π: a cloud and a target solve min ½xᵀQx + cᵀx, Ax ≤ b, where agents' c and b are
//! encrypted under the target's Paillier key, and only the target learns x.
//!
//! Modules follow the paper's sections, with the repairs that `docs/dispatch.md` lists. Both sides
//! run the same code, each on its own *half* of every secret: a value is the target's half less
//! the cloud's, modulo 2^256, and a bit is the XOR of its halves. They talk over any [`Link`].

mod cmp;
mod convert;
mod fixed;
mod inputs;
mod link;
mod matrix;
pub mod paillier;
mod party;
mod posting;
mod problem;
mod protocol;
mod sap_bd;
mod scales;
mod seeds;
mod solver;
#[cfg(test)]
mod tests;
mod transfer;
mod update;

pub use fixed::Word;
pub use inputs::Entry;
pub use link::Link;
pub use matrix::Matrix;
pub use party::Party;
pub use posting::{Method, Posting, Protocol, Terms};
pub use problem::Problem;
pub use protocol::{Checkpoint, Event, Outcome, Solution, Start, run_cloud, run_target};

/// Why a problem was refused, or a run ended early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The public problem, the key or an entry cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// An agent's submission cannot be used.
    #[error("{cause}")]
    Agent {
        /// The agent's index.
        agent: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The other side went away, or broke the protocol. The run can resume.
    #[error("the link failed: {0}")]
    Link(#[from] std::io::Error),
}

/// The result of any step.
pub type Result<T> = std::result::Result<T, Error>;

fn require(condition: bool, cause: impl ToString) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Invalid(cause.to_string())) }
}
