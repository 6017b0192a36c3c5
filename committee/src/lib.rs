//! The committee member: the only process that holds a share of the decryption key.
//!
//! It keeps no record of its progress. Whenever it is online, it asks the node what it has not
//! answered, and so catches up on whatever was requested while it was away.

mod keystore;
mod member;
mod resharing;

pub use keystore::{Keystore, Seat};
pub use member::Member;
