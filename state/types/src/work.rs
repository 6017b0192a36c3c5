//! What a transaction leaves for the coprocessor, and how that becomes one circuit.

use std::collections::{HashMap, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_circuit::{Circuit, Invalid, Operation, Planner};

use crate::{Address, Handle, Hash};

/// The encrypted work of one transaction.
#[derive(Clone, Debug, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Work {
    /// The transaction's id.
    pub transaction: Hash,
    /// Who sent it.
    pub sender: Address,
    /// The blob that holds its proven inputs.
    pub blob: Option<Hash>,
    /// The handles of those inputs, in order.
    pub inputs: Vec<Handle>,
    /// Random values. Each handle is its own PRF seed.
    pub random: Vec<Handle>,
    /// Each result with its operation, operands first.
    pub steps: Vec<(Handle, Operation<Handle>)>,
    /// The price of all of that, in bootstraps.
    pub price: u64,
}

/// The operands that are neither in `seen` nor an earlier step's result. All handles join `seen`.
fn unresolved<'a>(
    steps: impl Iterator<Item = &'a (Handle, Operation<Handle>)>,
    seen: &mut HashSet<Handle>,
) -> Vec<Handle> {
    let mut found = Vec::new();
    for (result, operation) in steps {
        found.extend(operation.encrypted().filter(|&&handle| seen.insert(handle)));
        seen.insert(*result);
    }
    found
}

impl Work {
    /// Every handle that it defines.
    pub fn results(&self) -> impl Iterator<Item = Handle> {
        self.inputs.iter().chain(&self.random).chain(self.steps.iter().map(|step| &step.0)).copied()
    }

    /// The handles that it reads and earlier work defines.
    pub fn sources(&self) -> Vec<Handle> {
        unresolved(
            self.steps.iter(),
            &mut self.inputs.iter().chain(&self.random).copied().collect(),
        )
    }

    /// Drops what no handle in `needed` depends on, and adds what the rest reads to `needed`.
    pub fn trim(&mut self, needed: &mut HashSet<Handle>) {
        self.steps.reverse();
        self.steps.retain(|(result, operation)| {
            let keep = needed.contains(result);
            needed.extend(operation.encrypted().filter(|_| keep));
            keep
        });
        self.steps.reverse();
        self.random.retain(|handle| needed.contains(handle));
        if !self.inputs.iter().any(|handle| needed.contains(handle)) {
            self.inputs.clear();
        }
    }
}

/// One circuit for the operations of several transactions.
pub struct Plan {
    /// The values that it reads: stored ones, inputs and random ones.
    pub sources: Vec<Handle>,
    /// The values that it yields.
    pub outputs: Vec<Handle>,
    /// From the former's digits to the latter's.
    pub circuit: Circuit,
}

impl Plan {
    /// Plans `outputs` from `works`, given in the order of their transactions.
    pub fn new(works: &[Work], outputs: Vec<Handle>) -> Result<Self, Invalid> {
        let steps = || works.iter().flat_map(|work| &work.steps);
        let mut seen = HashSet::new();
        let mut sources = unresolved(steps(), &mut seen);
        sources.extend(outputs.iter().filter(|&&handle| seen.insert(handle)));

        let (mut planner, values) = Planner::new(sources.iter().map(Handle::bits));
        let mut values: HashMap<Handle, _> = sources.iter().copied().zip(values).collect();
        for (result, operation) in steps() {
            let value = planner.apply(&operation.map(|handle| values[handle]))?;
            values.insert(*result, value);
        }
        let circuit =
            planner.finish(&outputs.iter().map(|handle| values[handle]).collect::<Vec<_>>());
        Ok(Self { sources, outputs, circuit })
    }
}
