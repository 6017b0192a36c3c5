//! What is public: Q and A, who owns each private entry, the key and the terms of the run.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::paillier::{KEY_BITS, PublicKey};
use crate::solver::{Recurrence, Scales};
use crate::{Error, Result, require};

/// A dense matrix.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Matrix<T> {
    pub(crate) height: usize,
    pub(crate) width: usize,
    /// Row by row.
    pub(crate) entries: Vec<T>,
}

impl<T> Matrix<T> {
    /// Its rows.
    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        (0..self.height).map(|row| &self.entries[row * self.width..][..self.width])
    }
}

/// The public part of min ½xᵀQx + cᵀx, Ax ≤ b (P1).
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Problem {
    /// Q.
    pub quadratic: Matrix<f64>,
    /// A.
    pub constraints: Matrix<f64>,
}

impl Problem {
    /// The most variables.
    pub const MAX_VARIABLES: usize = 1500;
    /// The most constraints.
    pub const MAX_CONSTRAINTS: usize = 10_000;
    /// The most entries in Q and A together.
    pub const MAX_ENTRIES: usize = 4_000_000;

    /// The problem with these rows of Q and of A.
    pub fn new(quadratic: &[Vec<f64>], constraints: &[Vec<f64>]) -> Result<Self> {
        let width = quadratic.len();
        let matrix =
            |name: &str, rows: &[Vec<f64>]| match rows.iter().position(|row| row.len() != width) {
                Some(at) => Err(Error::Invalid(format!(
                    "row {at} of {name} has {} entries, but Q has {width} rows",
                    rows[at].len()
                ))),
                None => Ok(Matrix { height: rows.len(), width, entries: rows.concat() }),
            };
        let problem =
            Self { quadratic: matrix("Q", quadratic)?, constraints: matrix("A", constraints)? };
        problem.check().map(|()| problem)
    }

    /// Refuses a problem with `n` variables and `m` constraints if it is past the limits.
    pub fn check_size(n: usize, m: usize) -> Result<()> {
        require(n > 0, "the problem has no variables")?;
        require(
            n <= Self::MAX_VARIABLES
                && m <= Self::MAX_CONSTRAINTS
                && n * (n + m) <= Self::MAX_ENTRIES,
            format_args!(
                "the problem has {n} variables and {m} constraints; the limits are {}, {} and {} entries in Q and A",
                Self::MAX_VARIABLES,
                Self::MAX_CONSTRAINTS,
                Self::MAX_ENTRIES
            ),
        )
    }

    /// The length of x and of c (n).
    pub fn variables(&self) -> usize {
        self.quadratic.height
    }

    /// The length of b (m).
    pub fn limits(&self) -> usize {
        self.constraints.height
    }

    fn check(&self) -> Result<()> {
        let n = self.variables();
        Self::check_size(n, self.limits())?;
        for (name, matrix) in [("Q", &self.quadratic), ("A", &self.constraints)] {
            let whole = matrix.width == n && matrix.entries.len() == matrix.height * n;
            require(whole, format_args!("{name} does not have {n} columns"))?;
            // Products of a few entries must stay finite.
            if let Some(at) = matrix.entries.iter().position(|x| x.is_nan() || x.abs() > 1e30) {
                let (row, column, value) = (at / n, at % n, matrix.entries[at]);
                return require(
                    false,
                    format_args!("{name}[{row}][{column}] is {value:e}, not a number within ±1e30"),
                );
            }
        }
        let q = &self.quadratic.entries;
        let rounding = 1e-12 * q.iter().fold(0.0, |largest, x| x.abs().max(largest));
        for (i, j) in (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))) {
            let (upper, lower) = (q[i * n + j], q[j * n + i]);
            require(
                (upper - lower).abs() <= rounding,
                format_args!(
                    "Q is not symmetric: Q[{i}][{j}] is {upper}, and Q[{j}][{i}] is {lower}"
                ),
            )?;
        }
        Ok(())
    }
}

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
