//! Everything that a coprocessor does to ciphertexts, in batches across all threads.

use std::sync::OnceLock;

use fhenode_circuit::{Backend, Circuit, Rotation, TABLE_SIZE, digit_count};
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
use crate::{Ciphertext, Digit, Error, EvaluationKey, InputKey, Switched, compression};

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

/// Splits `items` evenly over the threads, into batches of at most [`BATCH`].
fn batched<T: Sync, U: Send>(items: &[T], run: impl Fn(&[T]) -> Vec<U> + Send + Sync) -> Vec<U> {
    let batches = items.len().div_ceil(BATCH).next_multiple_of(rayon::current_num_threads());
    items.par_chunks(items.len().div_ceil(batches.max(1)).max(1)).flat_map_iter(run).collect()
}

/// A table, and the salt that sets its rotation apart.
type Lookup = ([i8; TABLE_SIZE], u128);

fn rotate(
    key: &BootstrapKey,
    inputs: &[Switched],
    lookups: impl Iterator<Item = Lookup>,
) -> Vec<Accumulator> {
    let start = |(input, (table, salt))| Accumulator::new(&table, input, salt);
    let mut accumulators: Vec<_> = inputs.iter().zip(lookups).map(start).collect();
    key.rotate(inputs, &mut accumulators);
    accumulators
}

fn shorten(key: &SwitchKey, inputs: &[&Digit], log_modulus: usize) -> Vec<Switched> {
    key.switch(inputs).into_iter().map(|words| Switched::centred(words, log_modulus)).collect()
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
                let (at, mask) =
                    (start + index, if usize::from(bits) == 2 * index + 1 { 1 } else { 3 });
                let table = std::array::from_fn(|x| (x >> (2 * (at % 2))) as i8 & mask);
                cuts.push((&messages[at / 2], table));
            }
            start += carrier_digits(bits);
        }
        let digits = batched(&cuts, |cuts| {
            let inputs: Vec<_> = cuts.iter().map(|cut| cut.0).collect();
            let inputs = shorten(&self.cast, &inputs, ROTATION_BITS);
            let rotated = rotate(&self.bootstrap, &inputs, cuts.iter().map(|cut| (cut.1, 0)));
            rotated.iter().map(|accumulator| accumulator.extract(0)).collect()
        });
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
        let digits: Vec<&Digit> = ciphertexts.iter().copied().flatten().collect();
        let switched = batched(&digits, |digits| {
            let scaled: Vec<Digit> = digits.iter().copied().map(compression::scaled).collect();
            self.packing.switch(&scaled.iter().collect::<Vec<_>>())
        });
        let grouped = regroup(switched, ciphertexts.iter().map(|digits| digits.len()));
        grouped.par_iter().map(|digits| compression::pack(digits)).collect()
    }

    /// Expands stored ciphertexts, at one bootstrap a digit.
    pub fn decompress(&self, stored: &[&[u8]]) -> Result<Vec<Ciphertext>, Error> {
        let unpacked = stored.iter().map(|bytes| compression::unpack(bytes));
        let unpacked = unpacked.collect::<Result<Vec<_>, _>>()?;
        let lengths: Vec<usize> = unpacked.iter().map(Vec::len).collect();
        let inputs: Vec<Switched> = unpacked.into_iter().flatten().collect();
        let digits = batched(&inputs, |inputs| {
            let lookups = std::iter::repeat((compression::EXPANSION_TABLE, 0));
            let rotated = rotate(&self.expansion, inputs, lookups);
            rotated.iter().map(|accumulator| accumulator.extract(0)).collect()
        });
        Ok(regroup(digits, lengths.into_iter()))
    }

    /// The first step of a reveal: each four bits of `ciphertext` under the short key.
    pub fn nibbles(&self, ciphertext: &[Digit], log_modulus: usize) -> Vec<Switched> {
        let join = |pair: &[Digit]| Digit::linear(&pair.iter().zip([1, 4]).collect::<Vec<_>>(), 0);
        let joined: Vec<Digit> = ciphertext.chunks(2).map(join).collect();
        batched(&joined, |joined| {
            shorten(&self.switch, &joined.iter().collect::<Vec<_>>(), log_modulus)
        })
    }
}

struct Salted<'a> {
    engine: &'a Engine,
    salt: u64,
}

impl Backend for Salted<'_> {
    type Digit = Digit;

    fn batch_size(&self) -> usize {
        BATCH * rayon::current_num_threads()
    }

    fn linear(&self, terms: &[(&Digit, i32)], constant: i32) -> Digit {
        Digit::linear(terms, constant)
    }

    fn rotate(&self, batch: Vec<(&Rotation, Digit)>) -> Vec<Vec<Digit>> {
        batched(&batch, |batch| {
            let inputs: Vec<_> = batch.iter().map(|job| &job.1).collect();
            let inputs = shorten(&self.engine.switch, &inputs, ROTATION_BITS);
            let lookups = batch.iter().map(|(rotation, _)| {
                (rotation.table, u128::from(self.salt) << 32 | u128::from(rotation.taps[0].wire))
            });
            let taps = |((rotation, _), accumulator): (&(&Rotation, _), Accumulator)| {
                rotation.taps.iter().map(|tap| accumulator.extract(tap.offset)).collect()
            };
            batch.iter().zip(rotate(&self.engine.bootstrap, &inputs, lookups)).map(taps).collect()
        })
    }
}
