//! The ring Z_q[X]/(X^n + 1), with q a product of primes just under 2^50.

mod butterfly;
pub mod field;
mod limb;
mod ntt;

use std::ops::Range;

use fhenode_lanes::{Row, WIDTH, flat, flat_mut};
pub use limb::{Limb, ROW_BYTES};
use num_bigint::BigUint;
use rand::Rng;
use zeroize::Zeroize;

use field::{canonical, inverse_vartime};

/// Bits in a limb.
pub const LIMB_BITS: usize = 50;

/// Reduced residues, limb by limb. Its holder knows whether they are coefficients or slots.
#[derive(Clone, Debug, PartialEq)]
pub struct Poly(pub Vec<Vec<Row>>);

impl Zeroize for Poly {
    fn zeroize(&mut self) {
        self.0.iter_mut().flatten().for_each(|row| row.0.zeroize());
    }
}

impl Poly {
    /// Moves each coefficient `i` to the power `place(i)`, which must be a signed permutation.
    pub fn permuted(&self, place: impl Fn(usize) -> usize) -> Self {
        let mut result = self.clone();
        for (to, from) in result.0.iter_mut().zip(&self.0) {
            let (to, from) = (flat_mut(to), flat(from));
            let degree = from.len();
            for (index, &value) in from.iter().enumerate() {
                let power = place(index);
                to[power & (degree - 1)] = if power & degree == 0 { value } else { -value };
            }
        }
        result
    }

    /// `X^power · self`.
    pub fn turned(&self, power: usize) -> Self {
        self.permuted(|index| index + power)
    }

    /// Coefficients `first`, `first + stride` and so on, over the first `limbs` limbs.
    pub fn decimated(&self, limbs: usize, first: usize, stride: usize) -> Self {
        let pick = |rows: &Vec<Row>| {
            let row = |row| {
                Row(std::array::from_fn(|lane| flat(rows)[first + stride * (WIDTH * row + lane)]))
            };
            (0..rows.len() / stride).map(row).collect()
        };
        Self(self.0[..limbs].iter().map(pick).collect())
    }
}

pub struct Ring {
    pub degree: usize,
    pub limbs: Vec<Limb>,
    /// `[i][j]` is the inverse of prime `i` modulo prime `j`.
    reciprocals: Vec<Vec<f64>>,
    degree_inverse: Vec<f64>,
}

impl Ring {
    pub fn new(degree: usize, primes: &[u64]) -> Self {
        let limbs: Vec<Limb> = primes.iter().map(|&prime| Limb::new(degree, prime)).collect();
        let inverses = |value: u64| limbs.iter().map(|limb| limb.reciprocal(value)).collect();
        let reciprocals = primes.iter().map(|&prime| inverses(prime)).collect();
        Self { degree, reciprocals, degree_inverse: inverses(degree as u64), limbs }
    }

    pub fn zero(&self) -> Poly {
        Poly(vec![vec![Row::ZERO; self.degree / WIDTH]; self.limbs.len()])
    }

    fn each(&self, poly: &mut Poly, mut apply: impl FnMut(usize, &Limb, &mut [Row])) {
        for (index, (limb, rows)) in self.limbs.iter().zip(&mut poly.0).enumerate() {
            apply(index, limb, rows);
        }
    }

    /// The polynomial with these coefficients, each below 2^48 in magnitude.
    pub fn small(&self, coefficients: impl IntoIterator<Item = i64>) -> Poly {
        let mut rows = vec![Row::ZERO; self.degree / WIDTH];
        for (value, coefficient) in flat_mut(&mut rows).iter_mut().zip(coefficients) {
            *value = coefficient as f64;
        }
        Poly(vec![rows; self.limbs.len()])
    }

    pub fn uniform(&self, rng: &mut impl Rng) -> Poly {
        let mut poly = self.zero();
        self.each(&mut poly, |_, limb, rows| limb.fill_uniform(rows, rng));
        poly
    }

    /// From coefficients to slots.
    pub fn forward(&self, mut poly: Poly) -> Poly {
        self.each(&mut poly, |_, limb, rows| limb.forward(None, rows));
        poly
    }

    /// From slots to coefficients.
    pub fn backward(&self, mut poly: Poly) -> Poly {
        let mut result = self.zero();
        self.each(&mut result, |index, limb, rows| limb.add_backward(rows, &mut poly.0[index]));
        self.scale(result, &self.degree_inverse)
    }

