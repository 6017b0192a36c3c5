//! The built-in contracts, against the same programs on tfhe-rs's integer operations.

use fhenode::{Address, Integer, Registry, Sandbox, U256, Value, json};
use rayon::prelude::*;
use tfhe::integer::prelude::*;
use tfhe::integer::{BooleanBlock, RadixCiphertext};

use crate::harness::*;

/// One contract in a sandbox. Accounts are numbers, and account 0 deploys.
struct Program(Sandbox, Address);

impl Program {
    fn new(kind: &str, settings: Value) -> Self {
        let mut chain = Sandbox::new(Registry::builtin());
        let address = chain.deploy(Sandbox::account(0), kind, settings).expect("a contract");
        Self(chain, address)
    }

    fn call(&mut self, sender: usize, method: &str, args: Value) {
        self.0.call(Sandbox::account(sender), self.1, method, args).expect("a call");
    }

    fn read(&mut self, sender: usize, method: &str, args: Value) -> Value {
        self.0.read(Sandbox::account(sender), self.1, method, args).expect("a read")
    }
}

fn number(value: u64) -> Value {
    Integer(U256::from(value)).into()
}

fn select(condition: &BooleanBlock, a: &RadixCiphertext, b: &RadixCiphertext) -> RadixCiphertext {
    KEYS.stock.if_then_else_parallelized(condition, a, b)
}

fn or_zero(condition: &BooleanBlock, a: &RadixCiphertext) -> RadixCiphertext {
    KEYS.stock.if_then_else_parallelized(condition, a, 0u64)
}

fn encrypt_all(values: &[u64], bits: u16) -> Vec<RadixCiphertext> {
    values.iter().map(|&value| encrypt(value, bits)).collect()
}

/// The peer is the faster of two stock forms.
fn transfers(count: usize) -> Sample {
    let cases: Vec<[u64; 3]> = (0..count).map(|_| [random(58), random(58), random(58)]).collect();
    let after = |&[from, to, amount]: &[u64; 3]| {
        if from >= amount { [from - amount, to + amount] } else { [from, to] }
    };
    let mut token = Program::new("token", json!({"bits": 64}));
    for (account, balance) in cases.iter().flat_map(|case| &case[..2]).enumerate() {
        token.call(0, "mint", json!({"to": Sandbox::account(account), "amount": balance}));
    }
    token.0.compute().expect("balances");
    for (index, case) in cases.iter().enumerate() {
        token.call(
            2 * index,
            "transfer",
            json!({"to": Sandbox::account(2 * index + 1), "amount": case[2]}),
        );
    }
    let sample = run_pending(&mut token.0);
    for (account, balance) in cases.iter().flat_map(after).enumerate() {
        assert_eq!(
            token.read(account, "balance", json!({"of": Sandbox::account(account)})),
            number(balance)
        );
    }

    let key = &KEYS.stock;
    let encrypted: Vec<_> = cases.iter().map(|case| case.map(|value| encrypt(value, 64))).collect();
    let by_overflow = |[from, to, amount]: &[RadixCiphertext; 3]| {
        let (debited, short) = key.unsigned_overflowing_sub_parallelized(from, amount);
        rayon::join(
            || select(&short, from, &debited),
            || key.add_parallelized(to, &or_zero(&key.boolean_bitnot(&short), amount)),
        )
    };
    let by_comparison = |[from, to, amount]: &[RadixCiphertext; 3]| {
        let moved = or_zero(&key.ge_parallelized(from, amount), amount);
        rayon::join(|| key.sub_parallelized(from, &moved), || key.add_parallelized(to, &moved))
    };
    let time =
        |form: &(dyn Fn(&[RadixCiphertext; 3]) -> (RadixCiphertext, RadixCiphertext) + Sync)| {
            let (results, seconds) = timed(|| encrypted.par_iter().map(form).collect::<Vec<_>>());
            assert!(
                results
                    .iter()
                    .map(|(from, to)| [decrypt(from), decrypt(to)])
                    .eq(cases.iter().map(after))
            );
            seconds
        };
    sample.against(time(&by_overflow).min(time(&by_comparison)))
}

