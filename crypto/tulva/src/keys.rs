//! KGen: the ring secret, the public key that hides it, and the shares that open that.

use rand::{CryptoRng, RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use zeroize::Zeroizing;

use crate::ring::{Poly, Ring};
use crate::{Error, Params, Scheme, check_length, digest, gaussian};

/// The ternary key of Preproc's ring (ŝ). Only the dealer ever holds it.
pub struct RingSecret {
    pub(crate) ring: Ring,
    pub(crate) coefficients: Zeroizing<Poly>,
    pub(crate) slots: Zeroizing<Poly>,
}

impl RingSecret {
    /// Draws a key.
    pub fn generate(params: &Params, rng: &mut impl CryptoRng) -> Self {
        let ring = Ring::new(params.preproc.degree, &params.primes);
        let coefficients = ring.small(std::iter::repeat_with(|| rng.random_range(-1..=1)));
        let slots = Zeroizing::new(ring.forward(coefficients.clone()));
        Self { ring, coefficients: Zeroizing::new(coefficients), slots }
    }

    /// The slots of the key as a vector over the subring.
    pub(crate) fn module(&self, scheme: &Scheme) -> Zeroizing<Vec<Poly>> {
        let Params { limbs, packed_rank, .. } = scheme.params;
        let part =
            |first| scheme.ring.forward(self.coefficients.decimated(limbs, first, packed_rank));
        Zeroizing::new((0..packed_rank).map(part).collect())
    }
}

/// `b = rᵀA + e + ŝᵀG`, with `A` expanded from a seed.
pub struct PublicKey {
    seed: [u8; 32],
    pub(crate) body: Vec<Poly>,
    pub(crate) id: [u8; 32],
}

/// One seat's share of `ξ·r` (s_k).
#[derive(Clone)]
pub struct KeyShare(pub(crate) Zeroizing<Vec<Poly>>);

/// `vectorᵀ·A`, without ever holding the matrix.
fn times_matrix(scheme: &Scheme, seed: [u8; 32], vector: &[Poly]) -> Vec<Poly> {
    let (ring, mut rng) = (&scheme.ring, ChaCha20Rng::from_seed(seed));
    let column = |_| {
        let mut sum = ring.zero();
        vector.iter().for_each(|entry| ring.add_product(&mut sum, entry, &ring.uniform(&mut rng)));
        sum
    };
    (0..scheme.params.width).map(column).collect()
}

/// Makes the public key for `secret`, and one share for each of `seats`.
pub fn deal(
    scheme: &Scheme,
    secret: &RingSecret,
    seats: usize,
    rng: &mut impl CryptoRng,
) -> (PublicKey, Vec<KeyShare>) {
    let (ring, params) = (&scheme.ring, &scheme.params);
    let seed = rng.random();
    let mask =
        Zeroizing::new((0..params.share_rank).map(|_| ring.uniform(rng)).collect::<Vec<_>>());
    let mut body = times_matrix(scheme, seed, &mask);
    for entry in &mut body {
        let noise = ring.forward(gaussian::sample(ring, params.log_key_width, rng));
        ring.add(entry, 1, &Zeroizing::new(noise));
    }
    // The CRT gadget's entry for a limb is 1 in that limb and 0 in the others.
    for (entries, part) in body.chunks_mut(params.limbs).zip(secret.module(scheme).iter()) {
        for (index, (entry, limb)) in entries.iter_mut().zip(&ring.limbs).enumerate() {
            limb.add_scaled(&mut entry.0[index], 1.0, &part.0[index]);
        }
    }
    let slack = ring.constant(|limb| limb.scalar(params.slack()));
    let scaled =
        Zeroizing::new(mask.iter().map(|x| ring.scale(x.clone(), &slack)).collect::<Vec<_>>());
    (PublicKey::new(scheme, seed, body), scheme.split(&scaled, seats, rng))
}

impl PublicKey {
    fn new(scheme: &Scheme, seed: [u8; 32], body: Vec<Poly>) -> Self {
        let mut key = Self { seed, body, id: [0; 32] };
        key.id = digest("tulva key", &[&key.to_bytes(scheme)]);
        key
    }

    /// The seed, then `b`.
    pub fn to_bytes(&self, scheme: &Scheme) -> Vec<u8> {
        let mut bytes = self.seed.to_vec();
        scheme.ring.write(&self.body, &mut bytes);
        bytes
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(scheme: &Scheme, bytes: &[u8]) -> Result<Self, Error> {
        check_length("public key", 32 + scheme.params.width * scheme.ring.poly_bytes(), bytes)?;
        Ok(Self::new(scheme, std::array::from_fn(|i| bytes[i]), scheme.ring.read(&bytes[32..])))
    }

    /// `s_kᵀA`, which is as secret as the share.
    pub(crate) fn expand(&self, scheme: &Scheme, share: &KeyShare) -> Zeroizing<Vec<Poly>> {
        Zeroizing::new(times_matrix(scheme, self.seed, &share.0))
    }
}

impl KeyShare {
    /// Shares this share afresh among `seats` new ones. Shares are uniform, so it adds no noise.
    pub fn reshare(&self, scheme: &Scheme, seats: usize, rng: &mut impl CryptoRng) -> Vec<Self> {
        scheme.split(&self.0, seats, rng)
    }

    /// A new seat's share, from its part of the resharing of each of t old seats.
    ///
    /// The weights are not scaled by ξ, since the shared secret already carries that factor.
    pub fn recombine(scheme: &Scheme, parts: &[(usize, Self)]) -> Self {
        let weights = scheme.lagrange(&parts.iter().map(|part| part.0).collect::<Vec<_>>());
        let entry = |index| scheme.ring.dot(&weights, parts.iter().map(|(_, part)| &part.0[index]));
        Self(Zeroizing::new((0..scheme.params.share_rank).map(entry).collect()))
    }

    /// The share's secret bytes.
    pub fn to_bytes(&self, scheme: &Scheme) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(self.0.len() * scheme.ring.poly_bytes()));
        scheme.ring.write(self.0.iter(), &mut bytes);
        bytes
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(scheme: &Scheme, bytes: &[u8]) -> Result<Self, Error> {
        check_length("key share", scheme.params.key_share_bytes(), bytes)?;
        Ok(Self(Zeroizing::new(scheme.ring.read(bytes))))
    }
}
