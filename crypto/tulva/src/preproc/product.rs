//! Preproc's inner loop: the products of several ciphertexts' digits with one gadget.

use fhenode_lanes::{Row, WIDTH, dispatch, prefetch, strips};
use pulp::Simd;

use super::gadget::{Ciphertext, Gadget};
use crate::PreprocParams;
use crate::ring::field::Field;
use crate::ring::{Limb, Poly, Ring};

/// Rows of slots that every product takes in turn, while their part of the key is in cache.
const RUN: usize = 4;
/// Rows that share one coarse factor of a monomial.
const SPAN: usize = 32;

/// One ciphertext's working memory.
pub struct Product<'a> {
    ring: &'a Ring,
    params: &'a PreprocParams,
    /// The decomposed inputs, each digit in mixed radix over its own limbs.
    inputs: [Poly; 2],
    powers: Option<[usize; 3]>,
    slots: Slots,
}

/// What the kernel works on, for one limb.
struct Slots {
    /// The digits' slots. The kernel overwrites the first two with the product's.
    terms: Vec<Vec<Row>>,
    /// A slot's exponent is a sum over the bits of its position. So a monomial's slots are
    /// products of a factor for the span and one for the place within it.
    coarse: Vec<[f64; 3]>,
    fine: [[Row; 3]; SPAN],
}

impl<'a> Product<'a> {
    pub fn new(ring: &'a Ring, params: &'a PreprocParams) -> Self {
        let rows = vec![Row::ZERO; ring.degree / WIDTH];
        let input = Poly(vec![rows.clone(); ring.limbs.len() - 1]);
        let slots = Slots {
            coarse: vec![[0.0; 3]; rows.len() / SPAN],
            terms: vec![rows; 2 * params.digits],
            fine: [[Row::ZERO; 3]; SPAN],
        };
        Self { ring, params, inputs: [input.clone(), input], powers: None, slots }
    }

    /// Takes one or two polynomials as the inputs.
    ///
    /// With `powers`, the product with the gadget's key `k` is multiplied by `X^powers[k] - 1`.
    pub fn decompose(&mut self, polys: &[Poly], powers: Option<[usize; 3]>) {
        let PreprocParams { digits, digit_limbs, .. } = *self.params;
        self.powers = powers;
        for (input, poly) in self.inputs.iter_mut().zip(polys) {
            self.ring.divide_into(input, poly);
            self.ring.divide(input, 0..poly.0.len() - 1, digits * digit_limbs);
            for digit in 0..digits {
                self.ring.divide(input, digit * digit_limbs..(digit + 1) * digit_limbs, 1);
            }
        }
    }

    /// Fills the first `count` terms with the slots of the digits modulo `limb`.
    fn transform(&mut self, limb: &Limb, count: usize) {
        let PreprocParams { digits, digit_limbs, .. } = *self.params;
        for (term, rows) in self.slots.terms[..count].iter_mut().enumerate() {
            let (input, first) = (&self.inputs[term / digits].0, term % digits * digit_limbs);
            if digit_limbs > 1 {
                rows.copy_from_slice(&input[first]);
            }
            for (lower, digit) in
                self.ring.limbs.iter().zip(input).skip(first + 1).take(digit_limbs - 1)
            {
                limb.scale_then_add(rows, limb.scalar(lower.prime), digit);
            }
            limb.forward((digit_limbs == 1).then_some(&input[first]), rows);
        }
    }
}

