//! The processes that hold decryption keys: the committee member, and the dispatch target.
//!
//! A member keeps no record of its progress. Whenever it is online, it asks the node what it has not
//! answered, and so catches up on whatever was requested while it was away.

mod keystore;
mod member;
mod progress;
mod resharing;
mod target;

pub use keystore::{Keystore, Seat};
pub use member::Member;
pub use target::{Dispatched, Target};
