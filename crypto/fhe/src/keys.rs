//! Key generation, and the public evaluation key in its seeded form.

use fhenode_circuit::{U256, plain};
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::client_key::atomic_pattern::{
    AtomicPatternClientKey, KS32AtomicPatternClientKey,
};
use tfhe::shortint::list_compression::{CompressedCompressionKey, CompressedDecompressionKey};
use tfhe::shortint::oprf::{CompressedOprfServerKey, OprfPrivateKey};
use tfhe::shortint::{ClientKey, CompactPrivateKey, CompressedServerKey};

use crate::params::{COMPRESSION, COMPUTE, INPUT};
use crate::{Ciphertext, Digit, Error, InputKey, encoding};

/// The FHE secret key. It has no serialised form: only the dealer, tests and benchmarks hold one.
pub struct SecretKey(ClientKey);

/// What a coprocessor needs.
pub struct EvaluationKey {
    pub(crate) server: CompressedServerKey,
    /// From the input key to the bootstrap's short key.
    pub(crate) cast: SeededLweKeyswitchKeyOwned<u32>,
    pub(crate) compression: CompressedCompressionKey,
    pub(crate) decompression: CompressedDecompressionKey,
    pub(crate) prf: CompressedOprfServerKey,
}

/// Draws fresh keys from the operating system's randomness.
pub fn generate() -> Result<(SecretKey, InputKey, EvaluationKey), Error> {
    let secret = SecretKey(ClientKey::new(COMPUTE));
    let client = &secret.0;
    let input_secret = CompactPrivateKey::new(INPUT.pke_params);
    let cast = allocate_and_generate_new_seeded_lwe_keyswitch_key(
        &input_secret.key(),
        &secret.parts().small_lwe_secret_key(),
        INPUT.ksk_params.ks_base_log,
        INPUT.ksk_params.ks_level,
        COMPUTE.lwe_noise_distribution,
        COMPUTE.post_keyswitch_ciphertext_modulus,
        new_seeder().as_mut(),
    );
    let storage_secret = client.new_compression_private_key(COMPRESSION);
    let (compression, decompression) =
        client.new_compressed_compression_decompression_keys(&storage_secret);
    let prf = CompressedOprfServerKey::new(&OprfPrivateKey::new(client), client)?;
    let server = CompressedServerKey::new(client);
    let evaluation = EvaluationKey { server, cast, compression, decompression, prf };
    Ok((secret, InputKey::generate(&input_secret)?, evaluation))
}

impl SecretKey {
    fn parts(&self) -> &KS32AtomicPatternClientKey {
        match &self.0.atomic_pattern {
            AtomicPatternClientKey::KeySwitch32(key) => key,
            AtomicPatternClientKey::Standard(_) => unreachable!("made from 32-bit parameters"),
        }
    }

    /// The bits of the short key, which Tulva's Preproc key encrypts.
    pub fn short_key(&self) -> Vec<bool> {
        self.parts().small_lwe_secret_key().as_ref().iter().map(|&bit| bit == 1).collect()
    }

    /// The same key for tfhe-rs, to compare against.
    pub fn stock(&self) -> &ClientKey {
        &self.0
    }

    /// Encrypts `value` directly, with no proof.
    pub fn encrypt(&self, value: U256, bits: u16) -> Ciphertext {
        let encrypt = |digit: u8| Digit::from_block(&self.0.encrypt(digit.into()));
        plain::to_digits(value, bits).map(encrypt).collect()
    }

    /// Decrypts `ciphertext`. Panics if a digit holds a carry.
    pub fn decrypt(&self, ciphertext: &[Digit]) -> U256 {
        let decrypt = |digit: &Digit| self.0.decrypt_message_and_carry(&digit.to_block()) as u8;
        plain::from_digits(ciphertext.iter().map(decrypt))
    }
}

impl EvaluationKey {
    /// The key file's contents.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoding::write(&mut bytes, &self.server);
        encoding::write(&mut bytes, &self.cast);
        encoding::write(&mut bytes, &self.compression);
        encoding::write(&mut bytes, &self.decompression);
        encoding::write(&mut bytes, &self.prf);
        bytes
    }

    /// Reads a key file whose hash has been checked.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let (bytes, what) = (&mut bytes, "evaluation key");
        Ok(Self {
            server: encoding::read(bytes, what)?,
            cast: encoding::read(bytes, what)?,
            compression: encoding::read(bytes, what)?,
            decompression: encoding::read(bytes, what)?,
            prf: encoding::read(bytes, what)?,
        })
    }

    /// The same bootstrapping keys for tfhe-rs, to compare against.
    pub fn stock(&self) -> tfhe::shortint::ServerKey {
        self.server.decompress()
    }
}
