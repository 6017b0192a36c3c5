//! The negacyclic number-theoretic transform, for degrees of 256 and up.
//!
//! Node `k` of the butterfly tree has children `2k` and `2k + 1`. Passes of up to four levels run
//! across rows; each block of 64 is then transposed, so that its last three levels do too.

use fhenode_lanes::{Row, WIDTH, strips, transpose};
use pulp::Simd;

use super::field::{Field, centre};

/// The twiddles of one direction.
pub struct Twiddles {
    /// By node, for the levels across rows.
    nodes: Vec<f64>,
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

/// One level of butterflies on values `HALF` apart.
///
/// Forward, the first level of a pass reduces its unmultiplied half. From inputs within 3.8, four
/// levels then reach 1.48, 2.16, 2.93 and 3.8. Backward, sums are reduced at every other level,
/// which keeps all values below 2.
#[inline(always)]
fn level<S: Simd, const R: usize, const HALF: usize, const BACKWARD: bool>(
    field: Field<S>,
    x: &mut [S::f64s; R],
    twiddle: &impl Fn(usize) -> S::f64s,
) {
    if HALF >= R {
        return;
    }
    let simd = field.simd;
    for pair in 0..R / 2 {
        let (group, within) = (pair / HALF, pair % HALF);
        let (i, w) = (2 * HALF * group + within, twiddle(R / (2 * HALF) + group));
        let (a, b) = (x[i], x[i + HALF]);
        if BACKWARD {
            let sum = simd.add_f64s(a, b);
            x[i] = if HALF == 1 || HALF == 4 { field.reduce(sum) } else { sum };
            x[i + HALF] = field.mul(simd.sub_f64s(a, b), w);
        } else {
            let (a, b) = (if 2 * HALF == R { field.reduce(a) } else { a }, field.mul(b, w));
            (x[i], x[i + HALF]) = (simd.add_f64s(a, b), simd.sub_f64s(a, b));
        }
    }
}

/// All levels on one strip of R rows that lie `stride` apart, read from `source` if there is one.
#[inline(always)]
fn radix<S: Simd, const R: usize, const BACKWARD: bool>(
    field: Field<S>,
    source: Option<&[Row]>,
    rows: &mut [Row],
    stride: usize,
    strip: usize,
    twiddle: impl Fn(usize) -> S::f64s,
) {
    let mut x = [field.simd.splat_f64s(0.0); R];
    for (i, value) in x.iter_mut().enumerate() {
        *value = source.unwrap_or(rows)[i * stride].get::<S>(strip);
    }
    if BACKWARD {
        level::<S, R, 1, true>(field, &mut x, &twiddle);
        level::<S, R, 2, true>(field, &mut x, &twiddle);
        level::<S, R, 4, true>(field, &mut x, &twiddle);
        level::<S, R, 8, true>(field, &mut x, &twiddle);
    } else {
        level::<S, R, 8, false>(field, &mut x, &twiddle);
        level::<S, R, 4, false>(field, &mut x, &twiddle);
        level::<S, R, 2, false>(field, &mut x, &twiddle);
        level::<S, R, 1, false>(field, &mut x, &twiddle);
    }
    for (i, value) in x.iter().enumerate() {
        rows[i * stride].set::<S>(strip, *value);
    }
}

impl Twiddles {
    /// The top log R levels under `node`, whose rows are `rows`.
    #[inline(always)]
    fn pass<S: Simd, const R: usize, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        node: usize,
        source: Option<&[Row]>,
        rows: &mut [Row],
    ) {
        let mut twiddles = [0.0; R];
        for (relative, twiddle) in twiddles.iter_mut().enumerate().skip(1) {
            *twiddle = self.nodes[descendant(node, relative)];
        }
        let stride = rows.len() / R;
        for first in 0..stride {
            for strip in strips::<S>() {
                radix::<S, R, BACKWARD>(
                    field,
                    source.map(|source| &source[first..]),
                    &mut rows[first..],
                    stride,
                    strip,
                    #[inline(always)]
                    |j| field.simd.splat_f64s(twiddles[j]),
                );
            }
        }
    }

    /// Pass number `index` on every node of its depth within `rows`, which lie under `root`.
    #[inline(always)]
    fn passes<S: Simd, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        index: usize,
        root: usize,
        source: Option<&[Row]>,
        rows: &mut [Row],
    ) {
        let depth = self.passes[..index].iter().sum::<u32>() - root.ilog2();
        for (offset, rows) in rows.chunks_exact_mut(rows.len() >> depth).enumerate() {
            let node = (root << depth) + offset;
            match self.passes[index] {
                2 => self.pass::<S, 4, BACKWARD>(field, node, source, rows),
                3 => self.pass::<S, 8, BACKWARD>(field, node, source, rows),
                _ => self.pass::<S, 16, BACKWARD>(field, node, source, rows),
            }
        }
    }

    /// The last six levels, on each block of `rows`, the first of which is block `first`.
    #[inline(always)]
    fn blocks<S: Simd, const BACKWARD: bool>(
        &self,
        field: Field<S>,
        first: usize,
        rows: &mut [Row],
    ) {
        let blocks = rows.as_chunks_mut::<8>().0;
        // Two sweeps, because one block alone is a chain too long for the processor to overlap.
        for across_lanes in [BACKWARD, !BACKWARD] {
            for (index, block) in blocks.iter_mut().enumerate() {
                if !across_lanes {
                    self.pass::<S, 8, BACKWARD>(
                        field,
                        self.lanes.len() + first + index,
                        None,
                        block,
                    );
                    continue;
                }
                let twiddles = &self.lanes[first + index];
                if !BACKWARD {
                    *block = transpose(field.simd, block);
                }
                for strip in strips::<S>() {
                    radix::<S, 8, BACKWARD>(
                        field,
                        None,
                        block,
                        1,
                        strip,
                        #[inline(always)]
                        |j| twiddles[j - 1].get::<S>(strip),
                    );
                    if !BACKWARD {
                        for row in block.iter_mut() {
                            row.set::<S>(strip, field.reduce(row.get::<S>(strip)));
                        }
                    }
                }
                if BACKWARD {
                    *block = transpose(field.simd, block);
                }
            }
        }
    }

    /// From values within 3.8, in `source` or else in place, to reduced ones.
    #[inline(always)]
    pub fn forward<S: Simd>(&self, field: Field<S>, source: Option<&[Row]>, rows: &mut [Row]) {
        self.passes::<S, false>(field, 0, 1, source, rows);
        // Each part is finished while it is in the first-level cache.
        let (parts, size) = (1 << self.passes[0], rows.len() >> self.passes[0]);
        for (part, rows) in rows.chunks_exact_mut(size).enumerate() {
            for index in 1..self.passes.len() {
                self.passes::<S, false>(field, index, parts + part, None, rows);
            }
            self.blocks::<S, false>(field, part * size / 8, rows);
        }
    }

    /// From values below 2 to values below 2, with a factor of the degree left in.
    #[inline(always)]
    pub fn backward<S: Simd>(&self, field: Field<S>, rows: &mut [Row]) {
        let (parts, size) = (1 << self.passes[0], rows.len() >> self.passes[0]);
        for (part, rows) in rows.chunks_exact_mut(size).enumerate() {
            self.blocks::<S, true>(field, part * size / 8, rows);
            for index in (1..self.passes.len()).rev() {
                self.passes::<S, true>(field, index, parts + part, None, rows);
            }
        }
        self.passes::<S, true>(field, 0, 1, None, rows);
    }
}
