//! Logic, selection, shifts and rotations.

use super::arithmetic::remainder;
use super::number::Number;
use crate::netlist::Netlist;
use crate::signal::Signal;
use crate::{Kind, U256};

pub fn digitwise(
    net: &mut Netlist,
    a: &Number,
    b: &Number,
    function: impl Fn(i32, i32) -> i32,
) -> Number {
    Number::from_fn(a.bits, |index| net.lookup2(&a.digits[index], &b.digits[index], &function))
}

/// `if condition { a } else { b }`.
pub fn select(net: &mut Netlist, condition: &Signal, a: &Number, b: &Number) -> Number {
    if let Some(known) = condition.as_constant() {
        return if known == 1 { a.clone() } else { b.clone() };
    }
    Number::from_fn(a.bits, |index| {
        let (x, y) = (&a.digits[index], &b.digits[index]);
        match (x.as_constant(), y.as_constant()) {
            (_, Some(y)) => net.lookup2(condition, x, |c, x| if c == 1 { x } else { y }),
            (Some(x), _) => net.lookup2(condition, y, |c, y| if c == 1 { x } else { y }),
            _ if x == y => x.clone(),
            _ => {
                // y + c·(x - y) takes one lookup. It is refreshed only where its noise demands.
                let packed = net.combine(&[(2, x), (-2, y), (1, condition)]);
                let change = net.lookup(&packed, |value| (value & 1) * (value >> 1));
                net.combine(&[(1, y), (1, &change)]).within(x.low.min(y.low), x.high.max(y.high))
            }
        }
    })
}

/// A barrel shifter. Public bits of `places` fold away.
pub fn shift(net: &mut Netlist, kind: Kind, a: &Number, places: &Number) -> Number {
    let width = U256::from(a.bits);
    if let Some(places) = places.as_constant() {
        return shift_public(net, kind, a, (places % width).to());
    }
    let places = remainder(net, places, width);
    let mut result = a.clone();
    for stage in 0..a.bits.next_power_of_two().ilog2() as usize {
        let chosen = net.lookup(&places.digit(stage / 2), |x| (x >> (stage % 2)) & 1);
        let moved = shift_public(net, kind, &result, 1 << stage);
        result = select(net, &chosen, &moved, &result);
    }
    result
}

fn shift_public(net: &mut Netlist, kind: Kind, a: &Number, places: usize) -> Number {
    let width = usize::from(a.bits);
    a.gather(net, a.bits, |i| match kind {
        Kind::Shl => i.checked_sub(places),
        Kind::Shr => Some(i + places),
        Kind::Rotl => Some((i + width - places) % width),
        _ => Some((i + places) % width),
    })
}
