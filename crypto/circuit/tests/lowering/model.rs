//! What each operation means, in plain arithmetic.

use fhenode_circuit::{Kind, U256, largest};

pub fn expected(kind: Kind, bits: u16, all: &[U256]) -> U256 {
    let (a, b) = (all[0], all[all.len() - 1]);
    let width = usize::from(bits);
    let places: usize = (b % U256::from(bits)).to();
    let mut sorted = all.to_vec();
    sorted.sort();
    let first = |value: U256| U256::from(all.iter().take_while(|&&x| x != value).count());
    let result = match kind {
        Kind::Cast => a,
        Kind::Add => all.iter().fold(U256::ZERO, |sum, &x| sum.wrapping_add(x)),
        Kind::Sub => a.wrapping_sub(b),
        Kind::Mul => a.wrapping_mul(b),
        Kind::Div => a / b,
        Kind::Rem => a % b,
        Kind::Neg => a.wrapping_neg(),
        Kind::Min => sorted[0],
        Kind::Max => sorted[all.len() - 1],
        Kind::Eq => U256::from(a == b),
        Kind::Ne => U256::from(a != b),
        Kind::Lt => U256::from(a < b),
        Kind::Le => U256::from(a <= b),
        Kind::Gt => U256::from(a > b),
        Kind::Ge => U256::from(a >= b),
        Kind::And => a & b,
        Kind::Or => a | b,
        Kind::Xor => a ^ b,
        Kind::Not => !a,
        Kind::Shl => a << places,
        Kind::Shr => a >> places,
        Kind::Rotl => (a << places) | (a >> (width - places)),
        Kind::Rotr => (a >> places) | (a << (width - places)),
        Kind::Select => {
            if a.is_zero() {
                b
            } else {
                all[1]
            }
        }
        Kind::IsIn => U256::from(all[1..].contains(&a)),
        Kind::ArgMin => return first(sorted[0]),
        Kind::ArgMax => return first(sorted[all.len() - 1]),
        Kind::Median => sorted[all.len() / 2],
    };
    result & largest(bits)
}
