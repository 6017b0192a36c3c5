//! Storage form: an integer's digits packed into one GLWE ciphertext of 12-bit coefficients.

use fhenode_circuit::TABLE_SIZE;
use tfhe::core_crypto::prelude::compressed_modulus_switched_glwe_ciphertext::CompressedModulusSwitchedGlweCiphertext;
use tfhe::core_crypto::prelude::*;

use crate::bootstrap::BOX;
use crate::digit::{narrow, widen};
use crate::keyswitch::SwitchKey;
use crate::params::{COMPRESSION, COMPUTE, ROTATION_BITS};
use crate::{Digit, Error, Lwe, encoding};

type Compressed = CompressedModulusSwitchedGlweCiphertext<u64>;

/// A stored digit is scaled to fill the table, so four entries stand for each value.
pub const EXPANSION_TABLE: [i8; TABLE_SIZE] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3];

/// The packing key in 32 bits. Rounding it adds 2^35 to a noise of 2^42.
pub fn packing_key(seeded: &SeededLwePackingKeyswitchKey<Vec<u64>>) -> SwitchKey {
    let key = seeded.as_view().decompress_into_lwe_packing_keyswitch_key();
    let words: Vec<u32> = key.as_ref().iter().copied().map(narrow).collect();
    let decomposer =
        SignedDecomposer::new(key.decomposition_base_log(), key.decomposition_level_count());
    let body = key.output_key_glwe_dimension().0 * key.output_polynomial_size().0;
    SwitchKey::new(&words, decomposer, body)
}

pub fn scaled(digit: &Digit) -> Digit {
    Digit::linear(&[(digit, 4)], 0)
}

/// Packs key-switched digits, the one at index `i` into coefficient `i`.
pub fn pack(switched: &[Vec<u32>]) -> Vec<u8> {
    let degree = COMPRESSION.packing_ks_polynomial_size();
    let size = COMPRESSION.packing_ks_glwe_dimension().to_glwe_size();
    let mut sum = GlweCiphertext::new(0u64, size, degree, COMPUTE.ciphertext_modulus);
    for (index, words) in switched.iter().enumerate() {
        for (mut total, words) in
            sum.as_mut_polynomial_list().iter_mut().zip(words.chunks(degree.0))
        {
            let mut term =
                Polynomial::from_container(words.iter().copied().map(widen).collect::<Vec<_>>());
            polynomial_algorithms::polynomial_wrapping_monic_monomial_mul_assign(
                &mut term,
                MonomialDegree(index),
            );
            polynomial_algorithms::polynomial_wrapping_add_assign(&mut total, &term);
        }
    }
    let count = LweCiphertextCount(switched.len());
    let mut bytes = Vec::new();
    encoding::write(
        &mut bytes,
        &Compressed::compress(&sum, COMPRESSION.storage_log_modulus(), count),
    );
    bytes
}

/// Each digit of a packed integer, ready to rotate [`EXPANSION_TABLE`].
pub fn unpack(mut bytes: &[u8]) -> Result<Vec<Lwe>, Error> {
    let compressed: Compressed = encoding::read(&mut bytes, "stored ciphertext")?;
    let glwe = compressed.extract();
    let dimension =
        glwe.glwe_size().to_glwe_dimension().to_equivalent_lwe_dimension(glwe.polynomial_size());
    let mut lwe = LweCiphertext::new(0, dimension.to_lwe_size(), COMPUTE.ciphertext_modulus);
    let rotation = |word: &u64| (word >> (64 - ROTATION_BITS)) as usize;
    let extract = |index| {
        extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut lwe, MonomialDegree(index));
        // The rotation centres a value in one entry; this centres it in four.
        let body = rotation(lwe.get_body().data) + 3 * BOX / 2;
        Lwe { mask: lwe.get_mask().as_ref().iter().map(rotation).collect(), body }
    };
    Ok((0..compressed.bodies_count().0).map(extract).collect())
}
