//! The state that contracts and their runtime keep.

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_types::state::Table;
use fhenode_types::{Address, Handle, Json, Request};

/// A deployed contract.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
#[allow(missing_docs)]
pub struct Record {
    pub kind: String,
    pub name: Option<String>,
    pub deployer: Address,
    pub settings: Json,
}

/// A contract, one of its fields, and a key within that.
pub type Place = (Address, String, Vec<u8>);

/// Deployed contracts.
pub const CONTRACTS: Table<Address, Record> = Table::new("contract/");
/// Their names.
pub const NAMES: Table<String, Address> = Table::new("name/");
/// Their public storage.
pub const VALUES: Table<Place, Vec<u8>> = Table::new("value/");
/// Their encrypted storage.
pub const SLOTS: Table<Place, Handle> = Table::new("slot/");
/// How many slots and open requests name each live handle.
pub const USES: Table<Handle, u64> = Table::new("uses/");
/// The access list. A handle's grants end with its last use.
pub const GRANTS: Table<(Handle, Address), ()> = Table::new("grant/");
/// Every request ever made.
pub const REQUESTS: Table<u64, Request> = Table::new("request/");
/// How many there are.
pub const REQUEST_COUNT: Table<(), u64> = Table::new("request-count");
/// Those that are not finished.
pub const OPEN: Table<u64, ()> = Table::new("open/");
