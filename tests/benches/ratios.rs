//! fhenode against tfhe-rs called one operation at a time: same keys, same threads, same run.
//!
//! `cargo bench --bench ratios -- [FILTER…] [--json]`. Every result is decrypted and checked.

#[path = "ratios/budgets.rs"]
mod budgets;
#[path = "ratios/dispatch.rs"]
mod dispatch;
#[path = "../../node/evm/tests/emitter/mod.rs"]
mod emitter;
#[path = "ratios/features.rs"]
mod features;
#[path = "ratios/harness.rs"]
mod harness;
#[path = "ratios/load.rs"]
mod load;
#[path = "../support/nats.rs"]
mod nats;
#[path = "ratios/network.rs"]
mod network;
#[path = "ratios/operations.rs"]
mod operations;
#[path = "ratios/paper.rs"]
mod paper;
#[path = "ratios/programs.rs"]
mod programs;
#[path = "ratios/reveal.rs"]
mod reveal;
#[path = "ratios/solidity.rs"]
mod solidity;

fn main() {
    let bench = harness::Bench::from_arguments();
    if bench.asks_for("budgets") {
        budgets::report().expect("a network");
    }
    if bench.asks_for("features") {
        features::report().expect("a network");
    }
    load::rows(&bench).expect("a network");
    reveal::profiles(&bench);
    operations::bootstrap(&bench);
    programs::rows(&bench);
    solidity::row(&bench);
    reveal::rows(&bench);
    paper::rows(&bench);
    dispatch::rows(&bench);
    operations::rows(&bench);
}
