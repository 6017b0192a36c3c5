//! Key switching as one 32-bit matrix product for a whole batch.

use std::ops::Range;

use fhenode_lanes::{Buffer, Lwe, dispatch};
use pulp::Simd;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

use crate::Digit;
use crate::params::DEGREE;

/// Rows of the key applied in one sweep: they fit the first-level cache together.
const SWEEP: usize = 8;
/// Ciphertexts in one walk of the key: their outputs fit the second-level cache.
const TOGETHER: usize = 64;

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

    /// Each thread takes a part of the key, so even a lone ciphertext is loaded at every core's pace.
    pub fn switch(&self, inputs: &[&Digit]) -> Vec<Vec<u32>> {
        let part = DEGREE.div_ceil(rayon::current_num_threads()).next_multiple_of(SWEEP);
        let switch_together = |inputs: &[&Digit]| {
            let firsts = (0..DEGREE).into_par_iter().step_by(part);
            let parts: Vec<_> =
                firsts.map(|first| self.partial(inputs, first..DEGREE.min(first + part))).collect();
            let total = |(index, input): (usize, &&Digit)| {
                let mut output = vec![0u32; self.columns];
                output[self.body] = input.0[DEGREE];
                for part in &parts {
                    output
                        .iter_mut()
                        .zip(&part[index])
                        .for_each(|(sum, word)| *sum = sum.wrapping_add(*word));
                }
                output
            };
            inputs.iter().enumerate().map(total).collect::<Vec<_>>()
        };
        inputs.chunks(TOGETHER).flat_map(switch_together).collect()
    }

    /// Switches the key, and then the modulus by the centred-mean switch, on which the parameter
    /// set's failure probability depends.
    pub fn shorten(&self, inputs: &[&Digit], log_modulus: usize) -> Vec<Lwe> {
        let centred = |words| {
            let switched = lwe_ciphertext_centered_binary_modulus_switch::<u32, usize, Vec<u32>>(
                LweCiphertext::from_container(words, CiphertextModulus::new_native()),
                CiphertextModulusLog(log_modulus),
            );
            Lwe { mask: switched.mask().collect(), body: switched.body() }
        };
        self.switch(inputs).into_iter().map(centred).collect()
    }

    /// What these elements of each input's mask contribute.
    fn partial(&self, inputs: &[&Digit], elements: Range<usize>) -> Vec<Vec<u32>> {
        let (levels, stride) = (self.decomposer.level_count().0, self.stride);
        let decompose = |input: &&Digit| {
            let mut digits = Vec::with_capacity(elements.len() * levels);
            for &word in &input.0[elements.clone()] {
                digits.extend(self.decomposer.decompose(word).map(|term| term.value()));
            }
            digits
        };
        let digits: Vec<Vec<u32>> = inputs.iter().map(decompose).collect();
        let matrix = &self.matrix[elements.start * levels * stride..elements.end * levels * stride];
        dispatch!(|simd,
                   matrix: &'a [u32],
                   stride: usize,
                   digits: Vec<Vec<u32>>|
         -> Vec<Vec<u32>> {
            let mut outputs = vec![vec![0; stride]; digits.len()];
            for (sweep, rows) in matrix.chunks(SWEEP * stride).enumerate() {
                for (digits, output) in digits.iter().zip(&mut outputs) {
                    subtract_rows(simd, rows, &digits[sweep * SWEEP..][..SWEEP], output);
                }
            }
            outputs
        })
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
