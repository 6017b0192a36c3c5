//! Scenario files: steps to take on a network, with the results to expect.

mod expect;
mod file;
mod runner;

pub use file::{Act, Order, Scenario, Step, plain, split_target};
pub use runner::{Report, Runner};
