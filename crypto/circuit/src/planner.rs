//! From a graph of operations to one circuit.

use crate::lower::{Number, lower};
use crate::netlist::Netlist;
use crate::{Circuit, Invalid, Operand, Operation};

/// A source or a result in a [`Planner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(usize);

/// Lowers operations one after another into a shared netlist.
pub struct Planner {
    netlist: Netlist,
    values: Vec<Number>,
}

impl Planner {
    /// Starts a plan over sources of these widths, and returns the sources.
    pub fn new(widths: impl IntoIterator<Item = u16>) -> (Self, Vec<Value>) {
        let mut netlist = Netlist::default();
        let values: Vec<_> =
            widths.into_iter().map(|bits| Number::source(&mut netlist, bits)).collect();
        let sources = (0..values.len()).map(Value).collect();
        (Self { netlist, values }, sources)
    }

    /// Adds an operation and returns its result.
    pub fn apply(&mut self, operation: &Operation<Value>) -> Result<Value, Invalid> {
        operation.check(|value| self.values[value.0].bits)?;
        let operands = operation.operands.iter().map(|operand| match operand {
            Operand::Encrypted(value) => self.values[value.0].clone(),
            Operand::Public(number) => Number::constant(*number),
        });
        let result = lower(&mut self.netlist, operation, operands.collect());
        self.values.push(result);
        Ok(Value(self.values.len() - 1))
    }

    /// The circuit that computes `outputs`, and nothing that they do not need.
    pub fn finish(mut self, outputs: &[Value]) -> Circuit {
        let mut fresh = |value: &Value| {
            let digits = self.values[value.0].digits.iter();
            digits.map(|digit| self.netlist.refresh(digit).linear).collect()
        };
        let outputs = outputs.iter().map(&mut fresh).collect();
        self.netlist.finish(outputs)
    }
}
