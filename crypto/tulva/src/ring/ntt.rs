//! The negacyclic number-theoretic transform, for degrees of 256 and up.
//!
//! Node `k` of the butterfly tree has children `2k` and `2k + 1`. Passes of up to four levels run
//! across rows; each block of 64 is then transposed, so that its last three levels do too.

use fhenode_lanes::{Row, WIDTH, strips, transpose};
use pulp::Simd;

use super::butterfly::radix;
use super::field::{Field, centre};

/// The twiddles of one direction.
pub struct Twiddles {
    /// By node, for the levels across rows.
    nodes: Vec<f64>,
    /// By block: the seven nodes across its rows, from position 1 on.
    rows: Vec<[f64; 8]>,
    /// By block: the seven nodes under each of its eight rows, one row to a lane.
    lanes: Vec<[Row; 7]>,
    /// Levels in each pass above the blocks.
    passes: Vec<u32>,
}

impl Twiddles {
    /// `power(i)` is the `i`th power of a primitive `2·degree`th root.
    pub fn new(degree: usize, prime: u64, power: impl Fn(usize) -> u64) -> Self {
        let twiddle = |node: usize| {
            centre(power(node.reverse_bits() >> (usize::BITS - degree.ilog2())), prime)
        };
        let lanes = |block: usize| {
            std::array::from_fn(|j| {
                Row(std::array::from_fn(|lane| twiddle(descendant(8 * block + lane, j + 1))))
            })
        };
        let mut levels = degree.ilog2() - 6;
        let mut passes = Vec::new();
        while levels > 0 {
            // Sixteen rows a pass only once they lie close enough not to share a cache set.
            passes.push(if levels <= 4 {
                levels
            } else if levels == 5 {
                2
            } else {
                3
            });
            levels -= passes[passes.len() - 1];
        }
        Self {
            nodes: (0..degree / WIDTH).map(twiddle).collect(),
            rows: (degree / 64..degree / 32)
                .map(|block| std::array::from_fn(|j| twiddle(descendant(block, j.max(1)))))
                .collect(),
            lanes: (degree / 64..degree / 32).map(lanes).collect(),
            passes,
        }
    }
}

/// The node at position `relative` in the subtree of `root`, whose own position is 1.
#[inline(always)]
fn descendant(root: usize, relative: usize) -> usize {
    let depth = relative.ilog2();
    (root << depth) | (relative ^ (1 << depth))
}

/// Runs `$body` with `$reducing` as a constant, so that no butterfly branches on it.
macro_rules! specialised {
    ($reducing:ident, $body:block) => {
        match $reducing {
            8 => {
                let $reducing = 8;
                $body
            }
            4 => {
                let $reducing = 4;
                $body
            }
            2 => {
                let $reducing = 2;
                $body
            }
            1 => {
                let $reducing = 1;
                $body
            }
            _ => {
                let $reducing = 0;
                $body
            }
        }
    };
}

/// Where a pass reads and writes.
enum Rows<'a> {
    InPlace(&'a mut [Row]),
    From(&'a [Row], &'a mut [Row]),
    /// The result is added to the second, which stays reduced.
    Onto(&'a [Row], &'a mut [Row]),
}

impl Twiddles {
    /// The distance at which a forward pass of radix R from `node` reduces, or 0.
    ///
    /// From reduced inputs, four levels reach 3.2. Levels 5, 9 and 13 then reduce, and each four
    /// reach at most 1.48, 2.16, 2.93 and 3.8. The very last feeds no product, so it may reach 4.8.
    #[inline(always)]
    fn reducing<const R: usize, const BACKWARD: bool>(&self, node: usize) -> usize {
        let (above, last) = (node.ilog2(), self.nodes.len().ilog2() + 2);
        let depth = above.max(1).next_multiple_of(4);
        if BACKWARD || depth == last { 0 } else { (R / 2) >> (depth - above) }
    }

    #[inline(always)]
    fn twiddles<const R: usize>(&self, node: usize) -> [f64; R] {
        let mut twiddles = [0.0; R];
        for (relative, twiddle) in twiddles.iter_mut().enumerate().skip(1) {
            *twiddle = self.nodes[descendant(node, relative)];
        }
        twiddles
    }

