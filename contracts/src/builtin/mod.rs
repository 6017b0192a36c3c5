//! The contracts that every node has.

mod auction;
mod dark_pool;
mod dispatch;
mod oracle;
mod token;

pub use auction::Auction;
pub use dark_pool::DarkPool;
pub use dispatch::Dispatch;
pub use oracle::Oracle;
pub use token::Token;
