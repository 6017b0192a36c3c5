//! Parameters for any committee, from the constraints of the paper's Corollary 1.
//!
//! Every quantity here is a base-2 logarithm. Gaussian widths are σ·√(2π).

use std::f64::consts::{LN_2, PI, TAU};

use crypto_bigint::U64;
use crypto_primes::Flavor;

use crate::ring::LIMB_BITS;

use crate::{Params, PreprocParams};

/// Computational security in bits (λ).
const SECURITY: f64 = 128.0;
/// The greatest rank of a key share or a tag that is tried.
const MAX_RANK: usize = 128;

/// Preproc's shapes from the cheapest up: degree, limbs, digits, limbs a digit, grouping.
/// A ternary key keeps 128-bit security up to 212 bits at degree 8192, and 426 at 16384.
const SHAPES: [(usize, usize, usize, usize, usize); 5] = [
    (8192, 4, 3, 1, 2),
    (8192, 4, 3, 1, 1),
    (16384, 8, 1, 4, 1),
    (16384, 8, 2, 3, 1),
    (16384, 8, 3, 2, 1),
];

fn log(value: usize) -> f64 {
    (value as f64).log2()
}

fn sum(terms: &[f64]) -> f64 {
    let top = terms.iter().copied().fold(f64::MIN, f64::max);
    top + terms.iter().map(|term| (term - top).exp2()).sum::<f64>().log2()
}

/// The quality of the Kth roots of unity as a subtractive set (Lemma 4).
struct Quality {
    xi: f64,
    rho: f64,
    theta: f64,
    gamma: f64,
}

impl Quality {
    fn new(threshold: usize, points: usize) -> Self {
        let squares = |function: fn(f64) -> f64, twice_count: usize| {
            (1..=twice_count / 2)
                .map(|k| 2.0 * function(PI * k as f64 / points as f64).log2())
                .sum::<f64>()
        };
        let (xi, others) = (log(threshold.next_power_of_two()), (threshold - 1) as f64);
        let leading = others + squares(f64::cos, threshold - 2);
        let rest =
            squares(f64::cos, threshold.saturating_sub(3)) - squares(f64::sin, threshold - 1);
        let row = sum(&[2.0 * leading, others.log2() + 2.0 * rest]);
        Self {
            xi,
            rho: xi - others - squares(f64::sin, threshold),
            theta: xi + leading,
            gamma: xi + sum(&[log(points - threshold + 1) + row, 0.0]) / 2.0,
        }
    }
}

/// The largest primes below 2^50 that are 1 modulo `step`.
fn primes(count: usize, step: u64) -> Vec<u64> {
    let is_prime = |&n: &u64| crypto_primes::is_prime(Flavor::Any, &U64::from(n));
    (1..).map(|k| (1 << LIMB_BITS) + 1 - k * step).filter(is_prime).take(count).collect()
}

impl Params {
    fn log_modulus(&self) -> f64 {
        self.primes[..self.limbs].iter().map(|&prime| (prime as f64).log2()).sum()
    }

    /// Constraint 4: the noise of any subset's combination stays within half a message.
    fn is_correct(&self, quality: &Quality) -> bool {
        let from_key = log(self.width) / 2.0
            + 2.0 * quality.xi
            + f64::from(self.log_key_width)
            + LIMB_BITS as f64
            - 1.0;
        let flooding = sum(&[self.log_flooding_width.into(), f64::from(self.dropped_bits) - 1.0]);
        let spread = sum(&[from_key, log(self.threshold) / 2.0 + quality.rho + flooding]);
        let modulus = (self.message_modulus as f64).log2();
        let noise = sum(&[
            modulus,
            2.0 * quality.xi + self.log_noise_bound(),
            (log(self.degree) + SECURITY.log2()) / 2.0 + spread,
        ]);
        noise <= self.log_modulus() - 1.0 - modulus
    }

    /// Constraints 6 and 7: the least rank at which LWE is hard, given what leaks about its noise
    /// (as an inverse squared width) on a lattice of `smoothed` ring elements.
    fn hard_rank(&self, leak: f64, smoothed: usize) -> Option<usize> {
        let (threshold, queries) = (self.threshold as f64, f64::from(self.log_queries).exp2());
        let epsilon = f64::from(self.statistical_bits)
            + 3.0
            + ((3.0 + threshold * self.points as f64) * queries + 3.0 * threshold).log2();
        let smoothing = (2.0 * (log(2 * self.degree * smoothed) + epsilon) * LN_2 / PI).log2();
        let width = ((1.0 - (smoothing + leak).min(0.0).exp2()).log2() - leak) / 2.0 - 0.01;
        // A fit to the lattice estimator at 128 bits.
        let (modulus, gap) = (self.log_modulus(), self.log_modulus() - width + TAU.log2() / 2.0);
        let rank = (40.0 * gap * gap / modulus / self.degree as f64).ceil();
        (width >= smoothing / 2.0 && rank <= MAX_RANK as f64).then_some((rank as usize).max(1))
    }

    /// Chooses the noise widths and ranks for the modulus that is set.
    fn complete(mut self, quality: &Quality) -> Option<Self> {
        let (queries, degree, points) =
            (f64::from(self.log_queries), log(self.degree), log(self.points));
        // Constraint 5.
        let flooding = (f64::from(self.statistical_bits)
            + (queries + degree + points) / 2.0
            + degree
            + self.log_noise_bound()
            + quality.theta)
            .ceil();
        (self.log_flooding_width, self.dropped_bits) = (flooding as u32, flooding as u32);
        self.tag_rank = self.hard_rank(2.0 * (quality.gamma - flooding), self.threshold)?;
        self.width = (self.packed_rank + self.tag_rank) * self.limbs;
        let leak = queries + points + log(self.width) - 1.0
            + 2.0 * (degree + quality.gamma + LIMB_BITS as f64 - flooding);
        let with_key_width = |log_key_width: u32| {
            let share_rank =
                self.hard_rank(sum(&[leak, -2.0 * f64::from(log_key_width)]), self.width)?;
            Some(Self { log_key_width, share_rank, ..self.clone() })
                .filter(|set| set.is_correct(quality) && set.share_bits() <= 128)
        };
        (4..flooding as u32).filter_map(with_key_width).min_by_key(|set| set.share_rank)
    }

    /// The set with the cheapest Preproc, and then the smallest modulus, that meets every constraint.
    pub(crate) fn derive(
        threshold: usize,
        points: usize,
        degree: usize,
        like: &Self,
    ) -> Option<Self> {
        let quality = Quality::new(threshold, points);
        SHAPES.into_iter().find_map(|(ring, count, digits, digit_limbs, grouping)| {
            let step = (2 * ring as u64)
                .max(like.message_modulus * (threshold.next_power_of_two() as u64).pow(2));
            let base = Self {
                name: format!("{threshold}/{points} derived for degree {degree}"),
                threshold,
                points,
                degree,
                primes: primes(count, step),
                packed_rank: ring / degree,
                preproc: PreprocParams {
                    degree: ring,
                    digits,
                    digit_limbs,
                    grouping,
                    ..like.preproc
                },
                ..like.clone()
            };
            (2..=count).find_map(|limbs| Self { limbs, ..base.clone() }.complete(&quality))
        })
    }
}