/// Our auction, with the winner and the price that it revealed.
pub fn our_auction(bids: &[u64], bits: u16) -> (Sample, [u64; 2]) {
    let mut auction = Program::new("auction", json!({"bits": bits}));
    bids.iter()
        .enumerate()
        .for_each(|(bidder, bid)| auction.call(bidder, "bid", json!({"amount": bid})));
    auction.call(0, "close", json!({}));
    let sample = run_pending(&mut auction.0);
    let price = bids.iter().copied().max().unwrap_or(0);
    let winner = bids.iter().take_while(|&&bid| bid != price).count() as u64;
    let result = auction.read(0, "result", json!({}));
    assert_eq!((&result["winner"], &result["price"]), (&number(winner), &number(price)));
    (sample, [winner, price])
}

/// The first best value and its index, by a running comparison.
fn running_best(
    values: &[RadixCiphertext],
    beats: impl Fn(&RadixCiphertext, &RadixCiphertext) -> BooleanBlock,
) -> [RadixCiphertext; 2] {
    let key = &KEYS.stock;
    let blocks = values.len().next_power_of_two().ilog2().div_ceil(2) as usize;
    let start = [key.create_trivial_zero_radix(blocks), values[0].clone()];
    values.iter().zip(0u64..).skip(1).fold(start, |[at, best], (value, index)| {
        let wins = beats(value, &best);
        rayon::join(
            || key.if_then_else_parallelized(&wins, index, &at),
            || select(&wins, value, &best),
        )
        .into()
    })
}

fn auction(count: usize) -> Sample {
    let bids: Vec<u64> = (0..count).map(|_| random(64)).collect();
    let ((sample, expected), encrypted) = (our_auction(&bids, 64), encrypt_all(&bids, 64));
    let (result, peer) =
        timed(|| running_best(&encrypted, |a, b| KEYS.stock.gt_parallelized(a, b)));
    assert_eq!(result.each_ref().map(decrypt), expected);
    sample.against(peer)
}

/// Our dark pool over `asks`, each buy with a queued ask behind it, and the fills.
pub fn our_dark_pool(asks: &[[u64; 2]], buys: &[[u64; 2]], bits: u16) -> (Sample, Vec<u64>) {
    let mut pool =
        Program::new("dark-pool", json!({"bits": bits, "slots": asks.len() - buys.len()}));
    asks.iter()
        .for_each(|[price, volume]| pool.call(0, "ask", json!({"price": price, "volume": volume})));
    pool.0.compute().expect("a book");
    buys.iter().for_each(|[limit, quantity]| {
        pool.call(1, "buy", json!({"limit": limit, "quantity": quantity}))
    });
    (
        run_pending(&mut pool.0),
        serde_json::from_value(pool.read(0, "fills", json!({}))).expect("fills"),
    )
}

/// The peer marks an empty slot by the top price, which spares it a bit that ours carries.
fn dark_pool(slots: usize) -> Sample {
    let (asks, buy): (Vec<_>, _) =
        ((0..=slots).map(|_| [random(32), random(32)]).collect(), [random(32), random(32)]);
    let (sample, fills) = our_dark_pool(&asks, &[buy], 32);
    let key = &KEYS.stock;
    let [prices, volumes] =
        [0, 1].map(|field| asks.iter().map(|ask| encrypt(ask[field], 32)).collect::<Vec<_>>());
    let [limit, quantity] = buy.map(|value| encrypt(value, 32));
    let ((fill, _book), peer) = timed(|| {
        let [cheapest, price] = running_best(&prices[..slots], |a, b| key.lt_parallelized(a, b));
        let crosses = key.le_parallelized(&price, &limit);
        let offer = |slot: usize| {
            let matched =
                key.boolean_bitand(&key.scalar_eq_parallelized(&cheapest, slot as u64), &crosses);
            (or_zero(&matched, &volumes[slot]), matched)
        };
        let (offers, matches): (Vec<_>, Vec<_>) = (0..slots).into_par_iter().map(offer).unzip();
        let on_offer = key.sum_ciphertexts_parallelized(&offers).expect("a sum");
        let fill = key.min_parallelized(&on_offer, &quantity);
        let left = key.sub_parallelized(&on_offer, &fill);
        let sold_out = key.scalar_eq_parallelized(&left, 0u64);
        let update = |(slot, matched): (usize, &BooleanBlock)| {
            let here = key.boolean_bitand(matched, &sold_out);
            let volume = select(matched, &left, &volumes[slot]);
            rayon::join(
                || select(&here, &prices[slots], &prices[slot]),
                || select(&here, &volumes[slots], &volume),
            )
        };
        (fill, matches.par_iter().enumerate().map(update).collect::<Vec<_>>())
    });
    assert_eq!(fills, [decrypt(&fill)]);
    sample.against(peer)
}

