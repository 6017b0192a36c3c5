//! Q and A, and their limits.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Error, Matrix, Result, require};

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

    pub(crate) fn check(&self) -> Result<()> {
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
