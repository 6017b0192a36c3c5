//! The planner's output: linear combinations and blind rotations over wires.

use crate::TABLE_SIZE;

/// A wire's index. Sources come first, in the order of their values and from the low digit up.
pub type Wire = u32;

/// `constant + Σ coefficient · wire`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// Sorted by wire, with no wire twice and no zero coefficient.
    pub terms: Vec<(Wire, i32)>,
    /// Added to the terms.
    pub constant: i32,
}

/// One result of a rotation: `table[input + offset]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tap {
    /// Where this result's entries begin.
    pub offset: usize,
    /// The wire that it drives.
    pub wire: Wire,
}

/// One bootstrap. A narrow input leaves room for several tables side by side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rotation {
    /// The index into the table, in `0..span`.
    pub input: Linear,
    /// How many values the input can take.
    pub span: usize,
    /// The entries of every tap.
    pub table: [i8; TABLE_SIZE],
    /// The results.
    pub taps: Vec<Tap>,
}

/// A digit-level circuit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Circuit {
    /// How many wires are sources.
    pub sources: usize,
    /// How many wire indices are in use.
    pub wires: usize,
    /// Each comes after those that drive its input.
    pub rotations: Vec<Rotation>,
    /// The digits of each result. A digit has at most one wire, with coefficient ±1.
    pub outputs: Vec<Vec<Linear>>,
}
