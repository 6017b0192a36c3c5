//! Whole networks: the dealer, the assembled node, a supervisor for their processes, and the
//! scenario runner.

mod dealer;
pub mod demo;
pub mod dispatch;
mod folder;
mod genesis;
mod keys;
mod members;
mod network;
pub mod node;
pub mod process;
pub mod scenario;

pub use folder::DataDir;
pub use genesis::{ADMINISTRATOR, Shape, check_memory, create_dispatch_genesis, create_genesis};
pub use members::Role;
pub use network::{Launch, Network};
