//! What an operation costs, in bootstraps.
//!
//! Prices are closed forms, so that a block's outcome does not depend on the planner's version.
//! Each bounds what the operation takes alone; a graph that shares work takes less.

use crate::{Kind, Operand, Operation, digit_count};

impl<V> Operation<V> {
    /// The price in bootstraps, given the width of each encrypted operand.
    pub fn price(&self, width_of: impl Fn(&V) -> u16) -> u64 {
        use Kind::*;
        let digits = digit_count(self.bits) as u64;
        let count = self.operands.len() as u64;
        let encrypted = self.encrypted().count() as u64;
        let division = |digits: u64| digits * digits + 8 * digits + 4;
        let index = digit_count(self.result_bits()) as u64;
        match self.kind {
            _ if encrypted == 0 => 0,
            Not => 0,
            Cast => u64::from(self.bits % 2),
            Add if count <= 2 => digits,
            Add => count * digits,
            Sub | Neg | And | Or | Xor | Lt | Le | Gt | Ge => digits,
            Eq | Ne | IsIn => (count - 1) * (digits + digits.div_ceil(4) + 1),
            Mul if encrypted == 2 => 7 * digits * digits / 4 + 2 * digits,
            Mul => digits * digits / 2 + 3 * digits,
            Div => division(digits),
            Rem => division(digits) + digits * digits / 2 + 4 * digits,
            Select => digits * encrypted.saturating_sub(1).max(1),
            Min | Max => 3 * (count - 1) * digits,
            ArgMin | ArgMax => (count - 1) * (3 * digits + 2 * index),
            Median => digits * (4 * count + 8),
            Shl | Shr | Rotl | Rotr => match &self.operands[1] {
                Operand::Public(_) => digits,
                Operand::Encrypted(places) => {
                    let stages = u64::from(self.bits.next_power_of_two().ilog2());
                    let per_digit = 2 + u64::from(self.bits % 2);
                    let reduction = match self.bits.is_power_of_two() {
                        true => 0,
                        false => 2 * division(digit_count(width_of(places).max(8)) as u64),
                    };
                    stages * (per_digit * digits + 1) + digits + reduction
                }
            },
        }
    }
}
