//! ParDec: one member's share of one decryption.

use fhenode_lanes::flat_mut;
use num_bigint::BigUint;
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use zeroize::Zeroizing;

use crate::ring::Poly;
use crate::ring::field::{centre, power_vartime};
use crate::{Error, KeyShare, Packed, PublicKey, Scheme, check_length, digest, gaussian};

/// The top bits of each coefficient of `s_kᵀAx + e_k`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share(Vec<u8>);

impl Share {
    /// The serialised share.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The inverse of [`Self::as_bytes`]. Any bytes of the right length are some share.
    pub fn from_bytes(scheme: &Scheme, bytes: Vec<u8>) -> Result<Self, Error> {
        check_length("share", scheme.params.share_bytes(), &bytes)?;
        Ok(Self(bytes))
    }

    /// Drops the low bits. The proof covers the flooded value itself, so timing may depend on it.
    pub(crate) fn round(scheme: &Scheme, flooded: &Poly) -> Self {
        let (dropped, kept) = (u64::from(scheme.params.dropped_bits), scheme.params.share_bits());
        let half = BigUint::from(1u8) << (dropped - 1);
        let mut bytes = vec![0; scheme.params.share_bytes()];
        for (index, value) in scheme.ring.integers_vartime(flooded).into_iter().enumerate() {
            // A carry out of the top bit is lost, which is right: that value is nearest to q.
            let value = value + &half;
            for bit in 0..kept {
                let at = index * kept + bit;
                bytes[at / 8] |= u8::from(value.bit(dropped + bit as u64)) << (at % 8);
            }
        }
        Self(bytes)
    }

    /// The slots of the rounded value.
    pub(crate) fn slots(&self, scheme: &Scheme) -> Poly {
        let (ring, kept) = (&scheme.ring, scheme.params.share_bits());
        let bit = |at: usize| u128::from(self.0[at / 8] >> (at % 8) & 1);
        let mut poly = ring.zero();
        for index in 0..ring.degree {
            let top = (0..kept).fold(0, |top, i| top | bit(index * kept + i) << i);
            for (limb, rows) in ring.limbs.iter().zip(&mut poly.0) {
                flat_mut(rows)[index] = centre((top % u128::from(limb.prime)) as u64, limb.prime);
            }
        }
        let dropped = scheme.params.dropped_bits.into();
        ring.forward(
            ring.scale(
                poly,
                &ring.constant(|limb| limb.scalar(power_vartime(2, dropped, limb.prime))),
            ),
        )
    }
}

/// What one seat needs to answer requests.
pub struct Decryptor {
    seat: usize,
    row: Zeroizing<Vec<Poly>>,
    flooding_secret: Zeroizing<[u8; 32]>,
}

impl Decryptor {
    /// Expands `share`, so that each answer is one inner product.
    pub fn new(
        scheme: &Scheme,
        key: &PublicKey,
        seat: usize,
        share: &KeyShare,
        flooding_secret: &[u8; 32],
    ) -> Self {
        Self {
            seat,
            row: key.expand(scheme, share),
            flooding_secret: Zeroizing::new(*flooding_secret),
        }
    }

    /// This seat's share of `packed`, for the request that `context` identifies.
    ///
    /// `packed` must come from an honest Preproc: the answer to a crafted one gives away the key.
    /// The noise is a PRF of the request, so answering twice cannot average it away.
    pub fn share(
        &self,
        scheme: &Scheme,
        key: &PublicKey,
        packed: &Packed,
        context: &[u8],
    ) -> Share {
        let (ring, tagged) = (&scheme.ring, packed.tagged(scheme, key, context));
        let seat = (self.seat as u64).to_le_bytes();
        let seed = digest("tulva flooding", &[&*self.flooding_secret, &tagged.id, &seat]);
        let noise = gaussian::sample(
            ring,
            scheme.params.log_flooding_width,
            &mut ChaCha20Rng::from_seed(seed),
        );
        let mut flooded = ring.backward(ring.dot(self.row.iter(), &tagged.digits));
        ring.add(&mut flooded, 1, &Zeroizing::new(noise));
        Share::round(scheme, &flooded)
    }
}
