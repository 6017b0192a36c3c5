//! A transaction's operations, as the API shows them.

use fhenode_circuit::{Operand, digit_count};
use fhenode_server::{Paging, Reply};
use fhenode_types::api::{Graph, Term, Vertex};
use fhenode_types::state::State;
use fhenode_types::{Handle, Integer, Receipt, Refusal, code};

use crate::Load;
use crate::tables::{CIPHERTEXTS, GRAPHS, height};

/// Graphs are kept for this many blocks.
pub const GRAPH_BLOCKS: u64 = 100_000;

pub fn graph(state: &dyn State, load: &Load, receipt: &Receipt, paging: Paging) -> Reply<Graph> {
    if receipt.height + GRAPH_BLOCKS <= height(state)? {
        return Err(Refusal::new(
            code::NOT_FOUND,
            format!("graphs are kept for {GRAPH_BLOCKS} blocks"),
        ));
    }
    let work = GRAPHS.get(state, &receipt.transaction)?.unwrap_or_default();
    let (results, fresh): (Vec<Handle>, _) =
        (work.results().collect(), work.inputs.len() + work.random.len());
    let term = |operand: &Operand<Handle>| match *operand {
        Operand::Encrypted(handle) => Term::Handle(handle),
        Operand::Public(number) => Term::Public(Integer(number)),
    };
    let vertex = |index: u64| {
        let (index, handle) = (index as usize, results[index as usize]);
        let step = index.checked_sub(fresh).map(|step| &work.steps[step].1);
        let origin = if index < work.inputs.len() { "input" } else { "random" };
        Ok(Vertex {
            handle,
            bits: handle.bits(),
            operation: step.map_or(origin.into(), |step| format!("{:?}", step.kind).to_lowercase()),
            operands: step.iter().flat_map(|step| &step.operands).map(term).collect(),
            price: step.map_or(digit_count(handle.bits()) as u64, |step| step.price(Handle::bits)),
            stored: CIPHERTEXTS.contains(state, &handle)?,
        })
    };
    let mut block = load.works.range((receipt.height, 0)..(receipt.height + 1, 0));
    Ok(Graph {
        pending: block.any(|(_, work)| work.transaction == receipt.transaction),
        price: work.price,
        values: paging.cut(0..results.len() as u64, vertex)?,
    })
}
