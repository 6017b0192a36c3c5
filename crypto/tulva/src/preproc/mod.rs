//! Preproc: a bootstrap to the large modulus, then packing, then a switch to the subring.

mod gadget;
mod key;
mod product;

use gadget::Ciphertext;
pub use key::PreprocKey;
use product::{Product, accumulate};
use rayon::prelude::*;

use crate::{Packed, Scheme};

/// Messages that one thread rotates together, in one walk of the key.
const BATCH: usize = 4;

/// A four-bit message with a padding bit, under the LWE key, modulo twice the ring's degree.
#[derive(Clone, Debug)]
pub struct Lwe {
    /// One entry for each bit of the key.
    pub mask: Vec<usize>,
    /// The phase is this, less the mask's inner product with the key.
    pub body: usize,
}

/// Packing's level `k` applies X → X^this.
fn automorphism(level: usize) -> usize {
    (1 << level) + 1
}

impl PreprocKey {
    /// Runs Preproc on each request's messages, of which there are 1 to φ.
    ///
    /// Requests share walks of the key but never a ciphertext, since a share opens all of one.
    pub fn run(&self, scheme: &Scheme, requests: &[Vec<Lwe>]) -> Vec<Packed> {
        let messages: Vec<&Lwe> = requests.iter().flatten().collect();
        let batches = messages.len().div_ceil(BATCH).next_multiple_of(rayon::current_num_threads());
        let batches = messages.par_chunks(messages.len().div_ceil(batches.max(1)).max(1));
        let mut rotated =
            batches.flat_map_iter(|batch| self.rotate(batch)).collect::<Vec<_>>().into_iter();
        let finish = |request: &Vec<Lwe>| {
            assert!((1..=self.params.degree).contains(&request.len()), "1 to φ messages");
            let mut leaves: Vec<_> = rotated.by_ref().take(request.len()).map(Some).collect();
            leaves.resize(request.len().next_power_of_two(), None);
            let packed = self.pack(leaves, self.levels.len()).expect("there is a message");
            self.to_subring(scheme, packed)
        };
        requests.iter().map(finish).collect()
    }

    /// Leaves `(Q - 1)/(pξ²)` times each message in a constant coefficient.
    ///
    /// ξ⁻² belongs in the table: applying it afterwards would decrypt, but void the flooding bound.
    fn rotate(&self, batch: &[&Lwe]) -> Vec<Ciphertext> {
        let (ring, params) = (&self.ring, &self.params);
        let (order, span) = (2 * ring.degree, ring.degree / params.message_modulus as usize);
        let step =
            ring.constant(|limb| -limb.reciprocal(params.message_modulus * params.slack().pow(2)));
        let table = ring.scale(ring.small((0..).map(|i| i / span as i64)), &step);
        let start = |lwe: &&Lwe| [ring.zero(), table.turned(2 * order - lwe.body - span / 2)];
        let mut accumulators: Vec<Ciphertext> = batch.iter().map(start).collect();
        let mut products: Vec<_> =
            batch.iter().map(|_| Product::new(ring, &params.preproc)).collect();
        for (index, gadget) in self.steps.iter().enumerate() {
            for ((lwe, accumulator), product) in batch.iter().zip(&accumulators).zip(&mut products)
            {
                if params.preproc.grouping == 2 {
                    let (first, second) = (lwe.mask[2 * index], lwe.mask[2 * index + 1]);
                    product.decompose(accumulator, Some([first, second, first + second]));
                } else {
                    let change = accumulator.each_ref().map(|poly| {
                        let mut change = poly.turned(lwe.mask[index]);
                        ring.add(&mut change, -1, poly);
                        change
                    });
                    product.decompose(&change, None);
                }
            }
            accumulate(ring, gadget, &mut products, &mut accumulators);
        }
        accumulators
    }

    /// Spreads the leaves' constant coefficients evenly, and clears the rest of the subring.
    ///
    /// The other coefficients show the input's noise and so the key, which is why every level
    /// runs even for one message. Halving at each level keeps the noise from growing.
    fn pack(&self, mut leaves: Vec<Option<Ciphertext>>, level: usize) -> Option<Ciphertext> {
        let ring = &self.ring;
        if level == 0 || leaves.iter().all(Option::is_none) {
            return leaves.swap_remove(0);
        }
        let (even, odd) = match leaves.len() >> level {
            0 => (self.pack(leaves, level - 1), None),
            _ => {
                let odd = leaves.iter_mut().skip(1).step_by(2).map(Option::take).collect();
                let even = leaves.into_iter().step_by(2).collect();
                rayon::join(|| self.pack(even, level - 1), || self.pack(odd, level - 1))
            }
        };
        let (even, half) = (even?, ring.constant(|limb| limb.reciprocal(2)));
        let mix = |sign: i64| {
            [0, 1].map(|part| {
                let mut sum = even[part].clone();
                if let Some(odd) = &odd {
                    ring.add(&mut sum, sign, &odd[part].turned(ring.degree >> level));
                }
                ring.scale(sum, &half)
            })
        };
        let [mask, body] = mix(-1).map(|poly| poly.permuted(|i| i * automorphism(level)));
        let mut result = mix(1);
        ring.add(&mut result[1], 1, &body);
        let mut product = Product::new(ring, &self.params.preproc);
        product.decompose(&[mask], None);
        accumulate(
            ring,
            &self.levels[level - 1],
            &mut [product],
            std::slice::from_mut(&mut result),
        );
        Some(result)
    }

    /// Switches to q, and reads the result as a ciphertext of rank n̂ over Y = X^n̂.
    fn to_subring(&self, scheme: &Scheme, mut packed: Ciphertext) -> Packed {
        let (limbs, rank) = (self.params.limbs, self.params.packed_rank);
        packed.iter_mut().for_each(|poly| self.ring.divide(poly, 0..self.ring.limbs.len(), limbs));
        let [mask, body] = packed;
        let mut parts = vec![mask.decimated(limbs, 0, rank)];
        parts.extend((1..rank).map(|j| mask.decimated(limbs, rank - j, rank).turned(1)));
        parts.push(body.decimated(limbs, 0, rank));
        let mut bytes = Vec::new();
        scheme.ring.write(&parts, &mut bytes);
        Packed(bytes)
    }
}
