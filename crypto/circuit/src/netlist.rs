//! Lookups under construction: bounds, sharing, and their packing into rotations.
//!
//! Every lookup passes through [`Netlist::table`], which checks its range and noise. Equal lookups
//! are built once, so a comparison and a subtraction of the same operands share a borrow chain.

use std::collections::{HashMap, VecDeque};

use crate::signal::Signal;
use crate::{Circuit, Linear, MAX_VARIANCE, Rotation, TABLE_SIZE, Tap, Wire};

/// The tables that read one input.
struct Group {
    input: Linear,
    tables: Vec<(Vec<i8>, Wire)>,
}

#[derive(Default)]
pub struct Netlist {
    /// For each wire, the group that drives it, or `None` for a source.
    drivers: Vec<Option<usize>>,
    groups: Vec<Group>,
    group_of: HashMap<Linear, usize>,
}

impl Netlist {
    pub fn source(&mut self, high: i32) -> Signal {
        self.drivers.push(None);
        Signal::wire(self.drivers.len() as Wire - 1, 0, high)
    }

    /// The variance of `signal`, in units of a fresh wire's.
    ///
    /// Any two sources may be one ciphertext, and taps of one rotation are correlated, so those
    /// add linearly. Separate rotations are independent, because the backend salts each one.
    fn variance(&self, signal: &Signal) -> u32 {
        let mut weights: Vec<(Option<usize>, u32)> = Vec::new();
        for &(wire, coefficient) in &signal.linear.terms {
            let driver = self.drivers[wire as usize];
            match weights.iter_mut().find(|weight| weight.0 == driver) {
                Some(weight) => weight.1 += coefficient.unsigned_abs(),
                None => weights.push((driver, coefficient.unsigned_abs())),
            }
        }
        weights.iter().map(|weight| weight.1.pow(2)).sum()
    }

    /// Whether a lookup may read `signal`.
    pub fn fits(&self, signal: &Signal) -> bool {
        signal.span() <= TABLE_SIZE && self.variance(signal) <= MAX_VARIANCE
    }

    fn table(&mut self, input: &Signal, entries: &[i32]) -> Signal {
        assert!(self.fits(input), "a lookup passes its range or noise bound: {input:?}");
        let mut index = input.linear.clone();
        index.constant -= input.low;
        let group = *self.group_of.entry(index).or_insert_with_key(|index| {
            self.groups.push(Group { input: index.clone(), tables: Vec::new() });
            self.groups.len() - 1
        });
        let table: Vec<i8> = entries.iter().map(|&entry| entry as i8).collect();
        let tables = &mut self.groups[group].tables;
        let wire = match tables.iter().find(|known| known.0 == table) {
            Some(known) => known.1,
            None => {
                let wire = self.drivers.len() as Wire;
                self.drivers.push(Some(group));
                tables.push((table, wire));
                wire
            }
        };
        let low = entries.iter().copied().fold(i32::MAX, i32::min);
        Signal::wire(wire, low, entries.iter().copied().fold(low, i32::max))
    }

    /// The same value with the noise of one lookup.
    pub fn refresh(&mut self, signal: &Signal) -> Signal {
        match signal.is_fresh() {
            true => signal.clone(),
            false => self.table(signal, &(signal.low..=signal.high).collect::<Vec<_>>()),
        }
    }

    /// `function(input)`, with no lookup where it is constant or has slope ±1.
    pub fn lookup(&mut self, input: &Signal, function: impl Fn(i32) -> i32) -> Signal {
        let entries: Vec<i32> = (input.low..=input.high).map(function).collect();
        let has_slope = |slope: &i32| entries.windows(2).all(|pair| pair[1] - pair[0] == *slope);
        match [0, 1, -1].into_iter().find(has_slope) {
            Some(slope) => Signal::constant(entries[0] - slope * input.low).plus(slope, input),
            None => self.table(input, &entries),
        }
    }

