//! Preproc's output, and the tagged digits that members and the combiner both derive from it.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;

use crate::ring::Poly;
use crate::{Error, PublicKey, Scheme, check_length, digest};

/// A ciphertext `(ĉ₀, ĉ₁)` of up to φ messages, in coefficients, with `ĉ₁` last.
pub struct Packed(pub(crate) Vec<u8>);

/// A packed ciphertext bound to one request.
pub(crate) struct Tagged {
    /// Commits to the ciphertext, the key and the context.
    pub id: [u8; 32],
    /// The slots of `x = G⁻¹(ĉ₀, tag)`.
    pub digits: Vec<Poly>,
    /// The slots of `ĉ₁`.
    pub body: Poly,
}

impl Packed {
    /// The serialised ciphertext.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The inverse of [`Self::as_bytes`].
    pub fn from_bytes(scheme: &Scheme, bytes: Vec<u8>) -> Result<Self, Error> {
        let expected = (scheme.params.packed_rank + 1) * scheme.ring.poly_bytes();
        check_length("packed ciphertext", expected, &bytes)?;
        Ok(Self(bytes))
    }

    /// Derives the tag (Remark 6), so that shares for one context are useless for another.
    pub(crate) fn tagged(&self, scheme: &Scheme, key: &PublicKey, context: &[u8]) -> Tagged {
        let ring = &scheme.ring;
        let id = digest("tulva tag", &[&self.0, &key.id, context]);
        let mut mask = ring.read(&self.0);
        let body = ring.forward(mask.remove(scheme.params.packed_rank));
        let mut stream = ChaCha20Rng::from_seed(id);
        mask.extend((0..scheme.params.tag_rank).map(|_| ring.uniform(&mut stream)));
        // A CRT digit is one centred residue, read as a small integer in every limb.
        let residues = mask.into_iter().flat_map(|poly| poly.0);
        let digits =
            residues.map(|rows| ring.forward(Poly(vec![rows; ring.limbs.len()]))).collect();
        Tagged { id, digits, body }
    }
}
