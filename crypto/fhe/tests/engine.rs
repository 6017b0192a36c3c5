//! The kernels against stock tfhe-rs, on real keys.

use std::sync::LazyLock;

use fhenode_circuit::{
    Circuit, Kind, Linear, Operand, Operation, Planner, Rotation, Tap, U256, plain,
};
use fhenode_fhe::{Digit, Engine, Error, EvaluationKey, InputKey, SecretKey};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use tfhe::shortint::ServerKey;

struct Keys {
    secret: SecretKey,
    input: InputKey,
    engine: Engine,
    stock: ServerKey,
}

static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let (secret, input, evaluation) = fhenode_fhe::generate().expect("keys");
    let (public, crs) = input.to_bytes();
    let evaluation = EvaluationKey::from_bytes(&evaluation.to_bytes()).expect("a round trip");
    Keys {
        secret,
        input: InputKey::from_bytes(&public, &crs).expect("a round trip"),
        stock: evaluation.stock(),
        engine: Engine::new(evaluation).expect("an engine"),
    }
});

/// The distance from `digit` to the nearest message, as a fraction of the torus.
fn noise(digit: &Digit) -> f64 {
    let phase = KEYS.secret.stock().decrypt_no_decode(&digit.to_block()).0;
    ((phase << 5) as i64 >> 5) as f64 / 2f64.powi(64)
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// `copies` separate identity lookups on each source.
fn refreshes(sources: u32, copies: u32) -> Circuit {
    let wire = |wire| Linear { terms: vec![(wire, 1)], constant: 0 };
    let wires = sources..sources * (copies + 1);
    let rotation = |out: u32| Rotation {
        input: wire(out % sources),
        span: 16,
        table: std::array::from_fn(|x| x as i8),
        taps: vec![Tap { offset: 0, wire: out }],
    };
    Circuit {
        sources: sources as usize,
        wires: wires.end as usize,
        rotations: wires.clone().map(rotation).collect(),
        outputs: vec![wires.map(wire).collect()],
    }
}

#[test]
fn bootstrap_noise_matches_stock_and_equal_inputs_get_independent_noise() {
    let count = 2048;
    let Keys { secret, engine, stock, .. } = &*KEYS;
    let inputs: Vec<Digit> =
        (0..count).flat_map(|i| secret.encrypt(U256::from(i % 4), 2)).collect();
    let identity = stock.generate_lookup_table(|x| x % 4);
    let refresh =
        |x: &Digit| Digit::from_block(&stock.apply_lookup_table(&x.to_block(), &identity));
    let theirs: Vec<f64> = inputs.par_iter().map(|x| noise(&refresh(x))).collect();
    let outputs = engine.evaluate(&refreshes(count, 2), inputs, 1).remove(0);
    for (index, digit) in outputs.iter().enumerate() {
        assert_eq!(secret.decrypt(std::slice::from_ref(digit)), U256::from(index % 4));
    }
    let ours: Vec<f64> = outputs.iter().map(noise).collect();

    let variance = |values: &[f64]| mean(values.iter().map(|x| x * x));
    let ratio = variance(&ours) / variance(&theirs);
    let (first, second) = ours.split_at(count as usize);
    let correlation = mean(first.iter().zip(second).map(|(x, y)| x * y)) / variance(&ours);
    let bias = mean(ours.iter().copied()) / variance(&ours).sqrt();
    println!("noise 2^{:.2}, variance ratio {ratio:.3}", variance(&ours).log2() / 2.0 + 64.0);
    // Each bound is five standard errors.
    assert!((0.8..1.2).contains(&ratio), "variance ratio {ratio}");
    assert!(correlation.abs() < 0.11, "correlation {correlation}");
    assert!(bias.abs() < 0.08, "bias {bias}");
}

#[test]
fn the_key_switch_leaves_the_margin_that_the_parameters_promise() {
    let Keys { secret, engine, .. } = &*KEYS;
    let inputs = (0..2048).flat_map(|_| secret.encrypt(U256::from(2), 2)).collect();
    let fresh = engine.evaluate(&refreshes(2048, 1), inputs, 2).remove(0);
    let key = secret.short_key();
    let error = |lwe: &fhenode_fhe::Lwe| {
        let mask: usize = lwe.mask.iter().zip(&key).map(|(a, &s)| a * usize::from(s)).sum();
        // The centred switch puts a message half a step below its box's middle.
        (lwe.body.wrapping_sub(mask) % 4096) as f64 - 10.0 * 128.0 + 0.5
    };
    let deviation = mean(engine.nibbles(&fresh, 12).iter().map(|x| error(x).powi(2))).sqrt();
    // 2^-128 is 13.1 deviations from the box's edge, 64 away; sampling adds up to 11%.
    assert!(deviation < 64.0 / 13.1 * 1.11, "deviation {deviation}");
}

#[test]
fn every_operation_agrees_with_the_plain_evaluator() {
    use Kind::*;
    let Keys { secret, engine, .. } = &*KEYS;
    let mut rng = StdRng::seed_from_u64(3);
    for bits in [1, 7, 16] {
        let mut draw = |bits: u16| U256::from(rng.random_range(0..1u32 << bits));
        let sources = [bits, bits, bits, 1].map(|bits| (draw(bits), bits));
        let (mut planner, values) = Planner::new(sources.map(|source| source.1));
        let [a, b, c, flag] = [0, 1, 2, 3].map(|index| Operand::Encrypted(values[index]));
        let public = Operand::Public(draw(bits).max(U256::ONE));
        let mut outputs = Vec::new();
        for (kind, second) in Kind::all().flat_map(|kind| [(kind, b), (kind, public)]) {
            let operands = match kind {
                Select => vec![flag, a, second],
                Div | Rem => vec![a, public],
                _ => [a, second, c][..kind.arity().unwrap_or(3)].to_vec(),
            };
            outputs.push(planner.apply(&Operation { kind, bits, operands }).expect("valid"));
        }
        let circuit = planner.finish(&outputs);
        let digits = sources.iter().flat_map(|&(value, bits)| secret.encrypt(value, bits));
        let results = engine.evaluate(&circuit, digits.collect(), 3);
        let results: Vec<U256> = results.iter().map(|x| secret.decrypt(x)).collect();
        assert_eq!(results, plain::evaluate(&circuit, &sources));
    }
}

#[test]
fn compression_round_trips_in_a_few_kilobytes() {
    let Keys { secret, engine, .. } = &*KEYS;
    let values = [(U256::ONE, 1), (U256::from(0xfedc_ba98_7654_3210u64), 64), (U256::MAX, 256)];
    let fresh = values.map(|(value, bits)| secret.encrypt(value, bits));
    let stored = engine.compress(&fresh.each_ref().map(Vec::as_slice));
    assert!(stored.iter().all(|bytes| bytes.len() < 2000));
    let expanded = engine.decompress(&stored.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let expanded: Vec<U256> = expanded.expect("valid").iter().map(|x| secret.decrypt(x)).collect();
    assert_eq!(expanded, values.map(|value| value.0));
}

#[test]
fn inputs_are_proven_bound_rerandomised_and_cut_to_width() {
    let Keys { secret, input, engine, .. } = &*KEYS;
    let values = [(U256::ONE, 1), (U256::from(0xffff_fff6u32), 32), (U256::from(45), 6)];
    let list = input.encrypt(&values, b"alice").expect("a list");
    input.verify(&list, &[1, 32, 6], b"alice").expect("a valid proof");
    assert!(matches!(input.verify(&list, &[1, 32, 6], b"eve"), Err(Error::BadProof)));
    assert!(matches!(
        input.verify(&list[..999], &[1, 32, 6], b"alice"),
        Err(Error::Malformed { .. })
    ));
    assert_eq!(
        input.verify(&list, &[64], b"alice").expect_err("other kinds").to_string(),
        "the input list holds [bool, u32, u6], but the method takes [u64]"
    );
    assert!(matches!(input.encrypt(&[(U256::from(8), 3)], b""), Err(Error::OutOfRange { .. })));

    // A 32-bit carrier may hold more than a 19-bit argument allows.
    let admit = |seed: &[u8]| engine.admit(input, &list, &[1, 19, 6], seed).expect("digits");
    let cut: Vec<U256> = admit(b"one").iter().map(|x| secret.decrypt(x)).collect();
    assert_eq!(cut, [1, 0x7_fff6, 45].map(U256::from));
    assert_eq!(admit(b"one"), admit(b"one"));
    assert_ne!(admit(b"one"), admit(b"two"));
}

#[test]
fn random_values_follow_their_seed_and_width() {
    let draw = |seed: &[u8], bits| KEYS.secret.decrypt(&KEYS.engine.random(seed, bits));
    let value = draw(b"one", 127);
    assert!(value.bit_len() <= 127 && (30..97).contains(&value.count_ones()));
    assert_eq!(draw(b"one", 127), value);
    assert_ne!(draw(b"two", 127), value);
}
