//! Blind rotation of a batch, in one walk of the key.

use fhenode_circuit::TABLE_SIZE;
use fhenode_lanes::{Buffer, ROUNDER, Row, dispatch, flat, flat_mut};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::SeededLweBootstrapKeyOwned;

use crate::fft::{PLAN, Spectrum};
use crate::params::DEGREE;
use crate::step::{Element, Fetch, GADGET_STEP, Polynomial, ROWS, step, transform_element, wrap};
use crate::{Digit, Lwe};

/// Coefficients that hold one table entry.
pub const BOX: usize = DEGREE / TABLE_SIZE;

/// A bootstrapping key, transformed.
pub struct BootstrapKey(Buffer<Element>);

/// A GLWE ciphertext under rotation: the mask, then the body.
#[derive(Clone)]
pub struct Accumulator([Polynomial; 2]);

/// Coefficient `index` of a negacyclic polynomial, for any index.
fn coefficient(index: usize, inside: impl Fn(usize) -> f64) -> f64 {
    if index & DEGREE == 0 { inside(index % DEGREE) } else { -inside(index % DEGREE) }
}

impl Accumulator {
    /// The table, turned so that the input's phase selects its constant coefficient.
    ///
    /// The `salt` moves 128 coefficients by one gadget step, 2^-8 of the output noise. That changes
    /// the first product's digits and so the whole mask, which makes the noise of rotations with
    /// different salts independent, even on the same ciphertext.
    pub fn new(table: &[i8; TABLE_SIZE], input: &Lwe, salt: u128) -> Self {
        let mut body = [Row::ZERO; ROWS + 1];
        let entry = |index: usize| f64::from(table[index / BOX]) / (2 * TABLE_SIZE) as f64;
        for (index, value) in flat_mut(&mut body[..ROWS]).iter_mut().enumerate() {
            *value = coefficient(index + input.body + BOX / 2, entry);
        }
        for (bit, value) in flat_mut(&mut body)[..128].iter_mut().enumerate() {
            *value += ((salt >> bit) & 1) as f64 * GADGET_STEP;
        }
        wrap(&mut body);
        Self([[Row::ZERO; ROWS + 1], body])
    }

    /// The ciphertext of the entry that lies `offset` past the input.
    pub fn extract(&self, offset: usize) -> Digit {
        let (mask, at) = (flat(&self.0[0]), offset * BOX);
        let words = (0..DEGREE).map(|i| coefficient(2 * DEGREE + at - i, |index| mask[index]));
        // The low bits of a double near `ROUNDER` are the nearest integer's.
        let word = |x: f64| (x * (1u64 << 32) as f64 + ROUNDER).to_bits() as u32;
        Digit(words.chain([flat(&self.0[1])[at]]).map(word).collect())
    }
}

impl BootstrapKey {
    pub fn new(seeded: &SeededLweBootstrapKeyOwned<u64>) -> Self {
        let standard = seeded.as_view().par_decompress_into_lwe_bootstrap_key();
        let transform = |words: &[u64]| {
            dispatch!(|simd, words: &'a [u64]| -> Element { transform_element(simd, words) })
        };
        let mut key = Buffer::zeroed(standard.input_lwe_dimension().0);
        key.par_iter_mut()
            .zip(standard.as_ref().par_chunks(4 * DEGREE))
            .for_each(|(element, words)| *element = transform(words));
        Self(key)
    }

    /// Rotates each accumulator by its input's mask.
    pub fn rotate(&self, inputs: &[&Lwe], accumulators: &mut [Accumulator]) {
        let key = &self.0[..];
        dispatch!(|simd,
                   key: &'a [Element],
                   inputs: &'a [&'a Lwe],
                   accumulators: &'a mut [Accumulator]|
         -> () {
            let (plan, mut scratch) = (&*PLAN, [Spectrum::default(); 2]);
            for (index, element) in key.iter().enumerate() {
                for (turn, Accumulator(sum)) in accumulators.iter_mut().enumerate() {
                    let mut fetch = Fetch::after(element, turn, inputs.len());
                    let power = inputs[turn].mask[index];
                    step(simd, plan, element, power, sum, &mut scratch, &mut fetch);
                }
            }
        });
    }
}
