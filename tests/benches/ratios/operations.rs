//! The bootstrap, and each operation in a batch of 8.

use fhenode::U256;
use fhenode_circuit::{Kind, Operand, Operation, Planner};
use rayon::prelude::*;
use tfhe::integer::prelude::*;
use tfhe::integer::{BooleanBlock, RadixCiphertext};

use crate::harness::*;

const BATCH: usize = 8;
/// Operands of a sum, and of a membership test.
const LIST: usize = 8;

/// Sixteen key switches and bootstraps on one core.
pub fn bootstrap(bench: &Bench) {
    bench.row("bootstrap", || {
        let (stock, value) = (KEYS.stock.as_ref(), random(32));
        let table = stock.generate_lookup_table(|x| (x & 3) ^ 1);
        let (mut blocks, mask) = (encrypt(value, 32), 0x5555_5555);
        let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a pool");
        let operation = |sources: &[_]| Operation {
            kind: Kind::Xor,
            bits: 32,
            operands: vec![sources[0], Operand::Public(U256::from(mask))],
        };
        let (ours, sample) =
            one_core.install(|| run(&[(value, 32)], |sources| vec![operation(sources)]));
        let ((), peer) = timed(|| {
            blocks
                .blocks_mut()
                .iter_mut()
                .for_each(|block| stock.apply_lookup_table_assign(block, &table))
        });
        assert_eq!(
            (ours[0], decrypt(&blocks), &sample.details["bootstraps"]),
            (value ^ mask, value ^ mask, &16.into())
        );
        sample.against(peer)
    });
}

type Term = Operand<fhenode_circuit::Value>;

/// Times the operations that `build` makes of the sources, and decrypts their results.
fn run(
    sources: &[(u64, u16)],
    build: impl Fn(&[Term]) -> Vec<Operation<fhenode_circuit::Value>>,
) -> (Vec<u64>, Sample) {
    let sources: Vec<_> = sources.iter().map(|&(value, bits)| (U256::from(value), bits)).collect();
    let (results, sample) = evaluate(&sources, || {
        let (mut planner, values) = Planner::new(sources.iter().map(|source| source.1));
        let operations = build(&values.into_iter().map(Operand::Encrypted).collect::<Vec<_>>());
        let outputs: Vec<_> =
            operations.iter().map(|operation| planner.apply(operation).expect("valid")).collect();
        planner.finish(&outputs)
    });
    (results.iter().map(|result| KEYS.secret.decrypt(result).to()).collect(), sample)
}

fn radix(flag: BooleanBlock) -> RadixCiphertext {
    flag.into_radix(1, &KEYS.stock)
}

fn stock(kind: Kind, all: &[RadixCiphertext]) -> RadixCiphertext {
    let (key, a, b) = (&KEYS.stock, &all[0], &all[all.len() - 1]);
    match kind {
        Kind::Add if all.len() > 2 => key.sum_ciphertexts_parallelized(all).expect("a sum"),
        Kind::Add => key.add_parallelized(a, b),
        Kind::Sub => key.sub_parallelized(a, b),
        Kind::Mul => key.mul_parallelized(a, b),
        Kind::Neg => key.neg_parallelized(a),
        Kind::Min => key.min_parallelized(a, b),
        Kind::Max => key.max_parallelized(a, b),
        Kind::Eq => radix(key.eq_parallelized(a, b)),
        Kind::Ne => radix(key.ne_parallelized(a, b)),
        Kind::Lt => radix(key.lt_parallelized(a, b)),
        Kind::Le => radix(key.le_parallelized(a, b)),
        Kind::Gt => radix(key.gt_parallelized(a, b)),
        Kind::Ge => radix(key.ge_parallelized(a, b)),
        Kind::And => key.bitand_parallelized(a, b),
        Kind::Or => key.bitor_parallelized(a, b),
        Kind::Xor => key.bitxor_parallelized(a, b),
        Kind::Shl => key.left_shift_parallelized(a, b),
        Kind::Shr => key.right_shift_parallelized(a, b),
        Kind::Rotl => key.rotate_left_parallelized(a, b),
        Kind::Rotr => key.rotate_right_parallelized(a, b),
        Kind::Select => {
            let mut condition = a.blocks()[0].clone();
            condition.degree = tfhe::shortint::parameters::Degree::new(1);
            key.if_then_else_parallelized(&BooleanBlock::new_unchecked(condition), &all[1], b)
        }
        Kind::IsIn => radix(key.contains_parallelized(&all[1..], a)),
        _ => unreachable!("{kind:?} has no row"),
    }
}

