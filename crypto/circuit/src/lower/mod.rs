//! How each operation becomes lookups.

mod arithmetic;
mod bitwise;
mod compare;
mod number;
mod order;

pub use number::Number;

use crate::netlist::Netlist;
use crate::{Kind, Operand, Operation, U256};

/// Lowers a checked operation, whose operands are given in order.
pub fn lower<V>(net: &mut Netlist, operation: &Operation<V>, mut all: Vec<Number>) -> Number {
    let (kind, bits) = (operation.kind, operation.bits);
    for (index, operand) in all.iter_mut().enumerate() {
        if !(kind.is_shift() && index == 1) {
            *operand = operand.resize(net, bits);
        }
    }
    let (a, b) = (&all[0], &all[all.len() - 1]);
    let divisor = match operation.operands.last() {
        Some(Operand::Public(number)) => *number,
        _ => U256::ZERO,
    };
    match kind {
        Kind::Cast => a.clone(),
        Kind::Add => arithmetic::sum(net, &all, bits),
        Kind::Sub => arithmetic::subtract(net, a, b).0,
        Kind::Neg => arithmetic::subtract(net, &Number::zero(bits), a).0,
        Kind::Mul => arithmetic::multiply(net, a, b),
        Kind::Div => arithmetic::divide(net, a, divisor),
        Kind::Rem => arithmetic::remainder(net, a, divisor),
        Kind::Eq | Kind::IsIn => Number::boolean(compare::is_in(net, a, &all[1..])),
        Kind::Ne => Number::boolean(compare::is_in(net, a, &all[1..])).not(),
        Kind::Lt => Number::boolean(compare::less(net, a, b)),
        Kind::Gt => Number::boolean(compare::less(net, b, a)),
        Kind::Ge => Number::boolean(compare::less(net, a, b)).not(),
        Kind::Le => Number::boolean(compare::less(net, b, a)).not(),
        Kind::And => bitwise::digitwise(net, a, b, |x, y| x & y),
        Kind::Or => bitwise::digitwise(net, a, b, |x, y| x | y),
        Kind::Xor => bitwise::digitwise(net, a, b, |x, y| x ^ y),
        Kind::Not => a.not(),
        Kind::Shl | Kind::Shr | Kind::Rotl | Kind::Rotr => bitwise::shift(net, kind, a, b),
        Kind::Select => bitwise::select(net, &a.digits[0], &all[1], b),
        Kind::Min | Kind::Max => order::extreme(net, all, kind == Kind::Max).0,
        Kind::ArgMin | Kind::ArgMax => {
            let index = order::extreme(net, all, kind == Kind::ArgMax).1;
            index.resize(net, operation.result_bits())
        }
        Kind::Median => order::median(net, &all),
    }
}