    /// One value for each limb.
    pub fn constant(&self, value: impl Fn(&Limb) -> f64) -> Vec<f64> {
        self.limbs.iter().map(value).collect()
    }

    pub fn scale(&self, mut poly: Poly, factor: &[f64]) -> Poly {
        self.each(&mut poly, |index, limb, rows| limb.scale(rows, factor[index]));
        poly
    }

    /// `sum += factor · term`, for a small integer `factor`.
    pub fn add(&self, sum: &mut Poly, factor: i64, term: &Poly) {
        self.each(sum, |index, limb, rows| limb.add_scaled(rows, factor as f64, &term.0[index]));
    }

    /// `sum += x · y`, on slots.
    pub fn add_product(&self, sum: &mut Poly, x: &Poly, y: &Poly) {
        self.each(sum, |index, limb, rows| limb.add_product(rows, &x.0[index], &y.0[index]));
    }

    /// `Σ x[i] · y[i]`, on slots.
    pub fn dot<'a, 'b>(
        &self,
        x: impl IntoIterator<Item = &'a Poly>,
        y: impl IntoIterator<Item = &'b Poly>,
    ) -> Poly {
        let mut sum = self.zero();
        x.into_iter().zip(y).for_each(|(x, y)| self.add_product(&mut sum, x, y));
        sum
    }

    /// Divides the coefficients held in limbs `among` by the last limbs, rounding, until only
    /// `kept` hold the quotient. Each of the others is left with a centred mixed-radix digit.
    pub fn divide(&self, poly: &mut Poly, among: Range<usize>, kept: usize) {
        for last in (among.start + kept..among.end).rev() {
            let (lower, upper) = poly.0.split_at_mut(last);
            for (index, rows) in lower.iter_mut().enumerate().skip(among.start) {
                self.limbs[index].subtract_then_scale(
                    rows,
                    &upper[0],
                    self.reciprocals[last][index],
                );
            }
        }
    }

    /// Sets `quotient` to `poly` divided by its last limb, rounded.
    pub fn divide_into(&self, quotient: &mut Poly, poly: &Poly) {
        let last = poly.0.len() - 1;
        self.each(quotient, |index, limb, rows| {
            limb.scaled_difference(
                rows,
                self.reciprocals[last][index],
                &poly.0[index],
                &poly.0[last],
            )
        });
    }

    pub fn modulus(&self) -> BigUint {
        self.limbs.iter().map(|limb| limb.prime).product()
    }

    /// For each limb, the inverse of the product of the others.
    pub fn crt_weights(&self) -> Vec<u64> {
        let weight = |limb: &Limb| {
            let others = self.modulus() / limb.prime % limb.prime;
            inverse_vartime(others.iter_u64_digits().sum(), limb.prime)
        };
        self.limbs.iter().map(weight).collect()
    }

    /// The coefficients as integers in `0..q`.
    pub fn integers_vartime(&self, poly: &Poly) -> Vec<BigUint> {
        let modulus = self.modulus();
        let weights = self.limbs.iter().zip(self.crt_weights());
        let basis: Vec<BigUint> =
            weights.map(|(limb, weight)| &modulus / limb.prime * weight).collect();
        let integer = |at: usize| {
            let terms = self.limbs.iter().zip(&poly.0).zip(&basis);
            terms
                .map(|((limb, rows), unit)| unit * canonical(flat(rows)[at], limb.prime))
                .sum::<BigUint>()
                % &modulus
        };
        (0..self.degree).map(integer).collect()
    }

    /// The size of a serialised polynomial.
    pub fn poly_bytes(&self) -> usize {
        self.limbs.len() * self.degree / WIDTH * ROW_BYTES
    }

    pub fn write<'a>(&self, polys: impl IntoIterator<Item = &'a Poly>, bytes: &mut Vec<u8>) {
        for poly in polys {
            self.limbs.iter().zip(&poly.0).for_each(|(limb, rows)| limb.write(rows, bytes));
        }
    }

    /// Every whole polynomial in `bytes`.
    pub fn read(&self, bytes: &[u8]) -> Vec<Poly> {
        let read = |bytes: &[u8]| {
            let (mut poly, size) = (self.zero(), bytes.len() / self.limbs.len());
            self.each(&mut poly, |index, limb, rows| limb.read(rows, &bytes[index * size..]));
            poly
        };
        bytes.chunks_exact(self.poly_bytes()).map(read).collect()
    }
}
