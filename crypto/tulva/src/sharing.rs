//! Shamir sharing at the Kth roots of unity, which form a subtractive set (Lemma 4).
//!
//! Seat `k` holds the value at ω^k. Everything here is in slots.

use rand::CryptoRng;
use zeroize::Zeroizing;

use crate::ring::Poly;
use crate::{KeyShare, Scheme};

impl Scheme {
    /// Shares `secret` among the first `seats` points.
    pub(crate) fn split(
        &self,
        secret: &[Poly],
        seats: usize,
        rng: &mut impl CryptoRng,
    ) -> Vec<KeyShare> {
        let ring = &self.ring;
        let mut shares = vec![KeyShare(Zeroizing::default()); seats];
        for constant in secret {
            let higher = (1..self.params.threshold).map(|_| ring.uniform(rng));
            let higher = Zeroizing::new(higher.collect::<Vec<_>>());
            // Σ c_j·ω^(jk) = Σ c_j - Σ c_j·(1 - ω^(jk)), and the second factors are in a table.
            let mut total = Zeroizing::new(constant.clone());
            higher.iter().for_each(|coefficient| ring.add(&mut total, 1, coefficient));
            for (seat, share) in shares.iter_mut().enumerate() {
                let mut value = Poly::clone(&total);
                let factors = (1..).map(|j| &self.differences[j * seat % self.params.points]);
                ring.add(&mut value, -1, &Zeroizing::new(ring.dot(&*higher, factors)));
                share.0.push(value);
            }
        }
        shares
    }

    /// The weight of each of `seats` in the value at zero.
    ///
    /// The product runs over the other seats or over the absent points, whichever are fewer
    /// (Remark 7).
    pub(crate) fn lagrange(&self, seats: &[usize]) -> Vec<Poly> {
        let (ring, points) = (&self.ring, self.params.points);
        let absent: Vec<usize> = (0..points).filter(|point| !seats.contains(point)).collect();
        let (others, table, divisor) = match absent.len() < seats.len() - 1 {
            true => (&absent[..], &self.differences, points as u64),
            false => (seats, &self.inverse_differences, 1),
        };
        let start = ring
            .scale(ring.forward(ring.small([1])), &ring.constant(|limb| limb.reciprocal(divisor)));
        let weight = |&seat: &usize| {
            let factors = others.iter().filter(|&&other| other != seat);
            let factors = factors.map(|other| &table[(points + seat - other) % points]);
            factors.fold(start.clone(), |product, factor| ring.dot([&product], [factor]))
        };
        seats.iter().map(weight).collect()
    }
}
