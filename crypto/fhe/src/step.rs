//! One step of a blind rotation, and the form of the key that it reads.
//!
//! The accumulator stays in doubles, as fractions of the torus, so a step converts nothing.
//! Rotation and decomposition are fused into the FFT's first pass, and accumulation into its last.

use fhenode_lanes::{ROUNDER, Row, WIDTH, flat, flat_mut, prefetch, strips};
use pulp::Simd;

use crate::complex::Complex;
use crate::fft::{Block, PLAN, Plan, Spectrum};
use crate::params::{DEGREE, GADGET_BITS};

pub const ROWS: usize = DEGREE / WIDTH;
pub const GADGET_STEP: f64 = 1.0 / (1u32 << GADGET_BITS) as f64;

/// A polynomial, then the negation of its first row, so that a rotated load never wraps.
pub type Polynomial = [Row; ROWS + 1];

/// One key bit's GGSW ciphertext, by quarter, block, input and output: the order of its use.
pub type Element = [[[[Block; 2]; 2]; 4]; 4];

const ELEMENT_LINES: usize = size_of::<Element>() / size_of::<Row>();
/// Points in a step at which the key is prefetched.
const FETCHES: usize = 192;

/// Spreads the loading of the key evenly over the work, so that a lone rotation does not stall.
pub struct Fetch<'a> {
    from: &'a Element,
    next: usize,
    lines: usize,
}

impl<'a> Fetch<'a> {
    /// Rotation `turn` of `count` fetches its part of the element that follows `from`.
    #[inline(always)]
    pub fn after(from: &'a Element, turn: usize, count: usize) -> Self {
        let lines = (ELEMENT_LINES / FETCHES).div_ceil(count);
        Self { from, next: ELEMENT_LINES + turn * FETCHES * lines, lines }
    }

    #[inline(always)]
    fn more(&mut self) {
        prefetch::<false>(self.from, self.next, self.lines);
        self.next += self.lines;
    }
}

#[inline(always)]
pub fn wrap(polynomial: &mut Polynomial) {
    for lane in 0..WIDTH {
        polynomial[ROWS].0[lane] = -polynomial[0].0[lane];
    }
}

/// The row of a polynomial that holds the real part of this row of a spectrum.
#[inline(always)]
fn real_row(quarter: usize, column: usize) -> usize {
    32 * quarter + column
}

#[inline(always)]
pub fn transform_element<S: Simd>(simd: S, words: &[u64]) -> Element {
    // Digits stay fractions of the torus, and the inverse FFT gains a factor of 1024.
    let scale = 0.5f64.powi(64) / GADGET_STEP / (DEGREE / 2) as f64;
    let mut element = Element::default();
    for (index, words) in words.chunks(DEGREE).enumerate() {
        let mut rows = [Row::ZERO; ROWS];
        for (value, &word) in flat_mut(&mut rows).iter_mut().zip(words) {
            *value = word as i64 as f64 * scale;
        }
        let mut spectrum = Spectrum::default();
        first_pass(
            simd,
            &PLAN,
            &mut spectrum,
            || {},
            #[inline(always)]
            |row, strip| rows[row].get::<S>(strip),
        );
        for (q, quarter) in spectrum.iter_mut().enumerate() {
            PLAN.middle::<S, false>(simd, q, quarter);
            for (b, block) in quarter.iter_mut().enumerate() {
                PLAN.inner::<S, false>(simd, q, b, block);
                element[q][b][index / 2][index % 2] = *block;
            }
        }
    }
    element
}

#[inline(always)]
fn first_pass<S: Simd>(
    simd: S,
    plan: &Plan,
    spectrum: &mut Spectrum,
    mut between: impl FnMut(),
    load: impl Fn(usize, usize) -> S::f64s,
) {
    for column in 0..32 {
        between();
        for strip in strips::<S>() {
            let mut x = [Complex::splat(simd, [0.0; 2]); 4];
            for (q, value) in x.iter_mut().enumerate() {
                let row = real_row(q, column);
                *value = Complex { re: load(row, strip), im: load(row + ROWS / 2, strip) };
            }
            for (quarter, value) in spectrum.iter_mut().zip(plan.outer::<S, false>(simd, x)) {
                quarter[column / 8].set(column % 8, strip, value);
            }
        }
    }
}

