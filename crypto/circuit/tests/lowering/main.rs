//! Lowered circuits against plain arithmetic.

mod model;

use std::collections::HashMap;

use fhenode_circuit::{Circuit, Invalid, Kind, Operand, Operation, Planner, U256, largest, plain};
use model::expected;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

/// Rechecks every bound from the finished circuit alone.
fn assert_bounds(circuit: &Circuit) {
    let mut driver = HashMap::new();
    for (index, rotation) in circuit.rotations.iter().enumerate() {
        let mut weights: HashMap<Option<usize>, i32> = HashMap::new();
        for (wire, coefficient) in &rotation.input.terms {
            *weights.entry(driver.get(wire).copied()).or_default() += coefficient.abs();
        }
        assert!(weights.values().map(|weight| weight * weight).sum::<i32>() <= 25, "{rotation:?}");
        assert!(rotation.span * rotation.taps.len() <= 16, "{rotation:?}");
        driver.extend(rotation.taps.iter().map(|tap| (tap.wire, index)));
    }
    for digit in circuit.outputs.iter().flatten() {
        assert!(matches!(digit.terms[..], [] | [(_, 1 | -1)]), "{digit:?} is not fresh");
    }
}

/// Lowers one operation alone. Operand `i` is public if bit `i` of `public` is set.
fn check(kind: Kind, bits: u16, operands: &[(U256, u16)], public: u64) {
    let (mut planner, sources) = Planner::new(operands.iter().map(|operand| operand.1));
    let operand = |index: usize| match (public >> (index % 64)) & 1 {
        1 => Operand::Public(operands[index].0),
        _ => Operand::Encrypted(index),
    };
    let operation = Operation { kind, bits, operands: (0..operands.len()).map(operand).collect() };
    let result = match planner.apply(&operation.map(|&index| sources[index])) {
        Err(Invalid::Divisor) if public & 2 == 0 || operands[1].0.is_zero() => return,
        result => result.expect("a valid operation"),
    };
    let circuit = planner.finish(&[result]);
    assert_bounds(&circuit);
    let values: Vec<U256> = operands.iter().map(|operand| operand.0).collect();
    assert_eq!(
        plain::evaluate(&circuit, operands),
        [expected(kind, bits, &values)],
        "{operation:?} on {values:?}"
    );
    let price = operation.price(|&index| operands[index].1);
    assert!(
        circuit.rotations.len() as u64 <= price,
        "{operation:?} takes {}, not {price}",
        circuit.rotations.len()
    );
}

fn operand_bits(kind: Kind, index: usize, bits: u16) -> u16 {
    if kind == Kind::Select && index == 0 { 1 } else { bits }
}

/// A value that is often an edge, or close to another, so that long carries and ties occur.
fn sample(rng: &mut StdRng, bits: u16, near: U256) -> U256 {
    let uniform = U256::from_limbs(rng.random());
    let power = U256::ONE << rng.random_range(0..bits);
    let short = uniform >> rng.random_range(256 - bits..256);
    let choices = [U256::ZERO, U256::MAX, power, power - U256::ONE, near, near ^ power, short];
    choices.get(rng.random_range(0..10)).unwrap_or(&uniform) & largest(bits)
}

#[test]
fn every_operation_is_exact_on_every_small_input() {
    for kind in Kind::all() {
        for count in kind.arity().map_or(1..=3, |arity| arity..=arity) {
            for bits in 1..=if count < 3 { 6 } else { 3 } {
                let widths: Vec<u16> = (0..count).map(|i| operand_bits(kind, i, bits)).collect();
                for mut packed in 0..1u64 << widths.iter().sum::<u16>() {
                    let mut take = |&bits: &u16| {
                        let value = packed % (1 << bits);
                        packed >>= bits;
                        (U256::from(value), bits)
                    };
                    let operands: Vec<_> = widths.iter().map(&mut take).collect();
                    (0..1 << count).for_each(|public| check(kind, bits, &operands, public));
                }
            }
        }
    }
}

#[test]
fn every_operation_is_exact_at_every_width() {
    let mut rng = StdRng::seed_from_u64(1);
    for bits in (1..=130).chain([159, 160, 255, 256]) {
        for kind in Kind::all() {
            for public in [0, 0, 1, 2, 2, 4] {
                let count = kind.arity().unwrap_or(rng.random_range(1..8));
                let near = sample(&mut rng, bits, U256::ZERO);
                let mut operand = |index| {
                    let bits = match kind {
                        Kind::Cast if public == 0 => rng.random_range(1..=256),
                        _ if kind.is_shift() && index == 1 => rng.random_range(1..=20),
                        _ => operand_bits(kind, index, bits),
                    };
                    (sample(&mut rng, bits, near), bits)
                };
                let operands: Vec<_> = (0..count).map(&mut operand).collect();
                check(kind, bits, &operands, public);
            }
        }
    }
}

