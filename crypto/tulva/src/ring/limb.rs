//! Polynomials modulo one prime. Unless a function says otherwise, it takes and leaves reduced values.

use std::collections::HashMap;

use fhenode_lanes::{Row, WIDTH, dispatch, flat, flat_mut, strips};
use rand::Rng;

use super::LIMB_BITS;
use super::field::{Field, canonical, centre, inverse_vartime, power_vartime, product_vartime};
use super::ntt::Twiddles;

/// The size of a serialised row.
pub const ROW_BYTES: usize = LIMB_BITS * WIDTH / 8;
const MASK: u64 = (1 << LIMB_BITS) - 1;

/// One prime and its transform tables.
pub struct Limb {
    pub prime: u64,
    forward: Twiddles,
    backward: Twiddles,
    /// The powers of the `2·degree`th root of unity.
    pub roots: Vec<f64>,
    /// The power at which the first slot of each transformed row evaluates a polynomial.
    pub row_exponents: Vec<usize>,
    /// What each lane adds to that power.
    pub lane_exponents: [usize; WIDTH],
}

/// Sets each strip of `$target` to an expression in it and in the same strip of each source.
macro_rules! each_strip {
    ($limb:ident, $field:ident, $target:ident $(, $source:ident)* $(; $scalar:ident)? => $value:expr) => {{
        let prime = $limb.prime;
        dispatch!(|simd, prime: u64, $target: &'a mut [Row] $(, $source: &'a [Row])* $(, $scalar: f64)?| -> () {
            let $field = Field::new(simd, prime);
            $(let $scalar = simd.splat_f64s($scalar);)?
            $(let $source = &$source[..$target.len()];)*
            for (_index, row) in $target.iter_mut().enumerate() {
                for strip in strips::<S>() {
                    let $target = row.get::<S>(strip);
                    $(let $source = $source[_index].get::<S>(strip);)*
                    row.set::<S>(strip, $field.reduce($value));
                }
            }
        })
    }};
}

impl Limb {
    pub fn new(degree: usize, prime: u64) -> Self {
        let order = 2 * degree;
        let candidate = |base| power_vartime(base, (prime - 1) / order as u64, prime);
        let root = (2..)
            .map(candidate)
            .find(|&root| power_vartime(root, degree as u64, prime) == prime - 1);
        let root = root.expect("the prime is 1 modulo twice the degree");
        let powers: Vec<u64> =
            std::iter::successors(Some(1), |&x| Some(product_vartime(x, root, prime)))
                .take(order)
                .collect();
        let mut limb = Self {
            prime,
            forward: Twiddles::new(degree, prime, |i| powers[i]),
            backward: Twiddles::new(degree, prime, |i| powers[(order - i) % order]),
            roots: powers.iter().map(|&x| centre(x, prime)).collect(),
            row_exponents: Vec::new(),
            lane_exponents: [0; WIDTH],
        };
        // The transform of X shows where each slot evaluates.
        let mut slots = vec![Row::ZERO; degree / WIDTH];
        slots[0].0[1] = 1.0;
        limb.forward(None, &mut slots);
        let logarithms: HashMap<u64, usize> = powers.into_iter().zip(0..).collect();
        let exponent = |value: f64| logarithms[&canonical(value, prime)];
        limb.row_exponents = slots.iter().map(|row| exponent(row.0[0])).collect();
        limb.lane_exponents =
            slots[0].0.map(|x| (order + exponent(x) - exponent(slots[0].0[0])) % order);
        limb
    }

    /// The reduced form of a public integer.
    pub fn scalar(&self, value: u64) -> f64 {
        centre(value % self.prime, self.prime)
    }

    /// The reduced form of a public integer's inverse.
    pub fn reciprocal(&self, value: u64) -> f64 {
        self.scalar(inverse_vartime(value, self.prime))
    }

    /// Transforms `source` into `rows`, or else `rows` in place.
    pub fn forward(&self, source: Option<&[Row]>, rows: &mut [Row]) {
        let limb = self;
        dispatch!(|simd, limb: &'a Limb, source: Option<&'a [Row]>, rows: &'a mut [Row]| -> () {
            limb.forward.forward(Field::new(simd, limb.prime), source, rows);
        });
    }

    /// Adds the inverse transform of `rows`, times the degree, to `sum`. It spoils `rows`.
    pub fn add_backward(&self, sum: &mut [Row], rows: &mut [Row]) {
        let limb = self;
        dispatch!(|simd, limb: &'a Limb, sum: &'a mut [Row], rows: &'a mut [Row]| -> () {
            limb.backward.backward(Field::new(simd, limb.prime), rows, sum);
        });
    }

    /// `x *= k`.
    pub fn scale(&self, x: &mut [Row], k: f64) {
        each_strip!(self, f, x; k => f.mul(x, k));
    }

    /// `x += k·y`.
    pub fn add_scaled(&self, x: &mut [Row], k: f64, y: &[Row]) {
        each_strip!(self, f, x, y; k => f.simd.add_f64s(x, f.mul(y, k)));
    }

    /// `x = k·x + y`.
    pub fn scale_then_add(&self, x: &mut [Row], k: f64, y: &[Row]) {
        each_strip!(self, f, x, y; k => f.simd.add_f64s(f.mul(x, k), y));
    }

    /// `x = k·(y - z)`.
    pub fn scaled_difference(&self, x: &mut [Row], k: f64, y: &[Row], z: &[Row]) {
        each_strip!(self, f, x, y, z; k => { let _ = x; f.mul(f.simd.sub_f64s(y, z), k) });
    }

    /// `x = k·(x - y)`.
    pub fn subtract_then_scale(&self, x: &mut [Row], y: &[Row], k: f64) {
        each_strip!(self, f, x, y; k => f.mul(f.simd.sub_f64s(x, y), k));
    }

    /// `x += y·z`, slot by slot.
    pub fn add_product(&self, x: &mut [Row], y: &[Row], z: &[Row]) {
        each_strip!(self, f, x, y, z => f.simd.add_f64s(x, f.mul(y, z)));
    }

    /// Uniform values, by rejection.
    pub fn fill_uniform(&self, rows: &mut [Row], rng: &mut impl Rng) {
        for value in flat_mut(rows) {
            *value = loop {
                let draw = rng.next_u64() & MASK;
                if draw < self.prime {
                    break centre(draw, self.prime);
                }
            };
        }
    }

    /// Appends the values as 50-bit little-endian integers.
    pub fn write(&self, rows: &[Row], bytes: &mut Vec<u8>) {
        for four in flat(rows).as_chunks::<4>().0 {
            let [a, b, c, d] = four.map(|value| u128::from(canonical(value, self.prime)));
            bytes.extend_from_slice(&(a | b << 50 | c << 100).to_le_bytes());
            bytes.extend_from_slice(&(c >> 28 | d << 22).to_le_bytes()[..9]);
        }
    }

    /// The inverse of [`Self::write`].
    pub fn read(&self, rows: &mut [Row], bytes: &[u8]) {
        let fours = flat_mut(rows).as_chunks_mut::<4>().0;
        for (four, bytes) in fours.iter_mut().zip(bytes.as_chunks::<25>().0) {
            for (value, (at, shift)) in four.iter_mut().zip([(0, 0), (6, 2), (12, 4), (17, 14)]) {
                let word = u64::from_le_bytes(std::array::from_fn(|i| bytes[at + i]));
                *value = centre(word >> shift & MASK, self.prime);
            }
        }
    }
}
