//! Between halves and Paillier ciphertexts, which only the cloud keeps.
//!
//! The target encrypts and decrypts masked values only. On its side, lists of ciphertexts are empty.

use rayon::prelude::*;

use crate::fixed::{self, Word, slot_bits};
use crate::paillier::{Ciphertext, Plaintext};
use crate::party::Masked;
use crate::{Party, Result};

/// The bytes of `ciphertexts`, one after another.
pub fn bytes_of(ciphertexts: &[Ciphertext]) -> Vec<u8> {
    ciphertexts.iter().flat_map(Ciphertext::to_bytes).collect()
}

impl Party<'_> {
    /// How many values of `bits` a full ciphertext holds.
    pub(crate) fn per_ciphertext(&self, bits: usize) -> usize {
        self.key.slots(slot_bits(bits))
    }

    pub(crate) fn pack(&self, values: &[Word], bits: usize, per: usize) -> Vec<Plaintext> {
        values.chunks(per).map(|values| self.key.pack(values, slot_bits(bits))).collect()
    }

    pub(crate) fn get_ciphertexts(&mut self, count: usize) -> Result<Vec<Ciphertext>> {
        self.key.ciphertexts(&self.link.get(count * self.key.ciphertext_bytes())?)
    }

    /// The cloud adds `masks` by encrypting them, which re-randomises too, and sends the sums.
    pub(crate) fn put_masked(
        &mut self,
        ciphertexts: &[Ciphertext],
        masks: &[Plaintext],
    ) -> Result<()> {
        let mut sums = self.key.encrypt(masks);
        sums.iter_mut().zip(ciphertexts).for_each(|(sum, value)| *sum = sum.plus(value));
        self.link.put(&bytes_of(&sums))?;
        Ok(self.link.flush()?)
    }

    /// Encrypts signed values of `bits`, `per` to a ciphertext.
    pub(crate) fn encrypt(
        &mut self,
        halves: &[Word],
        bits: usize,
        per: usize,
    ) -> Result<Vec<Ciphertext>> {
        let masked = self.mask(halves, bits)?;
        let packed = self.pack(&masked.halves, bits, per);
        if let Some(secret) = self.secret {
            self.link.put(&bytes_of(&secret.encrypt(&packed)))?;
            return Ok(Vec::new());
        }
        let sums = self.get_ciphertexts(packed.len())?;
        Ok(sums.iter().zip(&packed).map(|(sum, masks)| self.key.subtract(sum, masks)).collect())
    }

    /// Halves of the `count` signed values of `bits` in full ciphertexts.
    pub(crate) fn decrypt(
        &mut self,
        ciphertexts: &[Ciphertext],
        count: usize,
        bits: usize,
    ) -> Result<Masked> {
        let per = self.per_ciphertext(bits);
        let mut halves: Vec<Word>;
        if let Some(secret) = self.secret {
            let sums = self.get_ciphertexts(count.div_ceil(per))?;
            halves = sums
                .par_iter()
                .flat_map(|sum| secret.decrypt(sum).unpack(slot_bits(bits), per))
                .collect();
            halves.truncate(count);
        } else {
            halves = (0..count).map(|_| fixed::mask(bits)).collect();
            self.put_masked(ciphertexts, &self.pack(&halves, bits, per))?;
        }
        #[cfg(test)]
        crate::tests::record_masked(&halves, bits);
        Ok(Masked { halves, bits })
    }
}
