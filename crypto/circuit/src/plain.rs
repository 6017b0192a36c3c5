//! Runs a circuit on plain integers, for tests of the planner and of contracts.

use crate::{Backend, Circuit, Rotation, U256, digit_count};

struct Plain;

impl Backend for Plain {
    type Digit = i32;

    fn capacity(&self) -> (usize, usize) {
        (2, 8)
    }

    fn linear(&self, terms: &[(&i32, i32)], constant: i32) -> i32 {
        constant + terms.iter().map(|&(digit, coefficient)| digit * coefficient).sum::<i32>()
    }

    fn rotate(&self, batch: Vec<(&Rotation, i32)>) -> Vec<Vec<i32>> {
        let taps = |(rotation, input): (&Rotation, i32)| {
            assert!((0..rotation.span as i32).contains(&input), "{input} is outside {rotation:?}");
            let entries = &rotation.table[input as usize..];
            rotation.taps.iter().map(|tap| entries[tap.offset].into()).collect()
        };
        batch.into_iter().map(taps).collect()
    }
}

/// The digits of `value`, from the low one up.
pub fn to_digits(value: U256, bits: u16) -> impl Iterator<Item = u8> {
    (0..digit_count(bits)).map(move |index| (value >> (2 * index)).byte(0) & 3)
}

/// The number with these digits.
pub fn from_digits(digits: impl DoubleEndedIterator<Item = u8>) -> U256 {
    digits.rfold(U256::ZERO, |high, digit| {
        assert!(digit < 4, "{digit} is not a 2-bit digit");
        (high << 2) | U256::from(digit)
    })
}

/// Evaluates `circuit` on sources given as `(value, width)`. Panics if a lookup leaves its range.
pub fn evaluate(circuit: &Circuit, sources: &[(U256, u16)]) -> Vec<U256> {
    let digits = sources.iter().flat_map(|&(value, bits)| to_digits(value, bits)).map(i32::from);
    let outputs = crate::evaluate(&Plain, circuit, digits);
    outputs.into_iter().map(|digits| from_digits(digits.into_iter().map(|x| x as u8))).collect()
}
