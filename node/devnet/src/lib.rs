//! Whole networks: the dealer, the assembled node, a supervisor for their processes, and the
//! scenario runner.

mod dealer;
pub mod demo;
pub mod dispatch;
mod folder;
mod genesis;
mod keys;
mod members;
mod memory;
mod network;
pub mod node;
pub mod process;
pub mod scenario;
mod shape;

pub use folder::DataDir;
pub use genesis::{ADMINISTRATOR, create_dispatch_genesis, create_genesis};
pub use members::Role;
pub use memory::check_memory;
pub use network::{Launch, Network};
pub use shape::Shape;
