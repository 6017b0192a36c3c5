//! Combine, made safe against liars by agreement between subsets.
//!
//! Shares carry no proof, and with exactly t of them one liar chooses the result. A result is
//! accepted only when every t-subset of some t + f shares decodes alike: one such subset is honest.

use std::collections::HashMap;

use fhenode_lanes::flat;
use itertools::Itertools;

use crate::ring::Poly;
use crate::{Packed, PublicKey, Scheme, Share};

/// What a set of shares yields.
#[derive(Clone, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Outcome {
    /// More shares are needed.
    Waiting,
    /// The messages, and the seats whose shares disagree with them, which is not proof of guilt.
    #[allow(missing_docs)]
    Agreed { messages: Vec<u8>, flagged: Vec<usize> },
    /// The first t + 2f shares hold no agreeing set.
    TooManyFaults,
}

/// One request's ciphertext, ready for shares.
pub struct Opening<'a> {
    scheme: &'a Scheme,
    messages: usize,
    /// The slots of `ξ²·(ĉ₁ - bᵀx)`.
    public_part: Poly,
    crt_weights: Vec<f64>,
}

impl<'a> Opening<'a> {
    /// Prepares to read the first `messages` messages of `packed`, under the request's `context`.
    pub fn new(
        scheme: &'a Scheme,
        key: &PublicKey,
        packed: &Packed,
        context: &[u8],
        messages: usize,
    ) -> Self {
        let (ring, mut tagged) = (&scheme.ring, packed.tagged(scheme, key, context));
        ring.add(&mut tagged.body, -1, &ring.dot(&key.body, &tagged.digits));
        let square = ring.constant(|limb| limb.scalar(scheme.params.slack().pow(2)));
        let weights = ring.limbs.iter().zip(ring.crt_weights());
        Self {
            scheme,
            messages,
            public_part: ring.scale(tagged.body, &square),
            crt_weights: weights.map(|(limb, weight)| limb.scalar(weight)).collect(),
        }
    }

    /// The share at `index` times its Lagrange weight within `subset`.
    ///
    /// `weighted` holds the leading shares times their weights among themselves. Changing a weight
    /// costs one product for each seat that leaves or joins, where making it anew would cost t.
    fn term(
        &self,
        seats: &[usize],
        slots: &[Poly],
        weighted: &[Poly],
        subset: &[usize],
        index: usize,
    ) -> Poly {
        let Scheme { ring, differences, inverse_differences, params } = self.scheme;
        let (start, known) = weighted
            .get(index)
            .map_or((&slots[index], index..index + 1), |term| (term, 0..weighted.len()));
        let distance = |other: usize| (params.points + seats[index] - seats[other]) % params.points;
        let leaving = known
            .clone()
            .filter(|other| !subset.contains(other))
            .map(|other| &differences[distance(other)]);
        let joining = subset
            .iter()
            .filter(|other| !known.contains(other))
            .map(|&other| &inverse_differences[distance(other)]);
        leaving.chain(joining).fold(start.clone(), |product, factor| ring.dot([&product], [factor]))
    }

    /// The messages from t weighted shares, or `None` if a coefficient that holds none is not 0.
    fn decode(&self, terms: impl Iterator<Item = Poly>) -> Option<Vec<u8>> {
        let (ring, params) = (&self.scheme.ring, &self.scheme.params);
        let mut phase = self.public_part.clone();
        terms.for_each(|term| ring.add(&mut phase, params.slack() as i64, &term));
        // With the CRT weights applied, the residues' fractions add up to phase / q modulo 1.
        let phase = ring.scale(ring.backward(phase), &self.crt_weights);
        let (stride, mut messages) = (ring.degree / self.messages.next_power_of_two(), Vec::new());
        for index in 0..ring.degree {
            let parts = ring
                .limbs
                .iter()
                .zip(&phase.0)
                .map(|(limb, rows)| flat(rows)[index] / limb.prime as f64);
            let modulus = params.message_modulus as f64;
            let message = (parts.sum::<f64>() * modulus).round().rem_euclid(modulus) as u8;
            match index % stride == 0 && index / stride < self.messages {
                true => messages.push(message),
                false if message != 0 => return None,
                false => {}
            }
        }
        Some(messages)
    }

    /// Combines `shares`, given by seat in their order of arrival, despite `faults` liars.
    pub fn combine(&self, shares: &[(usize, Share)], faults: usize) -> Outcome {
        let threshold = self.scheme.params.threshold;
        if shares.len() < threshold + faults {
            return Outcome::Waiting;
        }
        let slots = shares.iter().map(|(_, share)| share.slots(self.scheme)).collect_vec();
        // Looking no further than t + 2f shares bounds the work.
        let (seats, searched) = (
            shares.iter().map(|share| share.0).collect_vec(),
            shares.len().min(threshold + 2 * faults),
        );
        let weights = self.scheme.lagrange(&seats[..searched]);
        let weighted = weights
            .iter()
            .zip(&slots)
            .map(|(weight, share)| self.scheme.ring.dot([weight], [share]))
            .collect_vec();
        let mut decoded: HashMap<Vec<usize>, Option<Vec<u8>>> = HashMap::new();
        let mut decode = |subset: Vec<usize>| {
            let run = |subset: &Vec<usize>| {
                self.decode(
                    subset.iter().map(|&index| self.term(&seats, &slots, &weighted, subset, index)),
                )
            };
            decoded.entry(subset).or_insert_with_key(run).clone()
        };
        for set in (0..searched).combinations(threshold + faults) {
            let Some(messages) = decode(set[..threshold].to_vec()) else { continue };
            let mut agrees = |subset| decode(subset).as_ref() == Some(&messages);
            if set.iter().copied().combinations(threshold).all(&mut agrees) {
                let outside = (0..shares.len()).filter(|index| !set.contains(index));
                let disagreeing =
                    outside.filter(|&index| !agrees([&set[1..threshold], &[index]].concat()));
                let flagged = disagreeing.map(|index| shares[index].0).collect();
                return Outcome::Agreed { messages, flagged };
            }
        }
        if searched == threshold + 2 * faults { Outcome::TooManyFaults } else { Outcome::Waiting }
    }
}
