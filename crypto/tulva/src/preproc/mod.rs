//! Preproc: a bootstrap to the large modulus, then packing, then a switch to the subring.

mod gadget;
mod key;
mod product;

use gadget::Ciphertext;
pub use key::PreprocKey;
use product::{Product, accumulate};
use rayon::prelude::*;

use crate::{Lwe, Packed, Scheme};

/// Messages that one thread rotates together, in one walk of the key.
const BATCH: usize = 4;
/// Messages that are packed as soon as they are rotated, since each takes megabytes until then.
const TREE: usize = 64;

/// Packing's level `k` applies X → X^this.
fn automorphism(level: usize) -> usize {
    (1 << level) + 1
}

impl PreprocKey {
    /// Runs Preproc on each request's messages, of which there are 1 to φ. A message has four
    /// bits and a padding bit.
    ///
    /// Requests share walks of the key but never a ciphertext, since a share opens all of one.
    pub fn run(&self, scheme: &Scheme, requests: &[Vec<Lwe>]) -> Vec<Packed> {
        // A subtree of the packing holds the messages whose indices agree modulo the number of trees.
        let trees = |request: &Vec<Lwe>| request.len().next_power_of_two().div_ceil(TREE);
        let mut subtrees: Vec<(Vec<&Lwe>, usize)> = Vec::new();
        for request in requests {
            assert!((1..=self.params.degree).contains(&request.len()), "1 to φ messages");
            let (count, size) = (trees(request), request.len().next_power_of_two().min(TREE));
            subtrees.extend(
                (0..count).map(|first| (request.iter().skip(first).step_by(count).collect(), size)),
            );
        }

        let mut roots = Vec::new();
        while roots.len() < subtrees.len() {
            let mut messages: Vec<&Lwe> = Vec::new();
            let join = |tree: &&(Vec<_>, usize)| {
                let room = messages.len() < TREE;
                messages.extend(tree.0.iter().filter(|_| room));
                room
            };
            let group: Vec<_> = subtrees[roots.len()..].iter().take_while(join).collect();
            let batches = messages.par_chunks(fhenode_lanes::batch_size(
                messages.len(),
                BATCH,
                rayon::current_num_threads(),
            ));
            let mut rotated =
                batches.flat_map_iter(|batch| self.rotate(batch)).collect::<Vec<_>>().into_iter();
            for (own, size) in group {
                let mut leaves: Vec<_> = rotated.by_ref().take(own.len()).map(Some).collect();
                leaves.resize(*size, None);
                roots.push(self.pack(leaves, 0, TREE.ilog2() as usize));
            }
        }

        let mut roots = roots.into_iter();
        let finish = |request| {
            let own = roots.by_ref().take(trees(request)).collect();
            let packed = self.pack(own, TREE.ilog2() as usize, self.levels.len());
            self.to_subring(scheme, packed.expect("there is a message"))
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
    /// The leaves have been through the levels up to `done`.
    fn pack(
        &self,
        mut leaves: Vec<Option<Ciphertext>>,
        done: usize,
        level: usize,
    ) -> Option<Ciphertext> {
        let ring = &self.ring;
        if level == done || leaves.iter().all(Option::is_none) {
            return leaves.swap_remove(0);
        }
        let (even, odd) = match leaves.len() >> (level - done) {
            0 => (self.pack(leaves, done, level - 1), None),
            _ => {
                let odd = leaves.iter_mut().skip(1).step_by(2).map(Option::take).collect();
                let even = leaves.into_iter().step_by(2).collect();
                rayon::join(|| self.pack(even, done, level - 1), || self.pack(odd, done, level - 1))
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
