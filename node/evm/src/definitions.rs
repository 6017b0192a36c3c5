//! Every handle that the host has ever defined, and the programs that compute some of them.
//!
//! A handle depends only on its operation and operands, so nothing is forgotten when the host
//! reverts. Values are stored only where the access list has a grant, or where they are asked for.
//! The rest stay inside circuits, which is what lets the planner join separate events.

use std::collections::{HashMap, HashSet};

use alloy_primitives::Log;
use anyhow::{Context, Result};
use fhenode_circuit::{Kind, Operand, Operation, U256, largest};
use fhenode_types::Handle;

use crate::events::{Event, read};
use crate::{Program, Step, word_of};

/// These keep a program within one transaction's payload and price.
const PROGRAM_STEPS: usize = 200;
const PROGRAM_PRICE: u64 = 40_000;

/// The host's operation graph.
#[derive(Default)]
pub struct Definitions {
    steps: HashMap<Handle, Step>,
    granted: HashSet<Handle>,
}

impl Definitions {
    fn constant(&self, name: &Handle) -> Option<U256> {
        match self.steps.get(name)? {
            Step::Apply(Operation { kind: Kind::Cast, operands, bits }) => match operands[..] {
                [Operand::Public(number)] => Some(number & largest(*bits)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Takes in one event, and returns the handle that it computes, if any.
    pub fn record(&mut self, log: &Log) -> Result<Option<Handle>> {
        match read(log)? {
            Event::Defined(name, mut step) => {
                if let Step::Apply(operation) = &mut step {
                    // The planner does far better on a number than on its trivial encryption.
                    let kept = if operation.kind == Kind::Cast {
                        largest(operation.bits)
                    } else {
                        U256::MAX
                    };
                    for operand in &mut operation.operands {
                        if let Operand::Encrypted(source) = *operand
                            && let Some(number) = self.constant(&source)
                        {
                            *operand = Operand::Public(number & kept);
                        }
                    }
                    operation.check(Handle::bits)?;
                }
                self.steps.entry(name).or_insert(step);
                return Ok(self.constant(&name).is_none().then_some(name));
            }
            Event::Granted(names) => self.granted.extend(names),
            Event::Nothing => {}
        }
        Ok(None)
    }

    /// Those of `names` that have a lasting grant.
    pub fn granted(&self, names: &[Handle]) -> Vec<Handle> {
        names.iter().copied().filter(|name| self.granted.contains(name)).collect()
    }

    /// The price of these handles' own steps.
    pub(crate) fn price(&self, names: &[Handle]) -> u64 {
        names.iter().filter_map(|name| self.steps.get(name)).map(Step::price).sum()
    }

    /// What `targets` need beyond the values that are `stored`, operands first.
    fn needed(
        &self,
        targets: &[Handle],
        stored: &dyn Fn(&Handle) -> bool,
    ) -> Result<Vec<(Handle, Step)>> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut stack: Vec<(Handle, bool)> =
            targets.iter().rev().map(|&name| (name, false)).collect();
        while let Some((name, expanded)) = stack.pop() {
            if !expanded && (stored(&name) || !seen.insert(name)) {
                continue;
            }
            let step = self.steps.get(&name).with_context(|| {
                format!("handle {} is unknown: no mined transaction computed it, and it is no input of this bridge", word_of(name))
            })?;
            if expanded {
                order.push((name, step.clone()));
            } else {
                stack.push((name, true));
                stack.extend(step.operands().into_iter().map(|operand| (operand, false)));
            }
        }
        Ok(order)
    }

    /// The calls that compute and store `targets`, in order.
    pub fn programs(
        &self,
        targets: &[Handle],
        stored: &dyn Fn(&Handle) -> bool,
    ) -> Result<Vec<Program>> {
        let (mut programs, mut price) = (Vec::<Program>::new(), 0);
        for (name, step) in self.needed(targets, stored)? {
            price += step.price();
            match programs.last_mut() {
                Some(last) if last.steps.len() < PROGRAM_STEPS && price <= PROGRAM_PRICE => {
                    last.steps.push((name, step))
                }
                _ => {
                    price = step.price();
                    programs.push(Program { steps: vec![(name, step)], keep: Vec::new() });
                }
            }
        }
        let mut wanted: HashSet<Handle> = targets.iter().copied().collect();
        for Program { steps, keep } in programs.iter_mut().rev() {
            // A random value could not be computed again.
            let lasting = |(name, step): &&(Handle, Step)| {
                wanted.contains(name)
                    || self.granted.contains(name)
                    || matches!(step, Step::Random(_))
            };
            keep.extend(steps.iter().filter(lasting).map(|step| step.0));
            wanted.extend(steps.iter().flat_map(|step| step.1.operands()));
        }
        Ok(programs)
    }
}