/// Our oracle, with the median that it revealed.
pub fn our_median(prices: &[u64], bits: u16) -> (Sample, u64) {
    let reporters: Vec<Address> = (0..prices.len()).map(Sandbox::account).collect();
    let mut oracle = Program::new("oracle", json!({"bits": bits, "reporters": reporters}));
    prices
        .iter()
        .enumerate()
        .for_each(|(reporter, price)| oracle.call(reporter, "submit", json!({"price": price})));
    oracle.call(0, "close", json!({}));
    let (sample, mut sorted) = (run_pending(&mut oracle.0), prices.to_vec());
    sorted.sort();
    assert_eq!(oracle.read(0, "median", json!({})), number(sorted[prices.len() / 2]));
    (sample, sorted[prices.len() / 2])
}

/// Batcher's merge exchange, a layer at a time (Knuth, Algorithm 5.2.2M).
fn sort(values: &mut [RadixCiphertext]) {
    let top = values.len().next_power_of_two() / 2;
    for p in std::iter::successors(Some(top), |&p| (p > 1).then_some(p / 2)) {
        let later = std::iter::successors(Some(top), |q| Some(q / 2))
            .take_while(|&q| q > p)
            .map(|q| (q - p, p));
        for (distance, residue) in [(p, 0)].into_iter().chain(later) {
            let exchange = |i: usize| {
                let (a, b) = (&values[i], &values[i + distance]);
                (i, KEYS.stock.flip_parallelized(&KEYS.stock.gt_parallelized(a, b), a, b))
            };
            let layer = (0..values.len() - distance).into_par_iter().filter(|i| i & p == residue);
            for (i, pair) in layer.map(exchange).collect::<Vec<_>>() {
                (values[i], values[i + distance]) = pair;
            }
        }
    }
}

fn median(count: usize) -> Sample {
    let prices: Vec<u64> = (0..count).map(|_| random(32)).collect();
    let ((sample, expected), mut encrypted) = (our_median(&prices, 32), encrypt_all(&prices, 32));
    let ((), peer) = timed(|| sort(&mut encrypted));
    assert_eq!(decrypt(&encrypted[count / 2]), expected);
    sample.against(peer)
}

/// Ours at ten times the participants. The "peer" is ours at the usual size, ten times over.
fn growth(bench: &Bench, name: &str, count: usize, ours: impl Fn(usize) -> Sample) {
    bench.row(name, || ours(10 * count).against(10.0 * ours(count).ours));
}

pub fn rows(bench: &Bench) {
    bench.row("transfer-64", || transfers(1));
    bench.row("transfer-64-block", || transfers(16));
    bench.row("auction-8x64", || auction(8));
    bench.row("dark-pool-4x32", || dark_pool(4));
    bench.row("median-9x32", || median(9));
    let draw = |count, bits| (0..count).map(|_| random(bits)).collect::<Vec<_>>();
    let orders = |count| (0..count).map(|_| [random(32), random(32)]).collect::<Vec<_>>();
    growth(bench, "growth-auction-80x64", 8, |count| our_auction(&draw(count, 64), 64).0);
    growth(bench, "growth-dark-pool-40x32", 4, |slots| {
        our_dark_pool(&orders(slots + 1), &orders(1), 32).0
    });
    growth(bench, "growth-median-90x32", 9, |count| our_median(&draw(count, 32), 32).0);
}
