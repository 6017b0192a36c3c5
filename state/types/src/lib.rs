//! What the parts of fhenode say to each other: identifiers, transactions, blocks and requests.

pub mod api;
mod attested;
mod block;
pub mod channel;
pub mod dispatch;
mod encoding;
mod genesis;
mod ids;
mod interface;
mod refusal;
mod request;
mod rotation;
pub mod sealing;
pub mod state;
mod transaction;
pub mod work;

pub use attested::Attested;
pub use block::Block;
pub use encoding::{Bytes, Integer, Json, encode};
pub use fhenode_circuit::U256;
pub use genesis::{FORMAT, Genesis, files};
pub use ids::{Address, Handle, Hash, check_name};
pub use interface::{Access, Interface, Method, Param, Type};
pub use refusal::{Refusal, code};
pub use request::{Epoch, Request, Stage, Ticket, decode_messages, message_count, seat_among};
pub use rotation::{Dealing, Notice, Phase, Rotation, Round};
pub use transaction::{Account, Action, Args, Envelope, Payload, Receipt, input_binding};
