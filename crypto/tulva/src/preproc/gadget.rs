//! Gadget ciphertexts, of which the Preproc key is made.
//!
//! A ciphertext `(a, b)` has phase `b - a·s`. The gadget is approximate: a polynomial is divided
//! by the limbs that no digit covers (P), and the quotient is split into centred residues.

use fhenode_lanes::{Buffer, Row, WIDTH};
use rand::{CryptoRng, RngExt, SeedableRng};
use rand_chacha::ChaCha12Rng;

use crate::ring::field::product_vartime;
use crate::ring::{Poly, ROW_BYTES, Ring};
use crate::{PreprocParams, RingSecret};

/// The mask and the body, in coefficients.
pub type Ciphertext = [Poly; 2];

/// The shape of a [`Gadget`]: `keys` alternatives, each with a row for every digit of its inputs.
#[derive(Clone, Copy)]
pub struct Shape {
    pub keys: usize,
    pub terms: usize,
}

/// Gadget ciphertexts in slots, divided by the degree so that the inverse transform need not be.
///
/// They are laid out in the order of use: by limb, row of slots, key, mask or body, and term.
pub struct Gadget {
    pub shape: Shape,
    pub rows: Buffer<Row>,
}

impl Shape {
    /// The size of a serialised gadget: the masks' seed, then the bodies.
    pub fn bytes(self, ring: &Ring) -> usize {
        32 + self.keys * self.terms * ring.poly_bytes()
    }
}

/// Appends a gadget whose inputs are multiplied by `messages`, given in slots and key by key.
pub fn encrypt(
    secret: &RingSecret,
    params: &PreprocParams,
    messages: &[Poly],
    rng: &mut impl CryptoRng,
    bytes: &mut Vec<u8>,
) {
    let ring = &secret.ring;
    let seed: [u8; 32] = rng.random();
    bytes.extend(seed);
    let mut masks = ChaCha12Rng::from_seed(seed);
    let dropped = &ring.limbs[params.digits * params.digit_limbs..];
    let divisor = ring.constant(|limb| {
        limb.scalar(dropped.iter().fold(1, |p, by| product_vartime(p, by.prime, limb.prime)))
    });
    let shrink = ring.constant(|limb| limb.reciprocal(ring.degree as u64));
    for message in messages {
        for digit in 0..params.digits {
            let binomial = |draw: u64| {
                i64::from((draw << 43).count_ones()).wrapping_sub((draw >> 43).count_ones().into())
            };
            let mut body =
                ring.forward(ring.small(std::iter::repeat_with(|| binomial(rng.next_u64()))));
            for (index, limb) in ring
                .limbs
                .iter()
                .enumerate()
                .skip(digit * params.digit_limbs)
                .take(params.digit_limbs)
            {
                limb.add_scaled(&mut body.0[index], divisor[index], &message.0[index]);
            }
            // A uniform mask is as good as one already divided by the degree.
            let mut body = ring.scale(body, &shrink);
            ring.add_product(&mut body, &ring.uniform(&mut masks), &secret.slots);
            ring.write([&body], bytes);
        }
    }
}

impl Gadget {
    /// Expands what [`encrypt`] wrote.
    pub fn read(ring: &Ring, shape: Shape, bytes: &[u8]) -> Self {
        let (height, entries) = (ring.degree / WIDTH, 2 * shape.keys * shape.terms);
        let mut rows = Buffer::zeroed(ring.limbs.len() * height * entries);
        let mut masks = ChaCha12Rng::from_seed(std::array::from_fn(|i| bytes[i]));
        let mut bodies = bytes[32..].chunks(height * ROW_BYTES);
        let (mut mask, mut body) = (vec![Row::ZERO; height], vec![Row::ZERO; height]);
        for (key, term) in itertools::iproduct!(0..shape.keys, 0..shape.terms) {
            for ((limb, rows), bytes) in
                ring.limbs.iter().zip(rows.chunks_mut(height * entries)).zip(&mut bodies)
            {
                limb.fill_uniform(&mut mask, &mut masks);
                limb.read(&mut body, bytes);
                for (row, entries) in rows.chunks_mut(entries).enumerate() {
                    entries[2 * key * shape.terms + term] = mask[row];
                    entries[(2 * key + 1) * shape.terms + term] = body[row];
                }
            }
        }
        Self { shape, rows }
    }
}
