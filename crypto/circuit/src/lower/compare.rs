//! Order, equality and counting.

use std::collections::VecDeque;

use super::arithmetic::{subtract, sum};
use super::number::Number;
use crate::U256;
use crate::netlist::Netlist;
use crate::signal::Signal;

/// `function(a - b)` on each four bits, which fit one table when either side is public.
fn against_public(
    net: &mut Netlist,
    a: &Number,
    b: &Number,
    function: impl Fn(i32) -> i32,
) -> Option<Vec<Signal>> {
    let (hidden, public, sign) = match (a.as_constant(), b.as_constant()) {
        (_, Some(_)) => (a, b, 1),
        (Some(_), _) => (b, a, -1),
        _ => return None,
    };
    let results = (0..a.digits.len()).step_by(2).map(|index| {
        let known = public.digit(index).low + 4 * public.digit(index + 1).low;
        let (low, high) = (hidden.digit(index), hidden.digit(index + 1));
        net.lookup2(&low, &high, |x, y| function(sign * (x + 4 * y - known)))
    });
    Some(results.collect())
}

/// Whether `a < b`.
pub fn less(net: &mut Netlist, a: &Number, b: &Number) -> Signal {
    if a.bits <= 4
        && let Some(mut only) = against_public(net, a, b, |x| i32::from(x < 0))
    {
        return only.swap_remove(0);
    }
    let Some(signs) = against_public(net, a, b, i32::signum) else {
        return subtract(net, a, b).1;
    };
    // With weights 1, 2, 4, the highest sign that is not zero outweighs all below it.
    let mut signs = VecDeque::from(signs);
    let mut borrow = Signal::constant(0);
    while let Some(lowest) = signs.pop_front() {
        let mut total = net.combine(&[(1, &lowest), (-1, &borrow)]);
        for weight in [2, 4] {
            match signs.front().map(|sign| total.plus(weight, sign)) {
                Some(longer) if net.fits(&longer) => total = longer,
                _ => break,
            }
            signs.pop_front();
        }
        borrow = net.lookup(&total, |x| i32::from(x < 0));
    }
    borrow
}

/// Whether `a` equals any of `set`.
pub fn is_in(net: &mut Netlist, a: &Number, set: &[Number]) -> Signal {
    let matches = set.iter().map(|b| differs(net, a, b).subtracted_from(1)).collect();
    any(net, matches)
}

fn differs(net: &mut Netlist, a: &Number, b: &Number) -> Signal {
    let nonzero = |x| i32::from(x != 0);
    let flags = against_public(net, a, b, nonzero).unwrap_or_else(|| {
        let flag = |(x, y)| {
            let difference = net.combine(&[(1, x), (-1, y)]);
            net.lookup(&difference, nonzero)
        };
        a.digits.iter().zip(&b.digits).map(flag).collect()
    });
    any(net, flags.into())
}

fn any(net: &mut Netlist, mut flags: VecDeque<Signal>) -> Signal {
    loop {
        let count = net.take_sum(&mut flags);
        let found = net.lookup(&count, |x| i32::from(x > 0));
        if flags.is_empty() {
            return found;
        }
        flags.push_back(found);
    }
}

/// Whether at least `least` of `flags` are set.
pub fn at_least(net: &mut Netlist, flags: Vec<Signal>, least: usize) -> Signal {
    let mut rest = VecDeque::from(flags.clone());
    let count = net.take_sum(&mut rest);
    if rest.is_empty() {
        return net.lookup(&count, |x| i32::from(x >= least as i32));
    }
    let bits = flags.len().ilog2() as u16 + 1;
    let count = sum(net, &flags.into_iter().map(Number::boolean).collect::<Vec<_>>(), bits);
    let least = Number::constant(U256::from(least)).resize(net, bits);
    less(net, &count, &least).subtracted_from(1)
}
