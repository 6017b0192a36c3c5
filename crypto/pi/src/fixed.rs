//! The (p, q) fixed-point encoding (section 4.1), and the truncate-mapping into blocks (4.2).

use rand::RngExt;

/// One side's half of a secret value. Arithmetic wraps.
pub type Word = ruint::aliases::U256;

/// The width of an input (p).
pub const INPUT_BITS: usize = 64;
/// The fraction bits of every secret value (q).
pub const FRACTION: usize = 32;
/// The fraction bits of public coefficients. With only 32, grids are off by 5e-4.
pub const COEFFICIENT_FRACTION: usize = 40;
/// How much wider a mask is than what it hides. A run draws up to 2^33 masks.
pub const MASK_MARGIN: usize = 64;
/// The widest value that can be masked within a word.
pub const MAX_BITS: usize = Word::BITS - MASK_MARGIN - 1;
/// Inputs lie strictly between this and its negative.
pub const INPUT_BOUND: f64 = (1u64 << (INPUT_BITS - FRACTION - 1)) as f64;

/// 2^`bits`.
pub fn power(bits: usize) -> Word {
    Word::ONE << bits
}

/// `value` modulo 2^256.
pub fn signed(value: i64) -> Word {
    let (low, high) = (value as u64, (value >> 63) as u64);
    Word::from_limbs([low, high, high, high])
}

/// All ones if the lowest bit of `bit` is set, and else zero, without a branch.
pub fn spread(bit: u8) -> Word {
    signed(-i64::from(bit & 1))
}

/// Equation 13, with the sign bit flipped so that every valid input lies in 0 to 2^p.
pub fn encode(value: f64) -> Option<Word> {
    let scaled = (value * (1u64 << FRACTION) as f64).round() as i64;
    (value.abs() < INPUT_BOUND).then(|| signed(scaled) + power(INPUT_BITS - 1))
}

/// The inverse, for a value that is `bits` wide. The paper's equation 14 misreads negatives.
pub fn decode(word: Word, bits: usize) -> f64 {
    let zero = power(bits - 1);
    let magnitude = f64::from(word.abs_diff(zero)) / (1u64 << FRACTION) as f64;
    if word < zero { -magnitude } else { magnitude }
}

/// Equation 18: the block of `width` bits that begins at bit `start`.
pub fn block(word: Word, start: usize, width: usize) -> Word {
    (word >> start) & (power(width) - Word::ONE)
}

/// A mask for a signed value of `bits`. Their sum is positive, and narrower than [`slot_bits`].
pub fn mask(bits: usize) -> Word {
    block(Word::from_limbs(rand::rng().random()), 0, bits + MASK_MARGIN) + power(bits)
}

/// The room that a masked value of `bits` takes.
pub fn slot_bits(bits: usize) -> usize {
    bits + MASK_MARGIN + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoding_keeps_signs_and_refuses_what_does_not_fit() {
        for value in [0.0, 1.5, -1.5, -(0.5f64.powi(32)), INPUT_BOUND - 0.25, 0.25 - INPUT_BOUND] {
            let word = encode(value).expect("within bounds");
            assert!(word < power(INPUT_BITS) && decode(word, INPUT_BITS) == value);
        }
        assert!([INPUT_BOUND, -INPUT_BOUND, f64::NAN, f64::INFINITY].map(encode) == [None; 4]);
    }

    #[test]
    fn the_papers_example_splits_as_printed() {
        let blocks = [(4, 1), (2, 2), (0, 2)].map(|(at, width)| block(Word::from(23), at, width));
        assert_eq!(blocks, [1, 1, 3].map(Word::from));
    }
}
