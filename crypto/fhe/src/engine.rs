//! Everything that a coprocessor does to ciphertexts, in batches across all threads.

use std::sync::OnceLock;

use fhenode_circuit::{Backend, Circuit, Rotation, TABLE_SIZE, digit_count, digit_mask};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::{SeededLweBootstrapKeyOwned, UnsignedInteger};
use tfhe::shortint::atomic_pattern::compressed::CompressedAtomicPatternServerKey;
use tfhe::shortint::oprf::{CompressedOprfServerKey, OprfServerKey};
use tfhe::shortint::server_key::ShortintCompressedBootstrappingKey;
use tfhe::shortint::{CompressedServerKey, ServerKey};

use crate::bootstrap::{Accumulator, BootstrapKey};
use crate::input::carrier_digits;
use crate::keyswitch::SwitchKey;
use crate::params::ROTATION_BITS;
use crate::{Ciphertext, Digit, Error, EvaluationKey, InputKey, Lwe, compression};

/// Rotations that one thread runs together: their accumulators fit its second-level cache.
const BATCH: usize = 16;

/// The evaluation key, expanded for the kernels.
pub struct Engine {
    switch: SwitchKey,
    bootstrap: BootstrapKey,
    cast: SwitchKey,
    packing: SwitchKey,
    expansion: BootstrapKey,
    /// tfhe-rs's own PRF needs its own form of the keys, so they are expanded on first use.
    seeded_prf: (CompressedOprfServerKey, CompressedServerKey),
    prf: OnceLock<(OprfServerKey, ServerKey)>,
}

/// One blind rotation: its input, its table, and the salt that sets it apart.
type Lookup = (Lwe, [i8; TABLE_SIZE], u128);

/// Runs the lookups in even batches on all threads. `extract` gets each one's index and result.
fn rotate<T: Send>(
    key: &BootstrapKey,
    lookups: &[Lookup],
    extract: impl Fn(usize, &Accumulator) -> T + Sync,
) -> Vec<T> {
    let size = fhenode_lanes::batch_size(lookups.len(), BATCH, rayon::current_num_threads());
    let run = |(number, batch): (usize, &[Lookup])| {
        let start = |(input, table, salt): &Lookup| Accumulator::new(table, input, *salt);
        let mut accumulators: Vec<_> = batch.iter().map(start).collect();
        key.rotate(&batch.iter().map(|lookup| &lookup.0).collect::<Vec<_>>(), &mut accumulators);
        (number * size..)
            .zip(&accumulators)
            .map(|(index, result)| extract(index, result))
            .collect::<Vec<_>>()
    };
    lookups.par_chunks(size).enumerate().flat_map_iter(run).collect()
}

/// Cuts a flat list back into runs of the given lengths.
fn regroup<T>(flat: Vec<T>, lengths: impl Iterator<Item = usize>) -> Vec<Vec<T>> {
    let mut flat = flat.into_iter();
    lengths.map(|length| flat.by_ref().take(length).collect()).collect()
}

fn classic<T: UnsignedInteger>(
    key: &ShortintCompressedBootstrappingKey<T>,
) -> Result<&SeededLweBootstrapKeyOwned<u64>, Error> {
    match key {
        ShortintCompressedBootstrappingKey::Classic { bsk, .. } => Ok(bsk),
        _ => Err(Error::malformed("evaluation key", "it is a multi-bit key")),
    }
}

impl Engine {
    /// Expands the key.
    pub fn new(key: EvaluationKey) -> Result<Self, Error> {
        let CompressedAtomicPatternServerKey::KeySwitch32(server) =
            &key.server.compressed_ap_server_key
        else {
            return Err(Error::malformed("evaluation key", "it switches keys in 64 bits"));
        };
        Ok(Self {
            switch: SwitchKey::from_seeded(server.key_switching_key()),
            bootstrap: BootstrapKey::new(classic(server.bootstrapping_key())?),
            cast: SwitchKey::from_seeded(&key.cast),
            packing: compression::packing_key(&key.compression.packing_key_switching_key),
            expansion: BootstrapKey::new(classic(&key.decompression.into_raw_parts().0)?),
            seeded_prf: (key.prf, key.server),
            prf: OnceLock::new(),
        })
    }

    /// Evaluates `circuit`. Circuits whose results may meet must have different `salt`s.
    pub fn evaluate(&self, circuit: &Circuit, sources: Vec<Digit>, salt: u64) -> Vec<Ciphertext> {
        fhenode_circuit::evaluate(&Salted { engine: self, salt }, circuit, sources)
    }

