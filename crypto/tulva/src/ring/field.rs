//! Exact arithmetic modulo a prime below 2^50, in doubles.
//!
//! Bounds below are multiples of p. A *reduced* value lies within 1/2, give or take a few units.
//! Nothing here branches on a value, except the functions on public integers at the end.

use fhenode_lanes::ROUNDER;
use pulp::Simd;

/// One prime, in every lane.
#[derive(Clone, Copy)]
pub struct Field<S: Simd> {
    pub simd: S,
    prime: S::f64s,
    inverse: S::f64s,
}

impl<S: Simd> Field<S> {
    #[inline(always)]
    pub fn new(simd: S, prime: u64) -> Self {
        let prime = prime as i64 as f64;
        Self { simd, prime: simd.splat_f64s(prime), inverse: simd.splat_f64s(1.0 / prime) }
    }

    /// `x - p·round(x/p)`, for `|x| < 2^51·p`.
    #[inline(always)]
    pub fn reduce(self, x: S::f64s) -> S::f64s {
        let (simd, rounder) = (self.simd, self.simd.splat_f64s(ROUNDER));
        let quotient = simd.sub_f64s(simd.mul_add_f64s(x, self.inverse, rounder), rounder);
        simd.negate_mul_add_f64s(quotient, self.prime, x)
    }

    /// `x · w`, for a reduced `w` and `|x| < 4`.
    ///
    /// The quotient's error and the product's low half each add at most `|x|/16`, so the result
    /// lies within `1/2 + |x|/8`.
    #[inline(always)]
    pub fn mul(self, x: S::f64s, w: S::f64s) -> S::f64s {
        let simd = self.simd;
        let high = simd.mul_f64s(x, w);
        simd.sub_f64s(self.reduce(high), simd.negate_mul_add_f64s(x, w, high))
    }

    /// `Σ x[i] · w[i]` for at most six reduced pairs, within 3.7.
    ///
    /// The sum is below 2^101, so an offset of 1.5·2^102 fixes its unit at 2^50. Each product then
    /// splits exactly into a part above that unit and a part below it.
    #[inline(always)]
    pub fn dot<const TERMS: usize>(self, x: &[S::f64s; TERMS], w: &[S::f64s; TERMS]) -> S::f64s {
        const { assert!(TERMS <= 6) };
        let simd = self.simd;
        let offset = simd.splat_f64s(ROUNDER * (1u64 << 50) as f64);
        let (mut high, mut low) = (offset, simd.splat_f64s(-0.0));
        for i in 0..TERMS {
            let next = simd.mul_add_f64s(x[i], w[i], high);
            low = simd.add_f64s(low, simd.mul_add_f64s(x[i], w[i], simd.sub_f64s(high, next)));
            high = next;
        }
        simd.add_f64s(self.reduce(simd.sub_f64s(high, offset)), low)
    }
}

/// The reduced double for `value`, which is below `2p`.
#[inline(always)]
pub fn centre(value: u64, prime: u64) -> f64 {
    let (value, prime) = (value as i64, prime as i64);
    value.wrapping_sub(prime & ((prime >> 1).wrapping_sub(value) >> 63)) as f64
}

/// The integer in `0..p` for a reduced double.
#[inline(always)]
pub fn canonical(value: f64, prime: u64) -> u64 {
    let value = value as i64;
    value.wrapping_add(prime as i64 & (value >> 63)) as u64
}

pub fn product_vartime(a: u64, b: u64, prime: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(prime)) as u64
}

pub fn power_vartime(base: u64, exponent: u64, prime: u64) -> u64 {
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, |result, bit| {
        let square = product_vartime(result, result, prime);
        if exponent >> bit & 1 == 1 { product_vartime(square, base, prime) } else { square }
    })
}

pub fn inverse_vartime(value: u64, prime: u64) -> u64 {
    power_vartime(value, prime - 2, prime)
}
