//! Operations on encrypted integers, and the planner that lowers them to table lookups.
//!
//! A [`Planner`] turns any number of [`Operation`]s into one [`Circuit`] over 2-bit digits. The
//! circuit holds only linear combinations and table lookups, so the same one runs on ciphertexts
//! and on [plain integers](plain).

mod circuit;
mod evaluate;
mod lower;
mod netlist;
mod operation;
pub mod plain;
mod planner;
mod price;
mod signal;

pub use circuit::{Circuit, Linear, Rotation, Tap, Wire};
pub use evaluate::{Backend, evaluate};
pub use operation::{Invalid, Kind, Operand, Operation};
pub use planner::{Planner, Value};
/// A plaintext of any supported width.
pub use ruint::aliases::U256;

/// The widest integer, in bits. A boolean has width 1.
pub const MAX_BITS: u16 = 256;
/// Entries in a lookup table: an input has four bits.
pub const TABLE_SIZE: usize = 16;
/// The largest variance of a lookup's input, as a multiple of a lookup's output's (2-norm 5).
pub const MAX_VARIANCE: u32 = 25;

/// How many 2-bit digits hold `bits` bits.
pub fn digit_count(bits: u16) -> usize {
    usize::from(bits.div_ceil(2))
}

/// The greatest value of digit `index` at this width.
pub fn digit_mask(bits: u16, index: usize) -> i32 {
    if usize::from(bits) == 2 * index + 1 { 1 } else { 3 }
}

/// 2^`bits` - 1.
pub fn largest(bits: u16) -> U256 {
    U256::MAX >> (MAX_BITS - bits)
}

/// Whether `value` is below 2^`bits`.
pub fn fits(value: U256, bits: u16) -> bool {
    value.bit_len() <= usize::from(bits)
}
