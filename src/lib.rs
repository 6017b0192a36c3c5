//! A confidential-contract chain in one binary, with real cryptography.
//!
//! Implement [`Contract`], and pass a [`Registry`] with it to [`main_with`]. Your binary then has
//! the whole command line: the node, the client and the scenario runner.

pub use fhenode_cli::main_with;
pub use fhenode_contracts::*;
