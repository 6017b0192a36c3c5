//! A coprocessor for Solidity FHEVM contracts on an Ethereum development chain.
//!
//! The [`Bridge`] stands between Hardhat and the host chain. It reads the executor contract's
//! events into [`Definitions`], has the [`Mirror`] contract run them on a fhenode network, and
//! answers the Hardhat plugin's relayer calls through that network's committee.

mod bridge;
mod definitions;
pub mod events;
mod host;
mod launch;
mod mirror;
mod network;
mod permit;
mod relayer;
mod server;

use alloy_primitives::{Address, B256, address};
pub use bridge::{Bridge, Cost};
pub use definitions::Definitions;
use fhenode_types::Handle;
pub use host::Host;
pub use launch::start_host;
pub use mirror::{Mirror, Program, Step};
pub use relayer::Signers;

/// Where the plugin installs the access list.
pub const ACL: Address = address!("50157CFfD6bBFA2DECe204a89ec419c23ef5755D");
/// Where it installs the executor.
pub const EXECUTOR: Address = address!("e3a9105a3a932253A70F126eb1E3b589C643dD24");
const CHAIN_ID: u64 = 31337;

/// The width of each FHEVM type, by its number.
const WIDTHS: [u16; 9] = [1, 4, 8, 16, 32, 64, 128, 160, 256];

/// A host handle as the mirror files it. Its last byte, a version of 0, gives way to its width.
pub fn name_of(word: B256) -> anyhow::Result<Handle> {
    let bits = WIDTHS.get(usize::from(word[30])).filter(|_| word[31] == 0 && !word.is_zero());
    let mut name = word.0;
    name[31] = (bits.ok_or_else(|| anyhow::anyhow!("{word} is not an initialised FHEVM handle"))?
        - 1) as u8;
    Ok(Handle(name))
}

fn word_of(Handle(mut name): Handle) -> B256 {
    name[31] = 0;
    name.into()
}
