//! Sums, differences, products and division by a public value.

use std::collections::VecDeque;

use ruint::Uint;

use super::number::Number;
use crate::netlist::Netlist;
use crate::signal::Signal;
use crate::{U256, digit_count, digit_mask};

/// Terms waiting to be added, by digit position. What lands past the top is dropped.
struct Columns {
    bits: u16,
    terms: Vec<VecDeque<Signal>>,
}

impl Columns {
    fn new(bits: u16) -> Self {
        Self { bits, terms: vec![VecDeque::new(); digit_count(bits)] }
    }

    fn push(&mut self, position: usize, term: Signal) {
        if let Some(column) = self.terms.get_mut(position).filter(|_| term.high > 0) {
            column.push_back(term);
        }
    }

    fn push_row(&mut self, position: usize, row: &Number) {
        for (index, digit) in row.digits.iter().enumerate() {
            self.push(position + index, digit.clone());
        }
    }

    /// Two digits and a carry span 8 values, so their sum and carry come from one rotation.
    fn total(mut self, net: &mut Netlist) -> Number {
        Number::from_fn(self.bits, |position| {
            loop {
                let sum = net.take_sum(&mut self.terms[position]);
                let digit = net.lookup(&sum, |x| x & digit_mask(self.bits, position));
                self.push(position + 1, net.lookup(&sum, |x| x >> 2));
                if self.terms[position].is_empty() {
                    return digit;
                }
                self.push(position, digit);
            }
        })
    }
}

/// The sum of `rows`, modulo 2^`bits`.
pub fn sum(net: &mut Netlist, rows: &[Number], bits: u16) -> Number {
    let mut columns = Columns::new(bits);
    rows.iter().for_each(|row| columns.push_row(0, row));
    columns.total(net)
}

/// `a - b`, and whether `a < b`.
pub fn subtract(net: &mut Netlist, a: &Number, b: &Number) -> (Number, Signal) {
    let mut borrow = Signal::constant(0);
    let difference = Number::from_fn(a.bits, |index| {
        let column = net.combine(&[(1, &a.digits[index]), (-1, &b.digits[index]), (-1, &borrow)]);
        borrow = net.lookup(&column, |x| i32::from(x < 0));
        net.lookup(&column, |x| x & digit_mask(a.bits, index))
    });
    (difference, borrow)
}

pub fn multiply(net: &mut Netlist, a: &Number, b: &Number) -> Number {
    if b.as_constant().is_some() {
        return multiply_public(net, a, b, a.bits);
    }
    if a.as_constant().is_some() {
        return multiply_public(net, b, a, a.bits);
    }
    let mut columns = Columns::new(a.bits);
    for (i, x) in a.digits.iter().enumerate() {
        for (j, y) in b.digits[..a.digits.len() - i].iter().enumerate() {
            columns.push(i + j, net.lookup2(x, y, |x, y| (x * y) & digit_mask(a.bits, i + j)));
            columns.push(i + j + 1, net.lookup2(x, y, |x, y| (x * y) >> 2));
        }
    }
    columns.total(net)
}

/// `a * factor` modulo 2^`bits`: one shifted row of `a`, `2a` or `3a` for each public digit.
fn multiply_public(net: &mut Netlist, a: &Number, factor: &Number, bits: u16) -> Number {
    let wide = bits.min(a.bits + 2);
    let double = a.gather(net, wide, |i| i.checked_sub(1));
    let triple = sum(net, &[a.clone(), double.clone()], wide);
    let mut columns = Columns::new(bits);
    for (position, digit) in factor.digits.iter().enumerate() {
        match digit.low {
            1 => columns.push_row(position, a),
            2 => columns.push_row(position, &double),
            3 => columns.push_row(position, &triple),
            _ => {}
        }
    }
    columns.total(net)
}

/// Multiplies by a reciprocal (Granlund and Montgomery 1994, Theorem 4.2).
pub fn divide(net: &mut Netlist, a: &Number, divisor: U256) -> Number {
    type Wide = Uint<576, 9>;
    let log = (divisor - U256::ONE).bit_len();
    if divisor.is_power_of_two() {
        return a.gather(net, a.bits, |i| Some(i + log));
    }
    // An even shift keeps whole digits, and a longer one is only more exact.
    let shift = (usize::from(a.bits) + log).next_multiple_of(2);
    let reciprocal = Number::constant((Wide::ONE << shift) / Wide::from(divisor) + Wide::ONE);
    let product = multiply_public(net, a, &reciprocal, a.bits + reciprocal.bits);
    product.gather(net, a.bits, |i| Some(i + shift))
}

pub fn remainder(net: &mut Netlist, a: &Number, divisor: U256) -> Number {
    // The remainder is below the divisor, so only that many bits need computing.
    let bits = (divisor - U256::ONE).bit_len() as u16;
    if bits > a.bits {
        return a.clone();
    }
    let mut low = a.resize(net, bits);
    if !divisor.is_power_of_two() {
        let quotient = divide(net, a, divisor);
        let multiple = multiply_public(net, &quotient, &Number::constant(divisor), bits);
        low = subtract(net, &low, &multiple).0;
    }
    low.resize(net, a.bits)
}
