//! Gadget ciphertexts, and the product of a polynomial's digits with them: Preproc's inner loop.
//!
//! A ciphertext `(a, b)` has phase `b - a·s`. The gadget is approximate: a polynomial is divided
//! by the limbs that no digit covers (P), and the quotient is split into centred residues.

use fhenode_lanes::{Buffer, Row, WIDTH, dispatch, strips};
use pulp::Simd;
use rand::{CryptoRng, RngExt, SeedableRng};
use rand_chacha::ChaCha12Rng;

use crate::ring::field::{Field, product_vartime};
use crate::ring::{Limb, Poly, ROW_BYTES, Ring};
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
    shape: Shape,
    rows: Buffer<Row>,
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
            for index in digit * params.digit_limbs..(digit + 1) * params.digit_limbs {
                ring.limbs[index].add_scaled(&mut body.0[index], divisor[index], &message.0[index]);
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

/// Working memory for products.
pub struct Multiplier<'a> {
    ring: &'a Ring,
    params: &'a PreprocParams,
    /// The decomposed inputs, each digit in mixed radix over its own limbs.
    inputs: Vec<Poly>,
    terms: Vec<Vec<Row>>,
    sums: [Vec<Row>; 2],
}

impl<'a> Multiplier<'a> {
    pub fn new(ring: &'a Ring, params: &'a PreprocParams) -> Self {
        let rows = vec![Row::ZERO; ring.degree / WIDTH];
        let terms = vec![rows.clone(); 2 * params.digits];
        Self { ring, params, inputs: vec![ring.zero(); 2], terms, sums: [rows.clone(), rows] }
    }

    /// Takes one or two polynomials as the inputs of the next product.
    pub fn decompose(&mut self, polys: &[Poly]) {
        let PreprocParams { digits, digit_limbs, .. } = *self.params;
        for (input, poly) in self.inputs.iter_mut().zip(polys) {
            input.0.clone_from(&poly.0);
            self.ring.divide(input, 0..poly.0.len(), digits * digit_limbs);
            for digit in 0..digits {
                self.ring.divide(input, digit * digit_limbs..(digit + 1) * digit_limbs, 1);
            }
        }
    }

    /// Adds the inputs' product with `gadget` to `target`.
    ///
    /// With `powers`, the product with key `k` is first multiplied by `X^powers[k] - 1`.
    pub fn accumulate(
        &mut self,
        gadget: &Gadget,
        powers: Option<[usize; 3]>,
        target: &mut Ciphertext,
    ) {
        let PreprocParams { digits, digit_limbs, .. } = *self.params;
        let per_limb = gadget.rows.len() / self.ring.limbs.len();
        for (index, (limb, key)) in
            self.ring.limbs.iter().zip(gadget.rows.chunks(per_limb)).enumerate()
        {
            let terms = &mut self.terms[..gadget.shape.terms];
            for (term, rows) in terms.iter_mut().enumerate() {
                let (input, first) = (&self.inputs[term / digits].0, term % digits * digit_limbs);
                rows.copy_from_slice(&input[first]);
                for lower in first + 1..first + digit_limbs {
                    limb.scale_then_add(
                        rows,
                        limb.scalar(self.ring.limbs[lower].prime),
                        &input[lower],
                    );
                }
                limb.forward(rows);
            }
            let (terms, sums) = (&*terms, &mut self.sums);
            dispatch!(|simd,
                       limb: &'a Limb,
                       key: &'a [Row],
                       terms: &'a [Vec<Row>],
                       powers: Option<[usize; 3]>,
                       sums: &'a mut [Vec<Row>; 2]|
             -> () {
                match terms.len() {
                    1 => multiply::<S, 1>(simd, limb, key, terms, powers, sums),
                    2 => multiply::<S, 2>(simd, limb, key, terms, powers, sums),
                    3 => multiply::<S, 3>(simd, limb, key, terms, powers, sums),
                    4 => multiply::<S, 4>(simd, limb, key, terms, powers, sums),
                    _ => multiply::<S, 6>(simd, limb, key, terms, powers, sums),
                }
            });
            for (sum, poly) in self.sums.iter_mut().zip(target.iter_mut()) {
                limb.backward_unscaled(sum);
                limb.add(&mut poly.0[index], sum);
            }
        }
    }
}

#[inline(always)]
fn dot<S: Simd, const TERMS: usize>(
    field: Field<S>,
    x: &[S::f64s; TERMS],
    key: &[Row; TERMS],
    strip: usize,
) -> S::f64s {
    let mut w = *x;
    for (value, row) in w.iter_mut().zip(key) {
        *value = row.get::<S>(strip);
    }
    field.dot(x, &w)
}

#[inline(always)]
fn multiply<S: Simd, const TERMS: usize>(
    simd: S,
    limb: &Limb,
    key: &[Row],
    terms: &[Vec<Row>],
    powers: Option<[usize; 3]>,
    sums: &mut [Vec<Row>; 2],
) {
    let (field, zero, one) =
        (Field::new(simd, limb.prime), simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let root = |power: usize, exponent: usize| {
        limb.roots[power.wrapping_mul(exponent) & (limb.roots.len() - 1)]
    };
    // A monomial's slot is its value at the row's first slot times a factor for the lane.
    let lane_factors = powers
        .unwrap_or_default()
        .map(|power| Row(limb.lane_exponents.map(|lane| root(power, lane))));
    let pairs = key.as_chunks::<TERMS>().0.as_chunks::<2>().0;
    for (row, keys) in pairs.chunks_exact(if powers.is_some() { 3 } else { 1 }).enumerate() {
        for strip in strips::<S>() {
            let mut x = [zero; TERMS];
            for (value, term) in x.iter_mut().zip(terms) {
                *value = term[row].get::<S>(strip);
            }
            let mut total = [zero; 2];
            if let Some(powers) = powers {
                for k in 0..3 {
                    let first = simd.splat_f64s(root(powers[k], limb.row_exponents[row]));
                    let monomial = field.mul(first, lane_factors[k].get::<S>(strip));
                    let factor = field.reduce(simd.sub_f64s(monomial, one));
                    for (total, key) in total.iter_mut().zip(&keys[k]) {
                        *total =
                            simd.add_f64s(*total, field.mul(dot(field, &x, key, strip), factor));
                    }
                }
            } else {
                total = [dot(field, &x, &keys[0][0], strip), dot(field, &x, &keys[0][1], strip)];
            }
            for (sum, total) in sums.iter_mut().zip(total) {
                sum[row].set::<S>(strip, field.reduce(total));
            }
        }
    }
}
