//! A linear combination together with the bounds of its value.

use crate::{Linear, Wire};

/// A value on its way through the planner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    pub linear: Linear,
    /// The least value. Bounds may be tighter than the wires' own bounds imply.
    pub low: i32,
    /// The greatest value.
    pub high: i32,
}

impl Signal {
    pub fn constant(value: i32) -> Self {
        Self { linear: Linear { terms: Vec::new(), constant: value }, low: value, high: value }
    }

    pub fn wire(wire: Wire, low: i32, high: i32) -> Self {
        Self { linear: Linear { terms: vec![(wire, 1)], constant: 0 }, low, high }
    }

    pub fn as_constant(&self) -> Option<i32> {
        (self.low == self.high).then_some(self.low)
    }

    /// How many values it can take.
    pub fn span(&self) -> usize {
        (self.high - self.low + 1) as usize
    }

    /// Whether it has no more noise than one lookup's output.
    pub fn is_fresh(&self) -> bool {
        matches!(self.linear.terms[..], [] | [(_, 1 | -1)])
    }

    /// `self + factor · other`. The caller answers for the noise.
    pub fn plus(&self, factor: i32, other: &Self) -> Self {
        let mut terms = self.linear.terms.clone();
        for &(wire, coefficient) in &other.linear.terms {
            match terms.binary_search_by_key(&wire, |term| term.0) {
                Ok(at) => terms[at].1 += factor * coefficient,
                Err(at) => terms.insert(at, (wire, factor * coefficient)),
            }
        }
        terms.retain(|term| term.1 != 0);
        let constant = self.linear.constant + factor * other.linear.constant;
        if terms.is_empty() {
            return Self::constant(constant);
        }
        let (one, two) = (factor * other.low, factor * other.high);
        Self {
            linear: Linear { terms, constant },
            low: self.low + one.min(two),
            high: self.high + one.max(two),
        }
    }

    /// `minuend - self`.
    pub fn subtracted_from(&self, minuend: i32) -> Self {
        Self::constant(minuend).plus(-1, self)
    }

    /// Replaces the bounds with ones that the caller has proved.
    pub fn within(self, low: i32, high: i32) -> Self {
        match self.as_constant() {
            Some(_) => self,
            None => Self { low, high, ..self },
        }
    }
}
