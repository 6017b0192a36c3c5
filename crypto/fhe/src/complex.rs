//! Complex arithmetic in every lane, in the fused forms that the FFT is made of.

use std::f64::consts::FRAC_1_SQRT_2;

use pulp::Simd;

/// One strip of complex numbers.
#[derive(Clone, Copy)]
pub struct Complex<S: Simd> {
    pub re: S::f64s,
    pub im: S::f64s,
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn splat(simd: S, [re, im]: [f64; 2]) -> Self {
        Self { re: simd.splat_f64s(re), im: simd.splat_f64s(im) }
    }

    /// `self · w`, or `self · conj(w)` for the inverse.
    #[inline(always)]
    pub fn times<const INVERSE: bool>(self, simd: S, w: Self) -> Self {
        let (re, im) = (simd.mul_f64s(self.re, w.re), simd.mul_f64s(self.im, w.re));
        match INVERSE {
            false => Self {
                re: simd.negate_mul_add_f64s(self.im, w.im, re),
                im: simd.mul_add_f64s(self.re, w.im, im),
            },
            true => Self {
                re: simd.mul_add_f64s(self.im, w.im, re),
                im: simd.negate_mul_add_f64s(self.re, w.im, im),
            },
        }
    }

    /// `self + x · y`.
    #[inline(always)]
    pub fn plus_product(self, simd: S, x: Self, y: Self) -> Self {
        Self {
            re: simd.negate_mul_add_f64s(x.im, y.im, simd.mul_add_f64s(x.re, y.re, self.re)),
            im: simd.mul_add_f64s(x.re, y.im, simd.mul_add_f64s(x.im, y.re, self.im)),
        }
    }

    /// `(self + other, self - other)`.
    #[inline(always)]
    pub fn spread(self, simd: S, other: Self) -> (Self, Self) {
        (
            Self { re: simd.add_f64s(self.re, other.re), im: simd.add_f64s(self.im, other.im) },
            Self { re: simd.sub_f64s(self.re, other.re), im: simd.sub_f64s(self.im, other.im) },
        )
    }

    /// `(self + i·other, self - i·other)`.
    #[inline(always)]
    pub fn spread_i(self, simd: S, other: Self) -> (Self, Self) {
        let (sum, difference) = self.spread(simd, Self { re: other.im, im: other.re });
        (Self { re: difference.re, im: sum.im }, Self { re: sum.re, im: difference.im })
    }

    /// `(self + other/√2, self - other/√2)`.
    #[inline(always)]
    pub fn spread_diagonal(self, simd: S, other: Self) -> (Self, Self) {
        let k = simd.splat_f64s(FRAC_1_SQRT_2);
        (
            Self {
                re: simd.mul_add_f64s(k, other.re, self.re),
                im: simd.mul_add_f64s(k, other.im, self.im),
            },
            Self {
                re: simd.negate_mul_add_f64s(k, other.re, self.re),
                im: simd.negate_mul_add_f64s(k, other.im, self.im),
            },
        )
    }
}