    /// The top log R levels under `node`.
    #[inline(always)]
    fn pass<S: Simd, const R: usize, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        node: usize,
        rows: Rows,
    ) {
        let (source, rows, adds) = match rows {
            Rows::InPlace(rows) => (None, rows, false),
            Rows::From(source, rows) => (Some(source), rows, false),
            Rows::Onto(source, rows) => (Some(source), rows, true),
        };
        let (twiddles, stride) = (self.twiddles::<R>(node), rows.len() / R);
        let reducing = self.reducing::<R, BACKWARD>(node);
        specialised!(reducing, {
            for first in 0..stride {
                for strip in strips::<S>() {
                    let x = radix::<S, R, BACKWARD>(
                        field,
                        &source.unwrap_or(rows)[first..],
                        (stride, strip),
                        reducing,
                        #[inline(always)]
                        |j| field.simd.splat_f64s(twiddles[j]),
                    );
                    for (i, &value) in x.iter().enumerate() {
                        let row = &mut rows[first + i * stride];
                        row.set::<S>(
                            strip,
                            if adds {
                                field.reduce(field.simd.add_f64s(row.get::<S>(strip), value))
                            } else {
                                value
                            },
                        );
                    }
                }
            }
        });
    }

    #[inline(always)]
    fn pass_of<S: Simd, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        levels: u32,
        node: usize,
        rows: Rows,
    ) {
        match levels {
            2 => self.pass::<S, 4, BACKWARD>(field, node, rows),
            3 => self.pass::<S, 8, BACKWARD>(field, node, rows),
            _ => self.pass::<S, 16, BACKWARD>(field, node, rows),
        }
    }

    /// Pass number `index` on every node of its depth within `rows`, which lie under `root`.
    #[inline(always)]
    fn passes<S: Simd, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        index: usize,
        root: usize,
        rows: &mut [Row],
    ) {
        let depth = self.passes[..index].iter().sum::<u32>() - root.ilog2();
        for (offset, rows) in rows.chunks_exact_mut(rows.len() >> depth).enumerate() {
            self.pass_of::<S, BACKWARD>(
                field,
                self.passes[index],
                (root << depth) + offset,
                Rows::InPlace(rows),
            );
        }
    }

    /// Three of the last six levels, on each block of `rows`, the first of which is block `first`.
    ///
    /// The six take two sweeps, because one block alone is too long a chain for the processor to
    /// overlap. The first sweep leaves each block transposed.
    #[inline(always)]
    fn blocks<S: Simd, const BACKWARD: bool, const ACROSS_LANES: bool>(
        &self,
        field: Field<S>,
        first: usize,
        rows: &mut [Row],
    ) {
        let reducing =
            self.reducing::<8, BACKWARD>(self.lanes.len() << if ACROSS_LANES { 3 } else { 0 });
        specialised!(reducing, {
            for (block, number) in rows.as_chunks_mut::<8>().0.iter_mut().zip(first..) {
                let (of_lanes, of_rows) = (&self.lanes[number], &self.rows[number]);
                let mut result = [Row::ZERO; 8];
                for strip in strips::<S>() {
                    let x = radix::<S, 8, BACKWARD>(
                        field,
                        block,
                        (1, strip),
                        reducing,
                        #[inline(always)]
                        |j| match ACROSS_LANES {
                            true => of_lanes[j - 1].get::<S>(strip),
                            false => field.simd.splat_f64s(of_rows[j]),
                        },
                    );
                    for (row, &value) in result.iter_mut().zip(&x) {
                        row.set::<S>(
                            strip,
                            if ACROSS_LANES && !BACKWARD { field.reduce(value) } else { value },
                        );
                    }
                }
                *block =
                    if ACROSS_LANES == BACKWARD { transpose(field.simd, &result) } else { result };
            }
        });
    }

    /// From reduced values, in `source` or else in place, to reduced ones.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, field: Field<S>, source: Option<&[Row]>, rows: &mut [Row]) {
        let (parts, size) = (1 << self.passes[0], rows.len() >> self.passes[0]);
        let whole = match source {
            Some(source) => Rows::From(source, rows),
            None => Rows::InPlace(rows),
        };
        self.pass_of::<S, false>(field, self.passes[0], 1, whole);
        // Each part is finished while it is in the first-level cache.
        for (part, rows) in rows.chunks_exact_mut(size).enumerate() {
            for index in 1..self.passes.len() {
                self.passes::<S, false>(field, index, parts + part, rows);
            }
            self.blocks::<S, false, false>(field, part * size / 8, rows);
            self.blocks::<S, false, true>(field, part * size / 8, rows);
        }
    }

    /// Adds the inverse transform of `rows`, times the degree, to `sum`. It spoils `rows`.
    #[inline(always)]
    pub fn backward<S: Simd>(&self, field: Field<S>, rows: &mut [Row], sum: &mut [Row]) {
        let (parts, size) = (1 << self.passes[0], rows.len() >> self.passes[0]);
        for (part, rows) in rows.chunks_exact_mut(size).enumerate() {
            self.blocks::<S, true, true>(field, part * size / 8, rows);
            self.blocks::<S, true, false>(field, part * size / 8, rows);
            for index in (1..self.passes.len()).rev() {
                self.passes::<S, true>(field, index, parts + part, rows);
            }
        }
        self.pass_of::<S, true>(field, self.passes[0], 1, Rows::Onto(rows, sum));
    }
}
