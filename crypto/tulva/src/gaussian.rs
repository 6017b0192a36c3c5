//! Wide discrete Gaussians, exact down to the lowest bit.
//!
//! A scaled floating-point sample would leave the low bits empty, and they are the ones that hide
//! the key. `Σ 2^i·x_i` over `i < J`, with each `x_i` of weight exp(-πx²/192), has width 2^(J+3).

use std::sync::LazyLock;

use fhenode_lanes::dispatch;
use num_bigint::BigInt;
use rand::CryptoRng;
use zeroize::Zeroizing;

use crate::ring::{Poly, Ring};

/// The greatest magnitude of a narrow sample. The next has weight 2^-187.
const TAIL: usize = 88;
/// Fixed-point bits that the table is computed in.
const PRECISION: usize = 320;
/// Narrow samples that are added up as integers: their sum stays below 2^40.
const RUN: u32 = 32;
const WORD: u64 = u64::MAX >> 1;

/// The probability of each magnitude or a lower one, in three 63-bit words from the low one up.
static CUMULATIVE: LazyLock<Vec<[u64; 3]>> = LazyLock::new(|| {
    let one = BigInt::from(1) << PRECISION;
    let arctan_of_inverse = |x: i64| -> BigInt {
        let powers = std::iter::successors(Some(&one / x), |power| Some(power / -(x * x)));
        powers.zip(0..PRECISION).map(|(power, k)| power / (2 * k + 1)).sum()
    };
    let exponent = (arctan_of_inverse(5) * 16 - arctan_of_inverse(239) * 4) / -192;
    let (mut ratio, mut term) = (BigInt::ZERO, one.clone());
    for k in 1..PRECISION {
        ratio += &term;
        term = ((term * &exponent) >> PRECISION) / k;
    }
    // Successive weights differ by the odd powers of exp(-π/192).
    let square = (&ratio * &ratio) >> PRECISION;
    let (mut weight, mut sums) = (one.clone(), vec![one]);
    for magnitude in 0..TAIL {
        weight = (weight * &ratio) >> PRECISION;
        ratio = (ratio * &square) >> PRECISION;
        sums.push(&sums[magnitude] + &weight * 2);
    }
    let words = |sum: &BigInt| {
        let fraction = (sum << 189u32) / &sums[TAIL];
        [0, 63, 126]
            .map(|shift: u32| (&fraction >> shift).iter_u64_digits().next().unwrap_or(0) & WORD)
    };
    sums[..TAIL].iter().map(words).collect()
});

/// Sets each sum to twice itself plus a narrow sample, reading the whole table for every one.
fn shift_in(sums: &mut [i64], rng: &mut impl CryptoRng) {
    const AT_ONCE: usize = 32;
    let table = &CUMULATIVE[..];
    for sums in sums.chunks_mut(AT_ONCE) {
        let draws = Zeroizing::new([[(); AT_ONCE]; 3].map(|row| row.map(|()| rng.next_u64())));
        let draws = &*draws;
        dispatch!(|_simd,
                   table: &'a [[u64; 3]],
                   draws: &'a [[u64; AT_ONCE]; 3],
                   sums: &'a mut [i64]|
         -> () {
            let mut below = [0u64; AT_ONCE];
            for entry in table {
                for (lane, count) in below.iter_mut().enumerate() {
                    let mut borrow = 0;
                    for word in 0..3 {
                        borrow = (draws[word][lane] & WORD)
                            .wrapping_sub(entry[word])
                            .wrapping_sub(borrow)
                            >> 63;
                    }
                    *count = count.wrapping_add(borrow);
                }
            }
            for (lane, sum) in sums.iter_mut().enumerate() {
                let (magnitude, sign) =
                    ((TAIL as u64).wrapping_sub(below[lane]) as i64, draws[0][lane] as i64 >> 63);
                *sum = (*sum << 1).wrapping_add((magnitude ^ sign).wrapping_sub(sign));
            }
        });
    }
}

/// A polynomial whose coefficients have density proportional to exp(-πx²/4^`log_width`).
pub fn sample(ring: &Ring, log_width: u32, rng: &mut impl CryptoRng) -> Poly {
    let (mut poly, mut left) = (ring.zero(), log_width - 3);
    while left > 0 {
        let run = left.min(RUN);
        let mut sums = Zeroizing::new(vec![0; ring.degree]);
        (0..run).for_each(|_| shift_in(&mut sums, rng));
        poly = ring.scale(poly, &ring.constant(|limb| limb.scalar(1 << run)));
        ring.add(&mut poly, 1, &Zeroizing::new(ring.small(sums.iter().copied())));
        left -= run;
    }
    poly
}
