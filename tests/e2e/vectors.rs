//! Zama's FHEVM operator vectors, from the file that `FHEVM_VECTORS` names.

use std::collections::BTreeMap;

use fhenode_circuit::{Circuit, Kind, Operand, Operation, Planner, U256, plain};
use fhenode_fhe::Engine;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::*;

struct Case {
    name: String,
    sources: Vec<(U256, u16)>,
    circuit: Circuit,
    expected: U256,
}

fn kind(name: &str) -> Kind {
    Kind::all()
        .find(|kind| format!("{kind:?}").eq_ignore_ascii_case(name))
        .expect("a known operation")
}

fn number(value: &Value) -> U256 {
    value.as_bool().map_or_else(
        || value.as_str().and_then(|text| text.parse().ok()).expect("a number"),
        U256::from,
    )
}

/// The lowered cases of each operation. A name reads like `add_euint8_uint8`.
fn cases() -> Result<BTreeMap<String, Vec<Case>>> {
    let file: BTreeMap<String, Vec<Value>> =
        serde_json::from_slice(&std::fs::read(std::env::var("FHEVM_VECTORS")?)?)?;
    let mut cases: BTreeMap<String, Vec<Case>> = BTreeMap::new();
    for (name, vectors) in file {
        let (operation, types) = name.split_once('_').expect("typed operands");
        let width = |name: &str| name.trim_start_matches(char::is_alphabetic).parse::<u16>();
        let widths = types.split('_').map(width).collect::<Result<Vec<_>, _>>()?;
        let kind = kind(operation);
        let bits =
            if kind.is_shift() { widths[0] } else { widths.iter().copied().fold(1, u16::max) };
        for vector in vectors {
            let sources: Vec<_> = widths
                .iter()
                .enumerate()
                .map(|(i, &bits)| (number(&vector["inputs"][i]), bits))
                .collect();
            let (mut planner, values) = Planner::new(widths.clone());
            let operand = |(i, name): (usize, &str)| match name.starts_with('e') {
                true => Operand::Encrypted(values[i]),
                false => Operand::Public(sources[i].0),
            };
            let result = planner.apply(&Operation {
                kind,
                bits,
                operands: types.split('_').enumerate().map(operand).collect(),
            })?;
            let case = Case {
                name: name.clone(),
                sources,
                circuit: planner.finish(&[result]),
                expected: number(&vector["output"]),
            };
            cases.entry(operation.into()).or_default().push(case);
        }
    }
    Ok(cases)
}

#[test]
#[ignore = "needs FHEVM_VECTORS"]
fn every_vector_passes_on_plain_integers_and_a_sample_under_encryption() -> Result<()> {
    let cases = cases()?;
    assert_eq!(cases.values().flatten().count(), 2394);
    for case in cases.values().flatten() {
        assert_eq!(plain::evaluate(&case.circuit, &case.sources), [case.expected], "{}", case.name);
    }

    let (secret, _, key) = fhenode_fhe::generate()?;
    let (engine, mut rng) = (Engine::new(key)?, StdRng::seed_from_u64(1));
    for case in cases.values().flat_map(|cases| cases.sample(&mut rng, 2)) {
        let digits = case.sources.iter().flat_map(|&(value, bits)| secret.encrypt(value, bits));
        let result = engine.evaluate(&case.circuit, digits.collect(), 0);
        assert_eq!(secret.decrypt(&result[0]), case.expected, "{}", case.name);
    }
    Ok(())
}
