//! Key switching as one 32-bit matrix product for a whole batch.

use fhenode_lanes::{Buffer, dispatch};
use pulp::Simd;
use tfhe::core_crypto::prelude::*;

use crate::Digit;
use crate::params::DEGREE;

/// Rows of the key applied in one sweep: they fit the first-level cache together.
const SWEEP: usize = 8;

/// One row for each level of each mask element, padded to whole vectors.
pub struct SwitchKey {
    matrix: Buffer<u32>,
    columns: usize,
    stride: usize,
    /// The column that receives the input's body.
    body: usize,
    decomposer: SignedDecomposer<u32>,
}

impl SwitchKey {
    /// Takes the rows in tfhe-rs's order.
    pub fn new(words: &[u32], decomposer: SignedDecomposer<u32>, body: usize) -> Self {
        let columns = words.len() / (DEGREE * decomposer.level_count().0);
        let stride = columns.next_multiple_of(16);
        let mut matrix = Buffer::zeroed(words.len() / columns * stride);
        for (padded, row) in matrix.chunks_mut(stride).zip(words.chunks(columns)) {
            padded[..columns].copy_from_slice(row);
        }
        Self { matrix, columns, stride, body, decomposer }
    }

    pub fn from_seeded(seeded: &SeededLweKeyswitchKeyOwned<u32>) -> Self {
        let key = seeded.as_view().par_decompress_into_lwe_keyswitch_key();
        let decomposer =
            SignedDecomposer::new(key.decomposition_base_log(), key.decomposition_level_count());
        Self::new(key.as_ref(), decomposer, key.output_key_lwe_dimension().0)
    }

    pub fn switch(&self, inputs: &[&Digit]) -> Vec<Vec<u32>> {
        let decompose = |input: &&Digit| -> Vec<u32> {
            let mut digits = Vec::with_capacity(self.matrix.len() / self.stride);
            for &word in &input.0[..DEGREE] {
                digits.extend(self.decomposer.decompose(word).map(|term| term.value()));
            }
            digits
        };
        let digits: Vec<Vec<u32>> = inputs.iter().map(decompose).collect();
        let mut outputs = vec![vec![0; self.stride]; inputs.len()];
        {
            let (key, digits, outputs) = (self, &digits[..], &mut outputs[..]);
            dispatch!(|simd,
                       key: &'a SwitchKey,
                       digits: &'a [Vec<u32>],
                       outputs: &'a mut [Vec<u32>]|
             -> () {
                for (sweep, rows) in key.matrix.chunks(SWEEP * key.stride).enumerate() {
                    for (digits, output) in digits.iter().zip(outputs.iter_mut()) {
                        subtract_rows(simd, rows, &digits[sweep * SWEEP..][..SWEEP], output);
                    }
                }
            });
        }
        for (output, input) in outputs.iter_mut().zip(inputs) {
            output.truncate(self.columns);
            output[self.body] = output[self.body].wrapping_add(input.0[DEGREE]);
        }
        outputs
    }
}

#[inline(always)]
fn subtract_rows<S: Simd>(simd: S, rows: &[u32], digits: &[u32], output: &mut [u32]) {
    let output = S::as_mut_simd_u32s(output).0;
    let rows = S::as_simd_u32s(rows).0;
    let mut terms = [(simd.splat_u32s(0), &rows[..output.len()]); SWEEP];
    for (index, term) in terms.iter_mut().enumerate() {
        *term = (simd.splat_u32s(digits[index]), &rows[index * output.len()..][..output.len()]);
    }
    for (column, sum) in output.iter_mut().enumerate() {
        let mut value = *sum;
        for (digit, row) in &terms {
            value = simd.sub_u32s(value, simd.mul_u32s(*digit, row[column]));
        }
        *sum = value;
    }
}
