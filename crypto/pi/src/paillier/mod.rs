//! Paillier encryption (section 2.1), with several values to a plaintext.
//!
//! Randomness is a power of one N-th residue in the public key, as Damgård, Jurik and Nielsen
//! propose. Our exponents are longer than N, so it is uniform in that group even for the key's
//! holder, and no short-exponent assumption is added.

mod powers;
mod secret;

use std::sync::OnceLock;

use crypto_bigint::modular::{BoxedMontyForm as Residue, BoxedMontyParams as Modulus};
use crypto_bigint::{BoxedUint, ConcatenatingMul, NonZero, Odd, RandomBits, Resize};
use powers::{Comb, Windows};
use rayon::prelude::*;
pub use secret::SecretKey;

use crate::fixed::{MASK_MARGIN, Word, block};
use crate::{Error, Matrix, Result};

/// The sizes of N that a problem may have.
pub const KEY_BITS: [u32; 3] = [2048, 3072, 4096];

/// Values side by side, in an integer below N.
#[derive(Clone, Debug, PartialEq)]
pub struct Plaintext(BoxedUint);

/// An encryption.
#[derive(Clone)]
pub struct Ciphertext(Residue);

/// The key that agents and the cloud encrypt with.
pub struct PublicKey {
    n: NonZero<BoxedUint>,
    /// An N-th residue modulo N².
    base: Residue,
    comb: OnceLock<Comb>,
}

fn invalid(what: &str) -> Error {
    Error::Invalid(format!("the bytes are not a valid Paillier {what}"))
}

fn square_modulus(root: &BoxedUint) -> Option<Modulus> {
    Some(Modulus::new(Odd::new(root.concatenating_mul(root)).into_option()?))
}

impl Plaintext {
    /// The first `count` values of `slot` bits.
    pub fn unpack(&self, slot: usize, count: usize) -> Vec<Word> {
        let value = |index: usize| {
            let rest = self.0.unbounded_shr_vartime((index * slot) as u32);
            block(Word::from_limbs_slice(&rest.as_words()[..Word::LIMBS]), 0, slot)
        };
        (0..count).map(value).collect()
    }
}

impl Ciphertext {
    /// Its bytes, twice as many as N has.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.retrieve().to_le_bytes().into()
    }

    /// An encryption of the sum.
    pub fn plus(&self, other: &Self) -> Self {
        Self(&self.0 * &other.0)
    }
}

impl PublicKey {
    /// N, and then the base of its randomness.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.n.to_le_bytes(), self.base.retrieve().to_le_bytes()].concat()
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parse = || {
            let (n, base) = bytes.split_at(bytes.len() / 3);
            let n = BoxedUint::from_le_slice_vartime(n);
            let whole =
                n.bit_width().is_multiple_of(128) && n.bit_width() as usize * 3 == bytes.len() * 8;
            let modulus = square_modulus(Some(&n).filter(|_| whole && n.bit_width() > 256)?)?;
            let base = Residue::new(BoxedUint::from_le_slice_vartime(base), &modulus);
            Some(Self { n: n.into_nz().into_option()?, base, comb: OnceLock::new() })
        };
        (bytes.len() <= 3 * 512).then(parse).flatten().ok_or_else(|| invalid("key"))
    }

    /// The size of N.
    pub fn bits(&self) -> u32 {
        self.n.bits_precision()
    }

    /// The size of a ciphertext.
    pub fn ciphertext_bytes(&self) -> usize {
        self.bits() as usize / 4
    }

    /// How many values of `slot` bits a plaintext holds.
    pub fn slots(&self, slot: usize) -> usize {
        (self.bits() as usize - 1) / slot
    }

    /// Packs at most [`Self::slots`] values, each narrower than `slot`.
    pub fn pack(&self, values: &[Word], slot: usize) -> Plaintext {
        let push = |high: BoxedUint, value: &Word| {
            high.unbounded_shl_vartime(slot as u32)
                .wrapping_add(BoxedUint::from_words(value.into_limbs()))
        };
        Plaintext(values.iter().rfold(BoxedUint::zero_with_precision(self.bits()), push))
    }

    /// Parses ciphertexts that follow one another.
    pub fn ciphertexts(&self, bytes: &[u8]) -> Result<Vec<Ciphertext>> {
        let modulus = self.base.params();
        let parse = |bytes: &[u8]| {
            let value = BoxedUint::from_le_slice_vartime(bytes);
            // A multiple of only one prime would show that its maker can factor N.
            let valid = bytes.len() == self.ciphertext_bytes()
                && value < *modulus.modulus().as_ref()
                && bool::from(value.rem_vartime(&self.n).is_nonzero());
            valid.then(|| Ciphertext(Residue::new(value, modulus)))
        };
        let all: Option<_> = bytes.chunks(self.ciphertext_bytes()).map(parse).collect();
        all.ok_or_else(|| invalid("ciphertext"))
    }

    /// Adds `plaintext`. The result is not re-randomised.
    pub fn add(&self, ciphertext: &Ciphertext, plaintext: &Plaintext) -> Ciphertext {
        let shifted = plaintext.0.concatenating_mul(self.n.as_ref()).wrapping_add(BoxedUint::one());
        Ciphertext(Residue::new(shifted, self.base.params()) * &ciphertext.0)
    }

    /// Subtracts `plaintext`. The result is not re-randomised.
    pub fn subtract(&self, ciphertext: &Ciphertext, plaintext: &Plaintext) -> Ciphertext {
        self.add(ciphertext, &Plaintext(plaintext.0.neg_mod(&self.n)))
    }

    fn exponent(&self) -> BoxedUint {
        BoxedUint::random_bits(&mut rand::rng(), self.bits() + MASK_MARGIN as u32)
    }

    /// Encrypts each plaintext.
    pub fn encrypt(&self, plaintexts: &[Plaintext]) -> Vec<Ciphertext> {
        let comb =
            once(&self.comb, || Comb::new(self.base.clone(), self.bits() + MASK_MARGIN as u32));
        let encrypt = |plaintext| self.add(&Ciphertext(comb.pow(&self.exponent())), plaintext);
        plaintexts.par_iter().map(encrypt).collect()
    }

    /// Encryption as the paper has it, with a fresh rᴺ. Benchmarks measure against this.
    pub fn encrypt_textbook(&self, plaintext: &Plaintext) -> Ciphertext {
        let random = self.exponent().rem(&self.n).resize(2 * self.bits());
        self.add(&Ciphertext(Residue::new(random, self.base.params()).pow(&self.n)), plaintext)
    }

    /// `matrix` times an encrypted vector, with `per` results of `slot` bits in each ciphertext.
    pub fn multiply(
        &self,
        matrix: &Matrix<i64>,
        vector: &[Ciphertext],
        slot: usize,
        per: usize,
    ) -> Result<Vec<Ciphertext>> {
        let (bases, one): (Vec<_>, _) =
            (vector.iter().map(|entry| &entry.0).collect(), Residue::one(self.base.params()));
        let windows = Windows::new(&bases, &one).ok_or_else(|| invalid("ciphertext"))?;
        let rows: Vec<&[i64]> = matrix.rows().collect();
        let combine = |rows| windows.combine_vartime(rows, slot).unwrap_or_else(|| one.clone());
        Ok(rows.par_chunks(per).map(combine).map(Ciphertext).collect())
    }
}

/// Unlike `get_or_init`, it holds no lock while `make` runs, which may itself run rayon's jobs.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}
