//! Proven inputs: packed tfhe-rs `ProvenCompactCiphertextList`s in its safe serialisation.

use fhenode_circuit::{U256, fits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tfhe::core_crypto::prelude::{ContiguousEntityContainer, LweCiphertextCount};
use tfhe::integer::ciphertext::{
    DataKind, IntegerProvenCompactCiphertextListConformanceParams as Conformance,
    ProvenCompactCiphertextList as List, ReRandomizationContext,
};
use tfhe::named::Named;
use tfhe::prelude::ParameterSetConformant;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::zk::{CompactPkeCrs, ZkComputeLoad};
use tfhe::{Tag, Unversionize, Versionize, integer, shortint};

use crate::params::INPUT;
use crate::{Digit, Error};

/// The largest input list.
pub const MAX_INPUT_BYTES: usize = 256 << 10;
const MAX_KEY_BYTES: u64 = 64 << 20;
/// Four-bit messages under one proof. A longer list carries several proofs.
const MESSAGES_PER_PROOF: usize = 128;
/// The widths that every tfhe-rs binding can push.
const CARRIERS: [u16; 13] = [2, 4, 6, 8, 10, 12, 14, 16, 32, 64, 128, 160, 256];

/// The public key and proof parameters that inputs are made with.
pub struct InputKey {
    public: tfhe::CompactPublicKey,
    /// The same key, as the lower layer of tfhe-rs takes it.
    inner: integer::CompactPublicKey,
    crs: CompactPkeCrs,
}

/// The digits that an input of this width takes in a list. One stands for a boolean too.
pub(crate) fn carrier_digits(bits: u16) -> usize {
    usize::from(CARRIERS.into_iter().find(|&carrier| carrier >= bits).unwrap_or(bits) / 2)
}

fn describe(kinds: impl Iterator<Item = Option<DataKind>>) -> String {
    let names = kinds.map(|kind| match kind {
        Some(DataKind::Boolean) => "bool".into(),
        Some(DataKind::Unsigned(digits)) => format!("u{}", digits.get().saturating_mul(2)),
        _ => "an unsupported type".into(),
    });
    format!("[{}]", names.collect::<Vec<String>>().join(", "))
}

fn serialise<T: Serialize + Versionize + Named>(object: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    safe_serialize(object, &mut bytes, MAX_KEY_BYTES).expect("the object is below the limit");
    bytes
}

fn deserialise<T>(bytes: &[u8], limit: u64, what: &'static str) -> Result<T, Error>
where
    T: DeserializeOwned + Unversionize + Named,
{
    safe_deserialize(bytes, limit).map_err(|cause| Error::malformed(what, cause))
}

impl InputKey {
    fn new(public: tfhe::CompactPublicKey, crs: CompactPkeCrs) -> Self {
        Self { inner: public.clone().into_raw_parts().0, public, crs }
    }

    pub(crate) fn generate(secret: &shortint::CompactPrivateKey<Vec<u64>>) -> Result<Self, Error> {
        let inner =
            integer::CompactPublicKey::from_raw_parts(shortint::CompactPublicKey::new(secret));
        let capacity = LweCiphertextCount(MESSAGES_PER_PROOF);
        let crs = CompactPkeCrs::from_shortint_params(INPUT.pke_params, capacity)?;
        Ok(Self::new(tfhe::CompactPublicKey::from_raw_parts(inner, Tag::default()), crs))
    }

    /// The contents of the public key's file and of the CRS's.
    pub fn to_bytes(&self) -> (Vec<u8>, Vec<u8>) {
        (serialise(&self.public), serialise(&self.crs))
    }

    /// Reads both files, whose hashes have been checked.
    pub fn from_bytes(public: &[u8], crs: &[u8]) -> Result<Self, Error> {
        let public = deserialise(public, MAX_KEY_BYTES, "input key")?;
        Ok(Self::new(public, deserialise(crs, MAX_KEY_BYTES, "proof CRS")?))
    }

    /// Encrypts `(value, width)` pairs, and proves the list well formed for `binding` alone.
    pub fn encrypt(&self, inputs: &[(U256, u16)], binding: &[u8]) -> Result<Vec<u8>, Error> {
        let mut builder = tfhe::ProvenCompactCiphertextList::builder(&self.public);
        for &(value, bits) in inputs {
            if !fits(value, bits) {
                return Err(Error::OutOfRange { value: value.to_string(), bits });
            }
            let wide = integer::U256::from((
                value.wrapping_to::<u128>(),
                (value >> 128usize).to::<u128>(),
            ));
            match bits {
                1 => builder.push(value.bit(0)),
                _ => builder.push_with_num_bits(wide, 2 * carrier_digits(bits))?,
            };
        }
        // The prover does the heavier half, since one node verifies for everyone.
        Ok(serialise(&builder.build_with_proof_packed(&self.crs, binding, ZkComputeLoad::Proof)?))
    }

    /// Checks that `bytes` holds exactly inputs of these widths, proven for `binding`.
    pub fn verify(&self, bytes: &[u8], widths: &[u16], binding: &[u8]) -> Result<(), Error> {
        match self.parse(bytes, widths)?.verify(&self.crs, &self.inner, binding).is_valid() {
            true => Ok(()),
            false => Err(Error::BadProof),
        }
    }

    fn parse(&self, bytes: &[u8], widths: &[u16]) -> Result<List, Error> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(Error::TooLarge);
        }
        let what = "input list";
        let outer: tfhe::ProvenCompactCiphertextList =
            deserialise(bytes, MAX_INPUT_BYTES as u64, what)?;
        // tfhe-rs has no accessor for the list inside its high-level wrapper.
        let (list, _): (List, Tag) = bincode::serialize(&outer)
            .and_then(|bytes| bincode::deserialize(&bytes))
            .map_err(|cause| Error::malformed(what, cause))?;

        let kind = |&bits: &u16| match bits {
            1 => Some(DataKind::Boolean),
            _ => carrier_digits(bits).try_into().ok().map(DataKind::Unsigned),
        };
        let found = || (0..list.len()).map(|index| list.get_kind_of(index));
        if !found().eq(widths.iter().map(kind)) {
            let (expected, found) = (describe(widths.iter().map(kind)), describe(found().take(64)));
            return Err(Error::WrongInputs { expected, found });
        }
        match list.is_conformant(&Conformance::from_crs_and_parameters(INPUT.pke_params, &self.crs))
        {
            true => Ok(list),
            false => Err(Error::malformed(
                what,
                "it is not a packed list with this network's parameters",
            )),
        }
    }

    /// A four-bit message of the node's own, which needs no proof.
    pub(crate) fn encrypt_own(&self, message: u8) -> Digit {
        let list =
            self.inner.clone().into_raw_parts().encrypt_slice_with_modulus(&[message.into()], 16);
        Digit::from_wide(list.into_raw_parts().0.expand_into_lwe_ciphertext_list().as_ref())
    }

    /// The four-bit messages of a verified list, re-randomised under `seed`.
    pub(crate) fn expand(
        &self,
        bytes: &[u8],
        widths: &[u16],
        seed: &[u8],
    ) -> Result<Vec<Digit>, Error> {
        let mut list = self.parse(bytes, widths)?;
        let mut context = ReRandomizationContext::new(*b"FHN_Rrnd", [seed], *b"FHN_Encr");
        context.add_proven_ciphertext_list(&list);
        list.re_randomize(&self.inner, context.finalize().next_seed()?)?;
        let mut messages = Vec::new();
        for (part, _proof) in list.into_raw_parts().0.into_raw_parts() {
            let expanded = part.into_raw_parts().0.expand_into_lwe_ciphertext_list();
            messages.extend(expanded.iter().map(|lwe| Digit::from_wide(lwe.as_ref())));
        }
        Ok(messages)
    }
}
