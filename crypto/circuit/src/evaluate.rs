//! Runs a circuit in batches, the longest remaining chain first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Circuit, Linear, Rotation};

/// What a circuit runs on.
pub trait Backend {
    /// The value on one wire.
    type Digit;

    /// How many threads share a batch, and the most rotations worth giving each at once.
    fn capacity(&self) -> (usize, usize);

    /// `constant + Σ coefficient · digit`.
    fn linear(&self, terms: &[(&Self::Digit, i32)], constant: i32) -> Self::Digit;

    /// Runs each rotation on its input, and returns the digits of its taps.
    ///
    /// The planner counts on separate rotations having independent noise, even on equal inputs.
    fn rotate(&self, batch: Vec<(&Rotation, Self::Digit)>) -> Vec<Vec<Self::Digit>>;
}

/// The digits on wires that something still has to read.
struct Wires<D> {
    digits: Vec<Option<D>>,
    reads_left: Vec<usize>,
}

impl<D> Wires<D> {
    fn read<B: Backend<Digit = D>>(&mut self, backend: &B, linear: &Linear) -> D {
        let term = |&(wire, coefficient): &(u32, i32)| {
            let digit = self.digits[wire as usize].as_ref();
            (digit.expect("a wire is driven before it is read"), coefficient)
        };
        let terms: Vec<_> = linear.terms.iter().map(term).collect();
        let value = backend.linear(&terms, linear.constant);
        for &(wire, _) in &linear.terms {
            self.reads_left[wire as usize] -= 1;
            if self.reads_left[wire as usize] == 0 {
                self.digits[wire as usize] = None;
            }
        }
        value
    }
}

/// Evaluates `circuit` on the digits of its sources, and returns the digits of each output.
pub fn evaluate<B: Backend>(
    backend: &B,
    circuit: &Circuit,
    sources: impl IntoIterator<Item = B::Digit>,
) -> Vec<Vec<B::Digit>> {
    let rotations = &circuit.rotations;
    let mut readers = vec![Vec::new(); circuit.wires];
    let mut missing = vec![0; rotations.len()];
    for (index, rotation) in rotations.iter().enumerate() {
        for &(wire, _) in &rotation.input.terms {
            readers[wire as usize].push(index);
            missing[index] += usize::from(wire as usize >= circuit.sources);
        }
    }
    let successors = |index: usize| {
        rotations[index].taps.iter().flat_map(|tap| readers[tap.wire as usize].iter().copied())
    };
    let mut chain = vec![0; rotations.len()];
    for index in (0..rotations.len()).rev() {
        chain[index] = successors(index).map(|next| chain[next] + 1).max().unwrap_or(0);
    }

    let mut wires = Wires {
        digits: sources.into_iter().map(Some).collect(),
        reads_left: readers.iter().map(Vec::len).collect(),
    };
    assert_eq!(wires.digits.len(), circuit.sources, "one digit for each source");
    wires.digits.resize_with(circuit.wires, || None);
    for (wire, _) in circuit.outputs.iter().flatten().flat_map(|digit| &digit.terms) {
        wires.reads_left[*wire as usize] += 1;
    }

    let priority = |index: usize| (chain[index], Reverse(index));
    let mut ready: BinaryHeap<_> =
        (0..rotations.len()).filter(|&index| missing[index] == 0).map(priority).collect();
    let (threads, each) = backend.capacity();
    while !ready.is_empty() {
        let most_urgent = std::iter::from_fn(|| ready.pop()).map(|(_, Reverse(index))| index);
        let mut chosen: Vec<usize> = most_urgent.take(threads * each).collect();
        // A remainder would leave threads idle. If it can wait, it fills an idle thread later.
        let even = chosen.len() - chosen.len() % threads;
        if chosen.get(even).is_some_and(|&first| chain[first] < chain[chosen[0]]) {
            ready.extend(chosen.drain(even..).map(priority));
        }
        let load =
            |&index: &usize| (&rotations[index], wires.read(backend, &rotations[index].input));
        let results = backend.rotate(chosen.iter().map(load).collect());
        for (index, digits) in chosen.into_iter().zip(results) {
            for (tap, digit) in rotations[index].taps.iter().zip(digits) {
                wires.digits[tap.wire as usize] = Some(digit);
            }
            for next in successors(index) {
                missing[next] -= 1;
                if missing[next] == 0 {
                    ready.push(priority(next));
                }
            }
        }
    }
    let mut read_all =
        |digits: &Vec<Linear>| digits.iter().map(|x| wires.read(backend, x)).collect();
    circuit.outputs.iter().map(&mut read_all).collect()
}
