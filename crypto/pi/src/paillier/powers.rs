//! Exponentiation that reuses work: one base with secret exponents, or many with public ones.

use crypto_bigint::BoxedUint;
use crypto_bigint::modular::BoxedMontyForm as Residue;
use rayon::prelude::*;

const COMB_WINDOW: u32 = 5;
const SIGNED_WINDOW: u32 = 5;

/// `first`, and then each product with `step`.
fn progression(first: Residue, step: &Residue, count: usize) -> Vec<Residue> {
    let mut terms = vec![first];
    (1..count).for_each(|at| terms.push(&terms[at - 1] * step));
    terms
}

/// Every power of one base, a window at a time, so that raising it needs no squaring.
pub struct Comb(Vec<Vec<Residue>>);

impl Comb {
    pub fn new(base: Residue, exponent_bits: u32) -> Self {
        let next = |base: &Residue| Some((1..COMB_WINDOW).fold(base.square(), |x, _| x.square()));
        let bases: Vec<_> = std::iter::successors(Some(base), next)
            .take(exponent_bits.div_ceil(COMB_WINDOW) as usize)
            .collect();
        let row = |base: &Residue| progression(Residue::one(base.params()), base, 1 << COMB_WINDOW);
        Self(bases.par_iter().map(row).collect())
    }

    /// Reads every entry of every row, so neither time nor cache shows the exponent.
    pub fn pow(&self, exponent: &BoxedUint) -> Residue {
        let (mut product, mut chosen) = (self.0[0][0].clone(), self.0[0][0].clone());
        for (start, row) in (0..).step_by(COMB_WINDOW as usize).zip(&self.0) {
            let digit: usize = (0..COMB_WINDOW)
                .map(|at| usize::from(exponent.bit_vartime(start + at)) << at)
                .sum();
            let words = chosen.as_montgomery_mut().as_mut_words();
            words.fill(0);
            for (index, entry) in row.iter().enumerate() {
                let keep = std::hint::black_box(u64::from(index == digit).wrapping_neg());
                let entry = entry.as_montgomery().as_words();
                words.iter_mut().zip(entry).for_each(|(word, limb)| *word |= limb & keep);
            }
            product *= &chosen;
        }
        product
    }
}

/// The small odd powers of some bases, and of their inverses.
pub struct Windows(Vec<[Vec<Residue>; 2]>);

impl Windows {
    /// `None` if a base has no inverse. One inversion serves them all.
    pub fn new(bases: &[&Residue], one: &Residue) -> Option<Self> {
        let mut prefixes = vec![one.clone()];
        (0..bases.len()).for_each(|at| prefixes.push(&prefixes[at] * bases[at]));
        let mut rest = prefixes.pop()?.invert_vartime().into_option()?;
        for (prefix, base) in prefixes.iter_mut().zip(bases).rev() {
            *prefix *= &rest;
            rest *= *base;
        }
        let odd = |x: &Residue| progression(x.clone(), &x.square(), 1 << (SIGNED_WINDOW - 2));
        let both = bases.par_iter().zip(&prefixes).map(|(base, inverse)| [odd(base), odd(inverse)]);
        Some(Self(both.collect()))
    }

    /// The product of the bases, each raised to its entry of row i, times 2^(i·`spacing`), over all
    /// rows. They share one chain of squarings. `None` stands for 1. `spacing` is at least 65.
    pub fn combine_vartime(&self, rows: &[&[i64]], spacing: usize) -> Option<Residue> {
        let mut factors: Vec<Vec<&Residue>> = vec![Vec::new(); rows.len() * spacing];
        for (row, factors) in rows.iter().zip(factors.chunks_mut(spacing)) {
            for (&exponent, powers) in row.iter().zip(&self.0) {
                let (mut rest, mut position) = (i128::from(exponent), 0);
                while rest != 0 {
                    position += rest.trailing_zeros() as usize;
                    rest >>= rest.trailing_zeros();
                    let digit = (rest << (128 - SIGNED_WINDOW)) >> (128 - SIGNED_WINDOW);
                    rest -= digit;
                    factors[position]
                        .push(&powers[usize::from(digit < 0)][digit.unsigned_abs() as usize / 2]);
                }
            }
        }
        factors.iter().rev().fold(None, |product, factors| {
            factors.iter().fold(product.as_ref().map(Residue::square), |product, &factor| {
                Some(product.map_or_else(|| factor.clone(), |product| product * factor))
            })
        })
    }
}
