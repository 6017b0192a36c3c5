//! The built-in contracts against plain models, and the runtime's guarantees, in the sandbox.

mod auction;
mod dark_pool;
mod oracle;
mod runtime;
mod token;

use fhenode_contracts::{Address, Integer, Refusal, Registry, Sandbox, U256, Value, code};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(128)
    }
}

fn chain() -> Sandbox {
    Sandbox::new(Registry::builtin())
}

fn account(number: usize) -> Address {
    Sandbox::account(number)
}

fn number(value: u128) -> Value {
    Integer(U256::from(value)).into()
}

fn largest(bits: u16) -> u128 {
    u128::MAX >> (128 - bits)
}

fn width() -> impl Strategy<Value = u16> {
    prop_oneof![2..=4u16, 2..=128u16, Just(128)]
}

/// Cut to a width, this is often zero, the largest value or a tie.
fn amount() -> impl Strategy<Value = u128> {
    prop_oneof![0..4u128, 0..40u128, u128::MAX - 1..=u128::MAX, any::<u128>()]
}

fn code_of<T: std::fmt::Debug>(result: Result<T, Refusal>) -> String {
    result.expect_err("a refusal").code
}

/// Asks, as each of `accounts`, for every value that the chain keeps.
fn assert_nothing_can_be_revealed(chain: &mut Sandbox, accounts: impl Iterator<Item = Address>) {
    let handles = chain.live_handles().expect("handles");
    for account in accounts {
        for &handle in &handles {
            assert_eq!(code_of(chain.reveal(account, handle)), code::NOT_ALLOWED);
        }
    }
}