    /// Turns a verified input list into ciphertexts, cutting each input to its width.
    ///
    /// `seed` re-randomises the list, and must be unique to the transaction.
    pub fn admit(
        &self,
        key: &InputKey,
        list: &[u8],
        widths: &[u16],
        seed: &[u8],
    ) -> Result<Vec<Ciphertext>, Error> {
        let messages = key.expand(list, widths, seed)?;
        let (mut cuts, mut start) = (Vec::new(), 0);
        for &bits in widths {
            for index in 0..digit_count(bits) {
                let (at, mask) = (start + index, digit_mask(bits, index) as i8);
                let table = std::array::from_fn(|x| (x >> (2 * (at % 2))) as i8 & mask);
                cuts.push((&messages[at / 2], table));
            }
            start += carrier_digits(bits);
        }
        let (inputs, tables): (Vec<_>, Vec<_>) = cuts.into_iter().unzip();
        let inputs = self.cast.shorten(&inputs, ROTATION_BITS).into_iter();
        let lookups: Vec<_> = inputs.zip(tables).map(|(input, table)| (input, table, 0)).collect();
        let digits = rotate(&self.bootstrap, &lookups, |_, result| result.extract(0));
        Ok(regroup(digits, widths.iter().map(|&bits| digit_count(bits))))
    }

    /// A value that nobody knows, from tfhe-rs's oblivious PRF.
    pub fn random(&self, seed: &[u8], bits: u16) -> Ciphertext {
        let (prf, server) = self.prf.get_or_init(|| {
            (self.seeded_prf.0.expand().to_fourier(), self.seeded_prf.1.decompress())
        });
        let blocks = prf.generate_oblivious_pseudo_random_bits_chunks(seed, &[bits.into()], server);
        blocks.iter().flatten().map(Digit::from_block).collect()
    }

    /// The storage form of each ciphertext.
    pub fn compress(&self, ciphertexts: &[&[Digit]]) -> Vec<Vec<u8>> {
        let scaled: Vec<Digit> =
            ciphertexts.iter().copied().flatten().map(compression::scaled).collect();
        let switched = self.packing.switch(&scaled.iter().collect::<Vec<_>>());
        let grouped = regroup(switched, ciphertexts.iter().map(|digits| digits.len()));
        grouped.par_iter().map(|digits| compression::pack(digits)).collect()
    }

    /// Expands stored ciphertexts, at one bootstrap a digit.
    pub fn decompress(&self, stored: &[&[u8]]) -> Result<Vec<Ciphertext>, Error> {
        let unpacked = stored.iter().map(|bytes| compression::unpack(bytes));
        let unpacked = unpacked.collect::<Result<Vec<_>, _>>()?;
        let lengths: Vec<usize> = unpacked.iter().map(Vec::len).collect();
        let lookups: Vec<_> = unpacked
            .into_iter()
            .flatten()
            .map(|input| (input, compression::EXPANSION_TABLE, 0))
            .collect();
        let digits = rotate(&self.expansion, &lookups, |_, result| result.extract(0));
        Ok(regroup(digits, lengths.into_iter()))
    }

    /// A fresh ciphertext of a known four-bit message, in the form of [`Self::nibbles`].
    pub fn known_nibble(&self, key: &InputKey, message: u8, log_modulus: usize) -> Lwe {
        self.cast.shorten(&[&key.encrypt_own(message)], log_modulus).remove(0)
    }

    /// The first step of a reveal: each four bits of `ciphertext` under the short key.
    pub fn nibbles(&self, ciphertext: &[Digit], log_modulus: usize) -> Vec<Lwe> {
        let join = |pair: &[Digit]| Digit::linear(&pair.iter().zip([1, 4]).collect::<Vec<_>>(), 0);
        let joined: Vec<Digit> = ciphertext.chunks(2).map(join).collect();
        self.switch.shorten(&joined.iter().collect::<Vec<_>>(), log_modulus)
    }
}

struct Salted<'a> {
    engine: &'a Engine,
    salt: u64,
}

impl Backend for Salted<'_> {
    type Digit = Digit;

    fn capacity(&self) -> (usize, usize) {
        (rayon::current_num_threads(), BATCH)
    }

    fn linear(&self, terms: &[(&Digit, i32)], constant: i32) -> Digit {
        Digit::linear(terms, constant)
    }

    fn rotate(&self, batch: Vec<(&Rotation, Digit)>) -> Vec<Vec<Digit>> {
        let inputs: Vec<_> = batch.iter().map(|job| &job.1).collect();
        let lookup = |(input, (rotation, _)): (Lwe, &(&Rotation, _))| {
            (input, rotation.table, u128::from(self.salt) << 32 | u128::from(rotation.taps[0].wire))
        };
        let inputs = self.engine.switch.shorten(&inputs, ROTATION_BITS);
        let lookups: Vec<_> = inputs.into_iter().zip(&batch).map(lookup).collect();
        rotate(&self.engine.bootstrap, &lookups, |index, result| {
            batch[index].0.taps.iter().map(|tap| result.extract(tap.offset)).collect()
        })
    }
}
