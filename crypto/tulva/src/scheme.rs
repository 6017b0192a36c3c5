//! What every party derives from a parameter set.

use crate::Params;
use crate::ring::{Poly, Ring};

/// A parameter set with its tables.
pub struct Scheme {
    pub(crate) params: Params,
    pub(crate) ring: Ring,
    /// The slots of `1 - ω^d`, where ω is a primitive Kth root of unity.
    pub(crate) differences: Vec<Poly>,
    /// The slots of their inverses, for `d` other than 0.
    pub(crate) inverse_differences: Vec<Poly>,
}

impl Scheme {
    /// Builds the tables.
    pub fn new(params: Params) -> Self {
        let ring = Ring::new(params.degree, &params.primes[..params.limbs]);
        let (points, step) = (params.points, 2 * params.degree / params.points);
        // The slots of `Σ coefficient · ω^power`.
        let sum = |terms: &mut dyn Iterator<Item = (usize, i64)>| {
            let mut coefficients = vec![0; params.degree];
            for (power, coefficient) in terms {
                let power = power % points * step;
                coefficients[power % params.degree] +=
                    if power < params.degree { coefficient } else { -coefficient };
            }
            ring.forward(ring.small(coefficients))
        };
        let differences = (0..points).map(|d| sum(&mut [(0, 1), (d, -1)].into_iter())).collect();
        // 1 / (1 - w) = -(1/K) Σ j·w^j for any Kth root of unity w other than 1.
        let share = ring.constant(|limb| -limb.reciprocal(points as u64));
        let inverse =
            |d: usize| ring.scale(sum(&mut (0..points).map(|j| (j * d, j as i64))), &share);
        let inverse_differences = (0..points).map(inverse).collect();
        Self { params, ring, differences, inverse_differences }
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        &self.params
    }
}
