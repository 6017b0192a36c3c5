//! Public matrices: in floats while a run is prepared, and in fixed point while it goes on.

use borsh::{BorshDeserialize, BorshSerialize};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use rayon::prelude::*;

use crate::fixed::{COEFFICIENT_FRACTION, Word};
use crate::{Error, Result};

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

pub fn dense(matrix: &Matrix<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.height, matrix.width, |i, j| matrix.entries[i * matrix.width + j])
}

pub fn inverse(matrix: &Mat<f64>, cause: &str) -> Result<Mat<f64>> {
    Ok(matrix.llt(Side::Lower).map_err(|_| Error::Invalid(cause.into()))?.inverse())
}

impl Matrix<i64> {
    pub(crate) fn fix(matrix: &Mat<f64>, factor: f64) -> Result<Self> {
        let (height, width) = matrix.shape();
        let unit = factor * (1u64 << COEFFICIENT_FRACTION) as f64;
        let fix = |at: usize| {
            let entry = (matrix[(at / width, at % width)] * unit).round();
            (entry.abs() < 2f64.powi(62)).then_some(entry as i64)
        };
        let entries: Option<_> = (0..height * width).map(fix).collect();
        let cause = "Q and A are too badly scaled, or nearly leave a direction of x free";
        Ok(Self { height, width, entries: entries.ok_or_else(|| Error::Invalid(cause.into()))? })
    }

    /// The product with one side's halves.
    pub(crate) fn apply(&self, halves: &[Word]) -> Vec<Word> {
        // With 2^63 added, a coefficient is one unsigned limb.
        let excess = halves.iter().sum::<Word>() << 63;
        let row = |row: &[i64]| {
            let mut sums = [0u128; 4];
            let mut carries = [0u64; 2];
            for (&coefficient, half) in row.iter().zip(halves) {
                let coefficient = u128::from(coefficient as u64 ^ 1 << 63);
                for (at, &limb) in half.as_limbs().iter().enumerate() {
                    let carry;
                    (sums[at], carry) =
                        sums[at].overflowing_add(coefficient.wrapping_mul(limb.into()));
                    if at < 2 {
                        carries[at] = carries[at].wrapping_add(carry.into());
                    }
                }
            }
            let parts = sums.iter().enumerate().map(|(at, &sum)| Word::from(sum) << (64 * at));
            parts.sum::<Word>() + Word::from_limbs([0, 0, carries[0], carries[1]]) - excess
        };
        let rows: Vec<&[i64]> = self.rows().collect();
        rows.into_par_iter().with_min_len((1 << 16) / (self.width + 1) + 1).map(row).collect()
    }
}
