//! The workloads of the Tulva paper's Tables 4 to 7, against its counts of stock bootstraps.

use fhenode::U256;
use fhenode_circuit::{Kind, Operand, Operation, Planner};
use rayon::prelude::*;
use tfhe::integer::IntegerCiphertext;

use crate::harness::*;
use crate::programs::{our_auction, our_dark_pool, our_median};
use crate::reveal::DEFAULT;

/// Adds the reveal's times, and the peer: `count` bootstraps with no order between them.
fn finish(mut sample: Sample, revealed: &[(u64, u16)], count: usize) -> Sample {
    sample.details.extend(DEFAULT.reveal(revealed).details);
    let (stock, value) = (KEYS.stock.as_ref(), random(2));
    let (table, input) = (stock.generate_lookup_table(|x| x ^ 1), encrypt(value, 2));
    let lookup = |_| stock.apply_lookup_table(&input.blocks()[0], &table);
    let (results, peer) = timed(|| (0..count).into_par_iter().map(lookup).collect::<Vec<_>>());
    assert!(results.iter().all(|result| KEYS.secret.stock().decrypt(result) == value ^ 1));
    sample.against(peer)
}

/// Algorithm 2: each of 256 senders tries ten 2-bit transfers to its own receiver.
fn token() -> Sample {
    // For each account: the sender's balance, the receiver's, then the amounts.
    let accounts: Vec<[u64; 12]> = (0..256).map(|_| std::array::from_fn(|_| random(2))).collect();
    let sources: Vec<_> = accounts.iter().flatten().map(|&value| (U256::from(value), 2)).collect();
    let (results, sample) = evaluate(&sources, || {
        let (mut planner, values) = Planner::new(sources.iter().map(|source| source.1));
        let mut apply = |kind, bits, operands| {
            planner.apply(&Operation { kind, bits, operands }).expect("valid")
        };
        let mut outputs = Vec::new();
        for account in values.chunks(12) {
            let (mut sender, mut received) = (account[0], vec![Operand::Encrypted(account[1])]);
            for amount in account[2..].iter().copied().map(Operand::Encrypted) {
                let affordable = Operand::Encrypted(apply(
                    Kind::Ge,
                    2,
                    vec![Operand::Encrypted(sender), amount],
                ));
                let moved = Operand::Encrypted(apply(
                    Kind::Select,
                    2,
                    vec![affordable, amount, Operand::Public(U256::ZERO)],
                ));
                sender = apply(Kind::Sub, 2, vec![Operand::Encrypted(sender), moved]);
                received.push(moved);
            }
            outputs.extend([sender, apply(Kind::Add, 4, received)]);
        }
        planner.finish(&outputs)
    });
    let settle = |account: &[u64; 12]| {
        let left = account[2..]
            .iter()
            .fold(account[0], |balance, amount| balance.checked_sub(*amount).unwrap_or(balance));
        [left, account[1] + account[0] - left]
    };
    assert!(
        results
            .iter()
            .map(|result| KEYS.secret.decrypt(result))
            .eq(accounts.iter().flat_map(settle).map(U256::from))
    );
    finish(sample, &[(settle(&accounts[0])[1], 4)], 5120)
}

pub fn rows(bench: &Bench) {
    let draw = |count, bits| (0..count).map(|_| random(bits)).collect::<Vec<_>>();
    let orders = |count| (0..count).map(|_| [random(2), random(2)]).collect::<Vec<_>>();
    bench.row("paper-auction", || {
        let (sample, result) = our_auction(&draw(4, 2), 2);
        finish(sample, &result.map(|value| (value, 2)), 20)
    });
    bench.row("paper-token", token);
    bench.row("paper-dark-pool", || {
        let (sample, fills) = our_dark_pool(&orders(14), &orders(10), 2);
        finish(sample, &fills.into_iter().map(|fill| (fill, 2)).collect::<Vec<_>>(), 470)
    });
    bench.row("paper-median", || {
        let (sample, median) = our_median(&draw(128, 3), 3);
        finish(sample, &[(median, 3)], 1471)
    });
}
