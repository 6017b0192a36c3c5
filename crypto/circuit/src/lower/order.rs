//! Extremes and the median, each at a cost linear in the number of operands.

use super::bitwise::{digitwise, select};
use super::compare::{at_least, less};
use super::number::Number;
use crate::netlist::Netlist;
use crate::signal::Signal;
use crate::{U256, digit_mask};

/// The greatest (or least) value and its first index, by a knock-out between neighbours.
pub fn extreme(net: &mut Netlist, values: Vec<Number>, greatest: bool) -> (Number, Number) {
    let index_bits = values.len().ilog2() as u16 + 1;
    let mut round: Vec<(Number, Number)> = Vec::new();
    for (index, value) in values.into_iter().enumerate() {
        round.push((value, Number::constant(U256::from(index)).resize(net, index_bits)));
    }
    while round.len() > 1 {
        let play = |pair: &[(Number, Number)]| {
            let [(early, early_index), (late, late_index)] = pair else {
                return pair[0].clone();
            };
            let late_wins = if greatest { less(net, early, late) } else { less(net, late, early) };
            let value = match early.digits.len() {
                1 => digitwise(net, early, late, if greatest { i32::max } else { i32::min }),
                _ => select(net, &late_wins, late, early),
            };
            (value, select(net, &late_wins, late_index, early_index))
        };
        round = round.chunks(2).map(play).collect();
    }
    round.swap_remove(0)
}

/// Finds the median's digits from the top down.
///
/// A value that has already fallen below (or risen above) the median votes for the least (or
/// greatest) digit from then on, and any other for its own. The median of the votes is the digit.
pub fn median(net: &mut Netlist, values: &[Number]) -> Number {
    let bits = values[0].bits;
    let majority = values.len().div_ceil(2);
    let mut sides = vec![Signal::constant(0); values.len()];
    let mut result = Number::zero(bits);
    for index in (0..result.digits.len()).rev() {
        let top = digit_mask(bits, index);
        let cast = |(side, value): (&Signal, &Number)| {
            net.lookup2(side, &value.digits[index], |side, own| (own + top * side).clamp(0, top))
        };
        let votes: Vec<Signal> = sides.iter().zip(values).map(cast).collect();
        let mut digit = Signal::constant(0);
        for step in 1..=top {
            let reach = votes.iter().map(|vote| net.lookup(vote, |x| i32::from(x >= step)));
            let reach = reach.collect();
            let reached = at_least(net, reach, majority);
            digit = net.combine(&[(1, &digit), (1, &reached)]);
        }
        for (side, vote) in sides.iter_mut().zip(&votes) {
            let lead = net.combine(&[(1, side), (1, vote), (-1, &digit)]);
            *side = net.lookup(&lead, i32::signum);
        }
        result.digits[index] = digit;
    }
    result
}
