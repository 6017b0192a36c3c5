//! Ciphertexts as the kernels hold them.

use tfhe::core_crypto::prelude::*;
use tfhe::shortint::parameters::{AtomicPatternKind, Degree, NoiseLevel};

use crate::params::{COMPUTE, DEGREE, UNIT};

/// An LWE ciphertext of one digit: the mask, then the body.
///
/// It keeps the top 32 of tfhe-rs's 64 bits. That rounding adds noise near 2^35 to a bootstrap's
/// 2^49, and halves the memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digit(pub(crate) Vec<u32>);

/// An encrypted integer: fresh 2-bit digits, from the low one up.
pub type Ciphertext = Vec<Digit>;

/// Rounds a 64-bit torus element to 32 bits.
pub(crate) fn narrow(word: u64) -> u32 {
    (word.wrapping_add(1 << 31) >> 32) as u32
}

pub(crate) fn widen(word: u32) -> u64 {
    u64::from(word) << 32
}

impl Digit {
    pub(crate) fn from_wide(words: &[u64]) -> Self {
        Self(words.iter().copied().map(narrow).collect())
    }

    /// `constant + Σ coefficient · digit`.
    pub(crate) fn linear(terms: &[(&Self, i32)], constant: i32) -> Self {
        let mut words = vec![0; DEGREE + 1];
        words[DEGREE] = UNIT.wrapping_mul(constant as u32);
        for (digit, coefficient) in terms {
            for (sum, word) in words.iter_mut().zip(&digit.0) {
                *sum = sum.wrapping_add(word.wrapping_mul(*coefficient as u32));
            }
        }
        Self(words)
    }

    /// Takes a tfhe-rs block, which must be fresh and hold no carry.
    pub fn from_block(block: &tfhe::shortint::Ciphertext) -> Self {
        assert!(block.carry_is_empty() && block.noise_level() <= NoiseLevel::NOMINAL);
        Self::from_wide(block.ct.as_ref())
    }

    /// This digit as a tfhe-rs block.
    pub fn to_block(&self) -> tfhe::shortint::Ciphertext {
        let words = self.0.iter().copied().map(widen).collect();
        tfhe::shortint::Ciphertext::new(
            LweCiphertext::from_container(words, COMPUTE.ciphertext_modulus),
            Degree::new(3),
            NoiseLevel::NOMINAL,
            COMPUTE.message_modulus,
            COMPUTE.carry_modulus,
            AtomicPatternKind::KeySwitch32,
        )
    }
}