#[test]
fn long_lists_are_exact() {
    let mut rng = StdRng::seed_from_u64(2);
    for kind in Kind::all().filter(|kind| kind.arity().is_none()) {
        for count in (8..40).chain([127, 128, 256, 257]) {
            for bits in [1, 3, 8, 21] {
                let near = sample(&mut rng, bits, U256::ZERO);
                let operands: Vec<_> =
                    (0..count).map(|_| (sample(&mut rng, bits, near), bits)).collect();
                check(kind, bits, &operands, 0);
            }
        }
    }
}

/// Results feed later operations unrefreshed, repeated and at other widths.
#[test]
fn random_graphs_are_exact() {
    for seed in 0..3000 {
        let mut rng = StdRng::seed_from_u64(seed);
        let widest = rng.random_range(1..=24);
        let sources = [1, widest, widest].map(|bits| (sample(&mut rng, bits, U256::ONE), bits));
        let (mut planner, values) = Planner::new(sources.map(|source| source.1));
        let mut known: Vec<_> = values.into_iter().zip(sources).collect();
        for _ in 0..30 {
            let kind = Kind::all().choose(&mut rng).expect("kinds");
            let bits = if rng.random_bool(0.8) { widest } else { rng.random_range(1..=widest) };
            let (mut operands, mut numbers) = (Vec::new(), Vec::new());
            for index in 0..kind.arity().unwrap_or(rng.random_range(1..20)) {
                let bits = operand_bits(kind, index, bits);
                let narrow: Vec<_> = known.iter().filter(|(_, x)| x.1 <= bits).collect();
                let (value, (number, _)) = **narrow.choose(&mut rng).expect("a boolean source");
                let divisor = matches!(kind, Kind::Div | Kind::Rem) && index == 1;
                let public = sample(&mut rng, bits, number).max(U256::from(divisor));
                let hidden = !divisor && rng.random_bool(0.9);
                operands.push(if hidden {
                    Operand::Encrypted(value)
                } else {
                    Operand::Public(public)
                });
                numbers.push(if hidden { number } else { public });
            }
            let operation = Operation { kind, bits, operands };
            let value = planner.apply(&operation).expect("a valid operation");
            known.push((value, (expected(kind, bits, &numbers), operation.result_bits())));
        }
        known.retain(|_| rng.random_bool(0.5));
        let circuit = planner.finish(&known.iter().map(|x| x.0).collect::<Vec<_>>());
        assert_bounds(&circuit);
        let numbers: Vec<U256> = known.iter().map(|(_, x)| x.0).collect();
        assert_eq!(plain::evaluate(&circuit, &sources), numbers, "seed {seed}");
    }
}

#[test]
fn a_comparison_and_a_subtraction_share_one_chain() {
    let (mut planner, sources) = Planner::new([64, 64]);
    let operands: Vec<_> = sources.into_iter().map(Operand::Encrypted).collect();
    let results = [Kind::Ge, Kind::Sub, Kind::Mul].map(|kind| {
        planner.apply(&Operation { kind, bits: 64, operands: operands.clone() }).expect("valid")
    });
    // The product is not an output, so it costs nothing.
    assert_eq!(planner.finish(&results[..2]).rotations.len(), 32);
}

#[test]
fn meaningless_operations_are_refused() {
    let refusal = |kind, bits, operands: &[Operand<u16>]| {
        let operation = Operation { kind, bits, operands: operands.to_vec() };
        operation.check(|&bits| bits).expect_err("invalid").to_string()
    };
    let (byte, wide) = (Operand::Encrypted(8), Operand::Public(U256::from(256)));
    assert_eq!(refusal(Kind::Neg, 257, &[byte]), "a width of 257 bits is outside 1 to 256");
    assert_eq!(refusal(Kind::Median, 8, &[]), "Median cannot take 0 operands");
    assert_eq!(refusal(Kind::Add, 8, &[byte, wide]), "operand 1 of Add does not fit in 8 bits");
    assert_eq!(refusal(Kind::Select, 8, &[byte; 3]), "operand 0 of Select does not fit in 1 bits");
    assert_eq!(refusal(Kind::Div, 8, &[byte; 2]), "a divisor must be public and not zero");
}