    /// `function(x, y)`, for inputs that fit one table together.
    pub fn lookup2(
        &mut self,
        x: &Signal,
        y: &Signal,
        function: impl Fn(i32, i32) -> i32,
    ) -> Signal {
        let pairs = || (x.low..=x.high).flat_map(|a| (y.low..=y.high).map(move |b| (a, b)));
        if pairs().all(|(a, b)| function(a, b) == function(a, y.low)) {
            return self.lookup(x, |a| function(a, y.low));
        }
        if pairs().all(|(a, b)| function(a, b) == function(x.low, b)) {
            return self.lookup(y, |b| function(x.low, b));
        }
        let noise = |minor: &Signal, major| self.variance(&minor.plus(minor.span() as i32, major));
        let swap = noise(y, x) < noise(x, y);
        let (minor, major) = if swap { (y, x) } else { (x, y) };
        let radix = minor.span() as i32;
        let packed = self.combine(&[(1, minor), (radix, major)]);
        self.lookup(&packed, |value| {
            let high = (value - minor.low).div_euclid(radix);
            let low = value - radix * high;
            if swap { function(high, low) } else { function(low, high) }
        })
    }

    /// `Σ factor · part`, refreshing the noisiest parts until a lookup may read it.
    ///
    /// The factors' magnitudes must sum to at most 5, which fresh parts always allow.
    pub fn combine(&mut self, parts: &[(i32, &Signal)]) -> Signal {
        let mut parts: Vec<(i32, Signal)> = parts.iter().map(|&(k, x)| (k, x.clone())).collect();
        loop {
            let sum = parts.iter().fold(Signal::constant(0), |sum, (k, x)| sum.plus(*k, x));
            if self.variance(&sum) <= MAX_VARIANCE {
                return sum;
            }
            let noisiest = parts
                .iter_mut()
                .filter(|(_, x)| !x.is_fresh())
                .max_by_key(|(k, x)| k.unsigned_abs().pow(2) * self.variance(x))
                .expect("fresh parts are within the noise bound");
            noisiest.1 = self.refresh(&noisiest.1);
        }
    }

    /// Removes and adds up as many leading terms as one lookup can read, and at least two.
    pub fn take_sum(&mut self, terms: &mut VecDeque<Signal>) -> Signal {
        let mut next = || terms.pop_front().unwrap_or(Signal::constant(0));
        let mut sum = self.combine(&[(1, &next()), (1, &next())]);
        while let Some(longer) = terms.front().map(|x| sum.plus(1, x)).filter(|x| self.fits(x)) {
            sum = longer;
            terms.pop_front();
        }
        sum
    }

    /// Drops the lookups that no output needs, and packs the rest into rotations.
    pub fn finish(self, outputs: Vec<Vec<Linear>>) -> Circuit {
        let mut needed = vec![false; self.drivers.len()];
        let mark = |needed: &mut [bool], linear: &Linear| {
            linear.terms.iter().for_each(|term| needed[term.0 as usize] = true);
        };
        outputs.iter().flatten().for_each(|digit| mark(&mut needed, digit));
        for group in self.groups.iter().rev() {
            if group.tables.iter().any(|table| needed[table.1 as usize]) {
                mark(&mut needed, &group.input);
            }
        }

        let mut rotations = Vec::new();
        for mut group in self.groups {
            group.tables.retain(|table| needed[table.1 as usize]);
            // Each table's length is a proved bound on the same input, so the shortest holds.
            let Some(span) = group.tables.iter().map(|table| table.0.len()).min() else {
                continue;
            };
            for tables in group.tables.chunks(TABLE_SIZE / span) {
                let (mut table, mut taps) = ([0; TABLE_SIZE], Vec::new());
                for (index, (entries, wire)) in tables.iter().enumerate() {
                    table[index * span..][..span].copy_from_slice(&entries[..span]);
                    taps.push(Tap { offset: index * span, wire: *wire });
                }
                rotations.push(Rotation { input: group.input.clone(), span, table, taps });
            }
        }
        let sources = self.drivers.iter().filter(|driver| driver.is_none()).count();
        Circuit { sources, wires: self.drivers.len(), rotations, outputs }
    }
}