/// Adds the inverse's last pass to `polynomial`, modulo 1.
///
/// Each step adds at most 1/2, so the sum stays below 2^10 and keeps 43 fractional bits.
#[inline(always)]
fn last_pass<S: Simd>(
    simd: S,
    plan: &Plan,
    spectrum: &Spectrum,
    polynomial: &mut Polynomial,
    fetch: &mut Fetch,
) {
    let rounder = simd.splat_f64s(ROUNDER);
    for column in 0..32 {
        fetch.more();
        for strip in strips::<S>() {
            let mut x = [Complex::splat(simd, [0.0; 2]); 4];
            for (value, quarter) in x.iter_mut().zip(spectrum) {
                *value = quarter[column / 8].get(column % 8, strip);
            }
            for (q, value) in plan.outer::<S, true>(simd, x).iter().enumerate() {
                let row = real_row(q, column);
                for (row, part) in [(row, value.re), (row + ROWS / 2, value.im)] {
                    let whole = simd.sub_f64s(simd.add_f64s(part, rounder), rounder);
                    let old = polynomial[row].get::<S>(strip);
                    polynomial[row].set::<S>(strip, simd.add_f64s(old, simd.sub_f64s(part, whole)));
                }
            }
        }
    }
    wrap(polynomial);
}

/// One strip of `(X^power - 1) · polynomial`, reduced modulo 1 and rounded to the gadget step.
#[inline(always)]
fn decomposed<S: Simd>(
    simd: S,
    polynomial: &Polynomial,
    power: usize,
    row: usize,
    strip: usize,
) -> S::f64s {
    let from = (row * WIDTH + strip * S::F64_LANES).wrapping_sub(power);
    let turned = &flat(polynomial)[from % DEGREE..][..S::F64_LANES];
    let turned: S::f64s = bytemuck::pod_read_unaligned(bytemuck::cast_slice(turned));
    // The signs are swapped, and swapped back below, so that one fused operation subtracts.
    let sign = simd.splat_f64s([1.0, -1.0][from / DEGREE % 2]);
    let negated = simd.negate_mul_add_f64s(sign, turned, polynomial[row].get::<S>(strip));
    let fine = simd.splat_f64s(ROUNDER * GADGET_STEP);
    let whole = simd.add_f64s(negated, simd.splat_f64s(ROUNDER));
    let whole = simd.sub_f64s(whole, simd.splat_f64s(ROUNDER - ROUNDER * GADGET_STEP));
    simd.sub_f64s(whole, simd.add_f64s(negated, fine))
}

/// `accumulator += element ⊡ (X^power - 1) · accumulator`.
#[inline(always)]
pub fn step<S: Simd>(
    simd: S,
    plan: &Plan,
    element: &Element,
    power: usize,
    accumulator: &mut [Polynomial; 2],
    scratch: &mut [Spectrum; 2],
    fetch: &mut Fetch,
) {
    for (polynomial, spectrum) in accumulator.iter().zip(scratch.iter_mut()) {
        first_pass(
            simd,
            plan,
            spectrum,
            #[inline(always)]
            || fetch.more(),
            #[inline(always)]
            |row, strip| decomposed(simd, polynomial, power, row, strip),
        );
    }
    for q in 0..4 {
        for spectrum in scratch.iter_mut() {
            plan.middle::<S, false>(simd, q, &mut spectrum[q]);
        }
        for b in 0..4 {
            for spectrum in scratch.iter_mut() {
                fetch.more();
                plan.inner::<S, false>(simd, q, b, &mut spectrum[q][b]);
            }
            let [mask, body] = scratch;
            multiply(simd, &element[q][b], [&mut mask[q][b], &mut body[q][b]]);
            for spectrum in scratch.iter_mut() {
                fetch.more();
                plan.inner::<S, true>(simd, q, b, &mut spectrum[q][b]);
            }
        }
        for spectrum in scratch.iter_mut() {
            plan.middle::<S, true>(simd, q, &mut spectrum[q]);
        }
    }
    for (polynomial, spectrum) in accumulator.iter_mut().zip(scratch.iter()) {
        last_pass(simd, plan, spectrum, polynomial, fetch);
    }
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, key: &[[Block; 2]; 2], mut blocks: [&mut Block; 2]) {
    for row in 0..8 {
        for strip in strips::<S>() {
            let (mask, body) = (blocks[0].get::<S>(row, strip), blocks[1].get(row, strip));
            for (output, block) in blocks.iter_mut().enumerate() {
                let first = mask.times::<false>(simd, key[0][output].get(row, strip));
                block.set(
                    row,
                    strip,
                    first.plus_product(simd, body, key[1][output].get(row, strip)),
                );
            }
        }
    }
}