/// `b` has the operand's own type, as tfhe-rs sizes its division by that.
macro_rules! stock_public {
    ($kind:expr, $a:expr, $b:expr) => {{
        let (key, a, b) = (&KEYS.stock, $a, $b);
        match $kind {
            Kind::Add => key.scalar_add_parallelized(a, b),
            Kind::Sub => key.scalar_sub_parallelized(a, b),
            Kind::Mul => key.scalar_mul_parallelized(a, b),
            Kind::Div => key.scalar_div_parallelized(a, b),
            Kind::Rem => key.scalar_rem_parallelized(a, b),
            Kind::Min => key.scalar_min_parallelized(a, b),
            Kind::Max => key.scalar_max_parallelized(a, b),
            Kind::Eq => radix(key.scalar_eq_parallelized(a, b)),
            Kind::Ne => radix(key.scalar_ne_parallelized(a, b)),
            Kind::Lt => radix(key.scalar_lt_parallelized(a, b)),
            Kind::Le => radix(key.scalar_le_parallelized(a, b)),
            Kind::Gt => radix(key.scalar_gt_parallelized(a, b)),
            Kind::Ge => radix(key.scalar_ge_parallelized(a, b)),
            Kind::And => key.scalar_bitand_parallelized(a, b),
            Kind::Or => key.scalar_bitor_parallelized(a, b),
            Kind::Xor => key.scalar_bitxor_parallelized(a, b),
            Kind::Shl => key.scalar_left_shift_parallelized(a, b),
            Kind::Shr => key.scalar_right_shift_parallelized(a, b),
            Kind::Rotl => key.scalar_rotate_left_parallelized(a, b),
            Kind::Rotr => key.scalar_rotate_right_parallelized(a, b),
            other => unreachable!("{other:?} has no row"),
        }
    }};
}

/// `count` operands for each of the batch. With `public`, the last is not encrypted.
fn measure(kind: Kind, bits: u16, count: usize, public: bool) -> Sample {
    let draw = |index: usize| match (kind, index % count) {
        (Kind::Select, 0) => (random(1), 1),
        // An even public shift takes no bootstrap on either side.
        (_, 1) if kind.is_shift() => (random(bits.ilog2() as u16) | u64::from(public), bits),
        (Kind::Div | Kind::Rem, 1) => (random(bits / 2) | 3, bits),
        _ => (random(bits), bits),
    };
    let sources: Vec<(u64, u16)> = (0..BATCH * count).map(draw).collect();
    let (ours, sample) = run(&sources, |terms| {
        let operation = |(terms, plain): (&[Term], &[(u64, u16)])| {
            let mut operands = terms.to_vec();
            if public {
                operands[1] = Operand::Public(U256::from(plain[1].0));
            }
            Operation { kind, bits, operands }
        };
        terms.chunks(count).zip(sources.chunks(count)).map(operation).collect()
    });
    let encrypted: Vec<_> = sources.iter().map(|&(value, bits)| encrypt(value, bits)).collect();
    let one = |(all, plain): (&[RadixCiphertext], &[(u64, u16)])| match (public, bits) {
        (false, _) => stock(kind, all),
        (true, 8) => stock_public!(kind, &all[0], plain[1].0 as u8),
        (true, 32) => stock_public!(kind, &all[0], plain[1].0 as u32),
        (true, _) => stock_public!(kind, &all[0], plain[1].0),
    };
    let (theirs, peer) = timed(|| {
        encrypted.par_chunks(count).zip(sources.par_chunks(count)).map(one).collect::<Vec<_>>()
    });
    assert_eq!(ours, theirs.iter().map(decrypt).collect::<Vec<_>>(), "{kind:?} of {sources:?}");
    sample.against(peer)
}

pub fn rows(bench: &Bench) {
    use Kind::*;
    for bits in [8, 32, 64] {
        let row = |name: &str, kind, count, public| {
            bench.row(&format!("op-{}-{bits}", name.to_lowercase()), || {
                measure(kind, bits, count, public)
            });
        };
        for kind in
            [Add, Sub, Mul, Min, Max, Eq, Ne, Lt, Le, Gt, Ge, And, Or, Xor, Shl, Shr, Rotl, Rotr]
        {
            row(&format!("{kind:?}"), kind, 2, false);
            row(&format!("{kind:?}-public"), kind, 2, true);
        }
        row("div", Div, 2, true);
        row("rem", Rem, 2, true);
        row("neg", Neg, 1, false);
        row("select", Select, 3, false);
        row("sum", Add, LIST, false);
        row("is-in", IsIn, LIST + 1, false);
    }
}
