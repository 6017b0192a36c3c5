//! The operation set, and the rules that an operation must meet.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{MAX_BITS, U256, fits};

/// What an operation computes. Arithmetic is unsigned and wraps.
///
/// Handles hash the position of a variant, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum Kind {
    /// Truncates or zero-extends. With a public operand, it makes a constant.
    Cast,
    /// The sum of one or more operands.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`, for a public `b`.
    Div,
    /// `a % b`, for a public `b`.
    Rem,
    /// `-a`.
    Neg,
    /// The least of one or more operands.
    Min,
    /// The greatest of one or more operands.
    Max,
    /// `a == b`.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
    /// `a > b`.
    Gt,
    /// `a >= b`.
    Ge,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `!a`.
    Not,
    /// `a << b`. As with every shift and rotation, `b` is taken modulo the width.
    Shl,
    /// `a >> b`.
    Shr,
    /// `a` rotated left by `b`.
    Rotl,
    /// `a` rotated right by `b`.
    Rotr,
    /// `if a { b } else { c }`, for a boolean `a`.
    Select,
    /// Whether the first operand equals any other.
    IsIn,
    /// The index of the first least operand.
    ArgMin,
    /// The index of the first greatest operand.
    ArgMax,
    /// Element ⌊n/2⌋ of the sorted operands.
    Median,
}

impl Kind {
    /// Every kind, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..).map_while(|position: u8| borsh::from_slice(&[position]).ok())
    }

    /// Whether the second operand is a number of places, with a width of its own.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Rotl | Self::Rotr)
    }

    /// The number of operands, or `None` where it is one or more.
    pub fn arity(self) -> Option<usize> {
        use Kind::*;
        match self {
            Add | Min | Max | IsIn | ArgMin | ArgMax | Median => None,
            Cast | Neg | Not => Some(1),
            Select => Some(3),
            _ => Some(2),
        }
    }
}

/// An operand: a reference `V` to an encrypted value, or a public number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Operand<V> {
    /// Known only under encryption.
    Encrypted(V),
    /// Known to everyone.
    Public(U256),
}

/// One node of an operation graph.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Operation<V> {
    /// What is computed.
    pub kind: Kind,
    /// The width at which it is computed. Narrower operands are zero-extended.
    pub bits: u16,
    /// The operands, in order.
    pub operands: Vec<Operand<V>>,
}

/// Why an operation has no meaning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Invalid {
    #[error("a width of {0} bits is outside 1 to {MAX_BITS}")]
    Width(u16),
    #[error("{0:?} cannot take {1} operands")]
    Arity(Kind, usize),
    #[error("operand {index} of {kind:?} does not fit in {bits} bits")]
    TooWide { kind: Kind, index: usize, bits: u16 },
    #[error("a divisor must be public and not zero")]
    Divisor,
}

impl<V> Operation<V> {
    /// The width of the result.
    pub fn result_bits(&self) -> u16 {
        use Kind::*;
        match self.kind {
            Eq | Ne | Lt | Le | Gt | Ge | IsIn => 1,
            ArgMin | ArgMax => self.operands.len().max(2).next_power_of_two().ilog2() as u16,
            _ => self.bits,
        }
    }

    /// The encrypted operands.
    pub fn encrypted(&self) -> impl Iterator<Item = &V> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Encrypted(value) => Some(value),
            Operand::Public(_) => None,
        })
    }

    /// The same operation over other references.
    pub fn map<W>(&self, mut convert: impl FnMut(&V) -> W) -> Operation<W> {
        let operands = self.operands.iter().map(|operand| match operand {
            Operand::Encrypted(value) => Operand::Encrypted(convert(value)),
            Operand::Public(number) => Operand::Public(*number),
        });
        Operation { kind: self.kind, bits: self.bits, operands: operands.collect() }
    }

    /// Checks the operation, given the width of each encrypted operand.
    pub fn check(&self, width_of: impl Fn(&V) -> u16) -> Result<(), Invalid> {
        let (kind, count) = (self.kind, self.operands.len());
        if !(1..=MAX_BITS).contains(&self.bits) {
            return Err(Invalid::Width(self.bits));
        }
        if count == 0 || kind.arity().is_some_and(|arity| arity != count) {
            return Err(Invalid::Arity(kind, count));
        }
        for (index, operand) in self.operands.iter().enumerate() {
            let bits = match (kind, index, operand) {
                (Kind::Select, 0, _) => 1,
                (Kind::Cast, _, Operand::Encrypted(_)) => MAX_BITS,
                (_, 1, _) if kind.is_shift() => MAX_BITS,
                _ => self.bits,
            };
            let fitting = match operand {
                Operand::Encrypted(value) => width_of(value) <= bits,
                Operand::Public(number) => fits(*number, bits),
            };
            if !fitting {
                return Err(Invalid::TooWide { kind, index, bits });
            }
        }
        if matches!(kind, Kind::Div | Kind::Rem)
            && !matches!(self.operands[1], Operand::Public(divisor) if !divisor.is_zero())
        {
            return Err(Invalid::Divisor);
        }
        Ok(())
    }
}
