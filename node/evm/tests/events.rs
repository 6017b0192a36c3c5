//! From events to values, on plain integers.

mod emitter;

use emitter::{Emitter, handle};
use fhenode_circuit::U256;
use fhenode_evm::events::{BINARY, abi};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn model(name: &str, a: u128, b: u128, bits: u32) -> u128 {
    let (mask, places) = (u128::MAX >> (128 - bits), b as u32 % bits);
    let result = match name {
        "Add" => a + b,
        "Sub" => a.wrapping_sub(b),
        "Mul" => a * b,
        "Div" => a.checked_div(b).unwrap_or(mask),
        "Rem" => a.checked_rem(b).unwrap_or(a),
        "BitAnd" => a & b,
        "BitOr" => a | b,
        "BitXor" => a ^ b,
        "Shl" => a << places,
        "Shr" => a >> places,
        "Rotl" => a << places | a >> (bits - places),
        "Rotr" => a >> places | a << (bits - places),
        "Eq" => (a == b).into(),
        "Ne" => (a != b).into(),
        "Ge" => (a >= b).into(),
        "Gt" => (a > b).into(),
        "Le" => (a <= b).into(),
        "Lt" => (a < b).into(),
        "Min" => a.min(b),
        _ => a.max(b),
    };
    result & mask
}

#[test]
fn every_binary_event_takes_handles_constants_and_scalars_that_are_too_wide() {
    let (mut rng, mut chain) = (StdRng::seed_from_u64(7), Emitter::default());
    for (name, _) in BINARY.iter().cycle().take(600) {
        let (kind, bits) = [(2, 8), (3, 16), (5, 64)][rng.random_range(0..3)];
        let mut draw = || (rng.random::<u128>() >> (128 - bits)) * u128::from(rng.random_bool(0.9));
        let (a, b) = (draw(), draw());
        let mut operand = |value| {
            if rng.random() { chain.input(kind, value) } else { chain.constant(kind, value) }
        };
        let (left, right) = (operand(a), operand(b));
        let scalar = rng.random() || ["Div", "Rem"].contains(name);
        let right = if scalar { U256::from(b + (1 << bits)).into() } else { right };
        let compares = ["Eq", "Ne", "Ge", "Gt", "Le", "Lt"].contains(name);
        let result = chain.binary(name, left, right, scalar, if compares { 0 } else { kind });
        assert_eq!(
            chain.value(result),
            U256::from(model(name, a, b, bits)),
            "{name} {a} {b} at {bits}"
        );
    }
}

#[test]
fn the_other_events_compute_and_a_random_value_stays() {
    let (mut chain, caller) = (Emitter::default(), Default::default());
    let (ct, wide, yes) =
        (chain.input(3, 0x1234), chain.constant(3, 0x1_0155), chain.constant(0, 2));
    let cases = [
        (chain.emit(3, |result| abi::FheNeg { caller, ct, result }), 0xedcc),
        (chain.emit(3, |result| abi::FheNot { caller, ct, result }), 0xedcb),
        (chain.emit(2, |result| abi::Cast { caller, ct, toType: 2, result }), 0x34),
        (chain.emit(2, |result| abi::Cast { caller, ct: wide, toType: 2, result }), 0x55),
        (chain.emit(8, |result| abi::Cast { caller, ct, toType: 8, result }), 0x1234),
        (chain.select(yes, wide, ct), 0x155),
    ];
    for (result, value) in cases {
        assert_eq!(chain.value(result), U256::from(value));
    }
    let (seed, bound) = (Default::default(), U256::from(1u64 << 40));
    let random = chain.emit(5, |result| abi::FheRandBounded {
        caller,
        upperBound: bound,
        randType: 5,
        seed,
        result,
    });
    let next = chain.binary("Add", random, U256::ONE.into(), true, 5);
    let value = chain.value(next) - U256::ONE;
    assert!(chain.value(random) == value && value < bound && value > U256::from(1000));
}

#[test]
fn a_long_chain_spans_calls_and_an_unknown_handle_is_named() {
    let mut chain = Emitter::default();
    let first = chain.input(3, 1);
    let last = (0..1000).fold(first, |sum, _| chain.binary("Add", sum, first, false, 3));
    assert_eq!(chain.value(last), U256::from(1001));
    let stray = handle(u64::MAX, 3);
    let broken = chain.binary("Add", last, stray, false, 3);
    assert!(
        chain
            .run(&[broken])
            .expect_err("an unknown operand")
            .to_string()
            .contains(&stray.to_string())
    );
}
