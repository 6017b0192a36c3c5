//! What the target publishes: the problem, who owns each private entry, the key and the terms.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::paillier::{KEY_BITS, PublicKey};
use crate::scales::Scales;
use crate::solver::Recurrence;
use crate::{Error, Problem, Result, require};

/// Where the state rests between iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Protocol {
    /// In Paillier ciphertexts, as in the paper.
    Pi,
    /// Under the mask, with each side applying the public matrices to its own half.
    Masked,
}

/// The iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Method {
    /// Relaxed Douglas–Rachford, which stops when its residual is small.
    DouglasRachford,
    /// The paper's projected gradient (equation 12), with no test of its result.
    Gradient,
}

/// How a problem is to be solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[allow(missing_docs)]
pub struct Terms {
    pub protocol: Protocol,
    pub method: Method,
    /// The cap for Douglas–Rachford, or the count for the gradient method (K).
    pub iterations: u64,
}

impl Terms {
    /// The most iterations.
    pub const MAX_ITERATIONS: u64 = 1 << 20;
}

/// All that the target publishes.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Posting {
    /// Q and A.
    pub problem: Problem,
    /// How it is to be solved.
    pub terms: Terms,
    /// The agent that owns each entry of c, and then of b.
    pub(crate) owners: Vec<u16>,
    /// Posted, not derived by each party, whose floats might round differently.
    pub(crate) scales: Scales,
    key: Vec<u8>,
}

impl Posting {
    /// The most bytes that a posting has.
    pub const MAX_BYTES: usize = 8 * Problem::MAX_ENTRIES + (1 << 20);

    /// Checks that the problem can be solved on these terms.
    pub fn new(problem: Problem, terms: Terms, owners: Vec<u16>, key: &PublicKey) -> Result<Self> {
        let scales = Scales::new(&problem, terms.method)?;
        let posting = Self { problem, terms, owners, scales, key: key.to_bytes() };
        posting.check()?;
        Recurrence::new(&posting).map(|_| posting)
    }

    /// Decodes a posting, and checks its form.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let posting: Self = borsh::from_slice(bytes).map_err(|cause| {
            Error::Invalid(format!("the bytes are not a posted problem: {cause}"))
        })?;
        posting.check().map(|()| posting)
    }

    fn check(&self) -> Result<()> {
        self.problem.check()?;
        let (n, m, most) = (self.problem.variables(), self.problem.limits(), Terms::MAX_ITERATIONS);
        require(
            (1..=most).contains(&self.terms.iterations),
            format_args!("a run has 1 to {most} iterations"),
        )?;
        require(self.owners.len() == n + m, "every entry of c and b needs one owner")?;
        let usable =
            self.scales.rows.iter().chain([&self.scales.cost]).all(|x| (1e-40..1e40).contains(x));
        require(usable && self.scales.rows.len() == m, "Q and A are too badly scaled")?;
        require(
            KEY_BITS.contains(&self.key()?.bits()) || cfg!(test),
            format_args!("a key has one of {KEY_BITS:?} bits"),
        )
    }

    /// The target's public key.
    pub fn key(&self) -> Result<PublicKey> {
        PublicKey::from_bytes(&self.key)
    }
}
