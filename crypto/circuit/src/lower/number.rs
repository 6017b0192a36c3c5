//! An integer as a row of 2-bit digits.

use ruint::Uint;

use crate::netlist::Netlist;
use crate::signal::Signal;
use crate::{U256, digit_count, digit_mask};

#[derive(Clone, Debug)]
pub struct Number {
    pub bits: u16,
    /// From the low digit up. Each lies in `0..=digit_mask(bits, index)`, but need not be fresh.
    pub digits: Vec<Signal>,
}

impl Number {
    pub fn from_fn(bits: u16, digit: impl FnMut(usize) -> Signal) -> Self {
        Self { bits, digits: (0..digit_count(bits)).map(digit).collect() }
    }

    pub fn source(net: &mut Netlist, bits: u16) -> Self {
        Self::from_fn(bits, |index| net.source(digit_mask(bits, index)))
    }

    /// A public number, at the least width that holds it.
    pub fn constant<const BITS: usize, const LIMBS: usize>(value: Uint<BITS, LIMBS>) -> Self {
        let bit = |position| i32::from(value.bit(position));
        Self::from_fn(value.bit_len().max(1) as u16, |index| {
            Signal::constant(bit(2 * index) + 2 * bit(2 * index + 1))
        })
    }

    pub fn zero(bits: u16) -> Self {
        Self::from_fn(bits, |_| Signal::constant(0))
    }

    pub fn boolean(signal: Signal) -> Self {
        Self { bits: 1, digits: vec![signal] }
    }

    pub fn as_constant(&self) -> Option<U256> {
        self.digits.iter().rev().try_fold(U256::ZERO, |high, digit| {
            Some((high << 2) | U256::from(digit.as_constant()?))
        })
    }

    /// Digit `index`, which is zero past the top.
    pub fn digit(&self, index: usize) -> Signal {
        self.digits.get(index).cloned().unwrap_or(Signal::constant(0))
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, net: &mut Netlist, bits: u16) -> Self {
        Self::from_fn(bits, |index| net.lookup(&self.digit(index), |x| x & digit_mask(bits, index)))
    }

    pub fn not(&self) -> Self {
        Self::from_fn(self.bits, |index| {
            self.digits[index].subtracted_from(digit_mask(self.bits, index))
        })
    }

    /// Rearranges bits: bit `i` of the result is bit `origin(i)` of `self`, or zero.
    pub fn gather(
        &self,
        net: &mut Netlist,
        bits: u16,
        origin: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        // Position `2 * digits` lies past the top, so it reads as zero.
        let nowhere = 2 * self.digits.len();
        let find = |i: usize| origin(i).filter(|_| i < usize::from(bits)).unwrap_or(nowhere);
        Self::from_fn(bits, |index| {
            let (low, high) = (find(2 * index), find(2 * index + 1));
            let join = |x: i32, y: i32| ((x >> (low % 2)) & 1) + 2 * ((y >> (high % 2)) & 1);
            match low / 2 == high / 2 {
                true => net.lookup(&self.digit(low / 2), |x| join(x, x)),
                false => net.lookup2(&self.digit(low / 2), &self.digit(high / 2), join),
            }
        })
    }
}
