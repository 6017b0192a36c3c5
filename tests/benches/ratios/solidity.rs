//! OpenZeppelin's ERC-7984 transfer, from the executor's separate events.

use fhenode::U256;
use rayon::prelude::*;
use tfhe::integer::RadixCiphertext;
use tfhe::integer::prelude::*;

use crate::emitter::Emitter;
use crate::harness::*;

const UINT64: u8 = 5;

fn block_of_transfers() -> Sample {
    let cases: Vec<[u64; 3]> = (0..16).map(|_| [random(58), random(58), random(58)]).collect();
    let after = |&[from, to, amount]: &[u64; 3]| {
        if from >= amount { [from - amount, to + amount, amount] } else { [from, to, 0] }
    };
    let (mut chain, mut granted) = (Emitter::default(), Vec::new());
    for case in &cases {
        let [from, to, amount] = case.map(|value| chain.input(UINT64, value.into()));
        let enough = chain.binary("Ge", from, amount, false, 0);
        let (less, zero) =
            (chain.binary("Sub", from, amount, false, UINT64), chain.constant(UINT64, 0));
        let (left, moved) = (chain.select(enough, less, from), chain.select(enough, amount, zero));
        granted.extend([left, chain.binary("Add", to, moved, false, UINT64), moved]);
    }
    chain.run(&granted).expect("known handles");
    let sample = run_pending(&mut chain.sandbox);
    chain.settle();
    assert!(
        granted
            .iter()
            .map(|&word| chain.value(word))
            .eq(cases.iter().flat_map(after).map(U256::from))
    );

    let key = &KEYS.stock;
    let encrypted: Vec<_> = cases.iter().map(|case| case.map(|value| encrypt(value, 64))).collect();
    let stock = |[from, to, amount]: &[RadixCiphertext; 3]| {
        let (enough, less) = rayon::join(
            || key.ge_parallelized(from, amount),
            || key.sub_parallelized(from, amount),
        );
        let moved =
            key.if_then_else_parallelized(&enough, amount, &key.create_trivial_zero_radix(32));
        let (left, credited) = rayon::join(
            || key.if_then_else_parallelized(&enough, &less, from),
            || key.add_parallelized(to, &moved),
        );
        [left, credited, moved]
    };
    let (results, seconds) =
        timed(|| encrypted.par_iter().flat_map_iter(stock).collect::<Vec<_>>());
    assert!(results.iter().map(decrypt).eq(cases.iter().flat_map(after)));
    sample.against(seconds)
}

pub fn row(bench: &Bench) {
    bench.row("transfer-64-solidity", block_of_transfers);
}