/// Adds each product with `gadget` to its target.
pub fn accumulate(
    ring: &Ring,
    gadget: &Gadget,
    products: &mut [Product],
    targets: &mut [Ciphertext],
) {
    let (terms, keys) =
        (gadget.shape.terms, gadget.rows.chunks(gadget.rows.len() / ring.limbs.len()));
    for (index, (limb, key)) in ring.limbs.iter().zip(keys).enumerate() {
        products.iter_mut().for_each(|product| product.transform(limb, terms));
        let batch: Vec<_> =
            products.iter_mut().map(|product| (&mut product.slots, product.powers)).collect();
        dispatch!(|simd, limb: &'a Limb, key: &'a [Row], terms: usize, batch: Batch<'a>| -> () {
            let field = Field::new(simd, limb.prime);
            match terms {
                1 => multiply::<S, 1>(field, limb, key, batch),
                2 => multiply::<S, 2>(field, limb, key, batch),
                3 => multiply::<S, 3>(field, limb, key, batch),
                4 => multiply::<S, 4>(field, limb, key, batch),
                _ => multiply::<S, 6>(field, limb, key, batch),
            }
        });
        for (product, target) in products.iter_mut().zip(targets.iter_mut()) {
            for (sum, poly) in product.slots.terms.iter_mut().zip(target) {
                limb.add_backward(&mut poly.0[index], sum);
            }
        }
    }
}

type Batch<'a> = Vec<(&'a mut Slots, Option<[usize; 3]>)>;

#[inline(always)]
fn tabulate<S: Simd>(field: Field<S>, limb: &Limb, powers: [usize; 3], slots: &mut Slots) {
    for (k, power) in powers.into_iter().enumerate() {
        let root =
            |exponent: usize| limb.roots[power.wrapping_mul(exponent) & (limb.roots.len() - 1)];
        let lanes = Row(limb.lane_exponents.map(root));
        for (factors, exponent) in slots.fine.iter_mut().zip(&limb.row_exponents) {
            let offset = field.simd.splat_f64s(root(exponent.wrapping_sub(limb.row_exponents[0])));
            for strip in strips::<S>() {
                factors[k].set::<S>(strip, field.reduce(field.mul(offset, lanes.get::<S>(strip))));
            }
        }
        for (factors, &exponent) in
            slots.coarse.iter_mut().zip(limb.row_exponents.iter().step_by(SPAN))
        {
            factors[k] = root(exponent);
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
    field: Field<S>,
    limb: &Limb,
    key: &[Row],
    mut batch: Batch,
) {
    let simd = field.simd;
    for (slots, powers) in &mut batch {
        if let Some(powers) = *powers {
            tabulate(field, limb, powers, slots);
        }
    }
    let per_row = key.len() / limb.row_exponents.len();
    // Each product fetches its part of the next run's key.
    let fetched = per_row.div_ceil(batch.len());
    for (run, key) in key.chunks_exact(RUN * per_row).enumerate() {
        for (turn, (slots, powers)) in batch.iter_mut().enumerate() {
            let pairs = key.as_chunks::<TERMS>().0.as_chunks::<2>().0;
            for (place, keys) in (0..RUN).zip(pairs.chunks_exact(per_row / (2 * TERMS))) {
                let row = run * RUN + place;
                prefetch::<true>(&key[0], RUN * per_row + (turn * RUN + place) * fetched, fetched);
                for strip in strips::<S>() {
                    let mut x = [simd.splat_f64s(0.0); TERMS];
                    for (value, term) in x.iter_mut().zip(&slots.terms[..TERMS]) {
                        prefetch::<true>(&term[row], RUN, 1);
                        *value = term[row].get::<S>(strip);
                    }
                    let mut total = [simd.splat_f64s(0.0); 2];
                    if powers.is_some() {
                        for (k, keys) in keys[..3].iter().enumerate() {
                            let monomial = field.mul(
                                simd.splat_f64s(slots.coarse[row / SPAN][k]),
                                slots.fine[row % SPAN][k].get::<S>(strip),
                            );
                            let factor =
                                field.reduce(simd.sub_f64s(monomial, simd.splat_f64s(1.0)));
                            for (total, key) in total.iter_mut().zip(keys) {
                                *total = simd.add_f64s(
                                    *total,
                                    field.mul(dot(field, &x, key, strip), factor),
                                );
                            }
                        }
                    } else {
                        total = [
                            dot(field, &x, &keys[0][0], strip),
                            dot(field, &x, &keys[0][1], strip),
                        ];
                    }
                    for (sum, total) in slots.terms.iter_mut().zip(total) {
                        sum[row].set::<S>(strip, field.reduce(total));
                    }
                }
            }
        }
    }
}
