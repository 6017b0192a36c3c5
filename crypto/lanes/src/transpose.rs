//! The 8 × 8 transposition, which is the one step that `pulp` has no portable form of.

use pulp::Simd;

use crate::{Row, WIDTH};

/// Swaps rows and columns.
#[inline(always)]
pub fn transpose<S: Simd>(_: S, rows: &[Row; WIDTH]) -> [Row; WIDTH] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: on x86-64, only `pulp`'s proofs of AVX-512 and of AVX2 have these lane counts.
    match S::F64_LANES {
        8 => return unsafe { x86::avx512(rows) },
        4 => return unsafe { x86::avx2(rows) },
        _ => {}
    }
    let mut out = [Row::ZERO; WIDTH];
    for (i, row) in rows.iter().enumerate() {
        for (j, column) in out.iter_mut().enumerate() {
            column.0[i] = row.0[j];
        }
    }
    out
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use crate::Row;

    #[inline(always)]
    pub unsafe fn avx512(rows: &[Row; 8]) -> [Row; 8] {
        let mut x: [__m512d; 8] = cast(*rows);
        // SAFETY: the caller vouches for AVX-512.
        unsafe {
            for i in [0, 2, 4, 6] {
                (x[i], x[i + 1]) =
                    (_mm512_unpacklo_pd(x[i], x[i + 1]), _mm512_unpackhi_pd(x[i], x[i + 1]));
            }
            for (i, j) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
                let even = _mm512_shuffle_f64x2::<0b10_00_10_00>(x[i], x[j]);
                (x[i], x[j]) = (even, _mm512_shuffle_f64x2::<0b11_01_11_01>(x[i], x[j]));
            }
        }
        cast(x)
    }

    #[inline(always)]
    pub unsafe fn avx2(rows: &[Row; 8]) -> [Row; 8] {
        let x: [[__m256d; 2]; 8] = cast(*rows);
        let mut out = x;
        for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (tile, to) = (&x[4 * down..], &mut out[4 * across..]);
            let [a, b, c, d] = [tile[0][across], tile[1][across], tile[2][across], tile[3][across]];
            // SAFETY: the caller vouches for AVX2.
            unsafe {
                let even = (_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d));
                let odd = (_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d));
                to[0][down] = _mm256_permute2f128_pd::<0x20>(even.0, even.1);
                to[1][down] = _mm256_permute2f128_pd::<0x20>(odd.0, odd.1);
                to[2][down] = _mm256_permute2f128_pd::<0x31>(even.0, even.1);
                to[3][down] = _mm256_permute2f128_pd::<0x31>(odd.0, odd.1);
            }
        }
        cast(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(simd: impl Simd) {
        let matrix = |down: usize, across: usize| -> [Row; 8] {
            std::array::from_fn(|i| Row(std::array::from_fn(|j| (down * i + across * j) as f64)))
        };
        assert_eq!(transpose(simd, &matrix(8, 1)), matrix(1, 8));
    }

    #[test]
    fn every_instruction_set_transposes() {
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        {
            pulp::x86::V3::try_new().into_iter().for_each(check);
            pulp::x86::V4::try_new().into_iter().for_each(check);
        }
    }
}
