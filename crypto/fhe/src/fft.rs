//! The negacyclic FFT of degree 2048, as passes that the bootstrap fuses with its own work.
//!
//! Coefficients `j` and `j + 1024` form one complex number, which maps the ring to
//! C[X]/(X^1024 - i). Each pass splits a modulus X^m - e(θ) into R factors X^(m/R) - e((θ + k)/R),
//! so no separate twist is needed. The radices are 4, 4, 8 and 8; the last pass runs across what
//! were lanes, after a transposition. The inverse leaves a factor of 1024.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use fhenode_lanes::{Row, strips, transpose};
use pulp::Simd;

use crate::complex::Complex;

/// Sixty-four complex numbers.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Block {
    re: [Row; 8],
    im: [Row; 8],
}

// SAFETY: rows alone, with no padding between them.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Block {}
// SAFETY: as above.
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Block {}

/// A transformed polynomial, as four quarters of four blocks.
pub type Spectrum = [[Block; 4]; 4];

impl Block {
    #[inline(always)]
    pub fn get<S: Simd>(&self, row: usize, strip: usize) -> Complex<S> {
        Complex { re: self.re[row].get::<S>(strip), im: self.im[row].get::<S>(strip) }
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, row: usize, strip: usize, value: Complex<S>) {
        self.re[row].set::<S>(strip, value.re);
        self.im[row].set::<S>(strip, value.im);
    }

    #[inline(always)]
    fn transposed<S: Simd>(&self, simd: S) -> Self {
        Self { re: transpose(simd, &self.re), im: transpose(simd, &self.im) }
    }
}

#[inline(always)]
fn dft4<S: Simd>(simd: S, [a, b, c, d]: [Complex<S>; 4]) -> [Complex<S>; 4] {
    let ((ac, a_c), (bd, b_d)) = (a.spread(simd, c), b.spread(simd, d));
    let ((y0, y2), (y1, y3)) = (ac.spread(simd, bd), a_c.spread_i(simd, b_d));
    [y0, y1, y2, y3]
}

/// Output `k` is `Σ e(jk/R) · x[j]`, for R of 4 or 8.
#[inline(always)]
fn dft<S: Simd>(simd: S, x: &mut [Complex<S>]) {
    if let [a, b, c, d] = *x {
        return x.copy_from_slice(&dft4(simd, [a, b, c, d]));
    }
    let even = dft4(simd, [x[0], x[2], x[4], x[6]]);
    let odd = dft4(simd, [x[1], x[3], x[5], x[7]]);
    (x[0], x[4]) = even[0].spread(simd, odd[0]);
    (x[1], x[5]) = even[1].spread_diagonal(simd, odd[1].spread_i(simd, odd[1]).0);
    (x[2], x[6]) = even[2].spread_i(simd, odd[2]);
    (x[7], x[3]) = even[3].spread_diagonal(simd, odd[3].spread_i(simd, odd[3]).1);
}

/// One radix-R step with twiddles `w`, of which the first is 1.
#[inline(always)]
fn butterfly<S: Simd, const R: usize, const INVERSE: bool>(
    simd: S,
    mut x: [Complex<S>; R],
    w: &[Complex<S>; R],
) -> [Complex<S>; R] {
    if INVERSE {
        dft(simd, &mut x);
        let spectrum = x;
        for j in 1..R {
            x[j] = spectrum[R - j].times::<true>(simd, w[j]);
        }
    } else {
        for j in 1..R {
            x[j] = x[j].times::<false>(simd, w[j]);
        }
        dft(simd, &mut x);
    }
    x
}

#[inline(always)]
fn splat<S: Simd, const R: usize>(simd: S, w: &[[f64; 2]; R]) -> [Complex<S>; R] {
    let mut out = [Complex::splat(simd, w[0]); R];
    for j in 1..R {
        out[j] = Complex::splat(simd, w[j]);
    }
    out
}

#[inline(always)]
fn column<S: Simd>(block: &Block, strip: usize) -> [Complex<S>; 8] {
    let mut out = [block.get(0, strip); 8];
    for (row, value) in out.iter_mut().enumerate() {
        *value = block.get(row, strip);
    }
    out
}

/// The twiddles of each pass.
pub struct Plan {
    whole: [[f64; 2]; 4],
    quarters: [[[f64; 2]; 4]; 4],
    blocks: [[[[f64; 2]; 8]; 4]; 4],
    lanes: Spectrum,
}

pub static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    use std::array::from_fn;
    fn powers<const R: usize>(turns: f64) -> [[f64; 2]; R] {
        from_fn(|j| unit_root(turns * j as f64 / R as f64))
    }
    let quarter = |q: usize| (0.25 + q as f64) / 4.0;
    let block = |q: usize, b: usize| (quarter(q) + b as f64) / 4.0;
    let lanes = |q: usize, b: usize| {
        let each: [[[f64; 2]; 8]; 8] = from_fn(|lane| powers((block(q, b) + lane as f64) / 8.0));
        let part = |part: usize| from_fn(|j| Row(from_fn(|lane| each[lane][j][part])));
        Block { re: part(0), im: part(1) }
    };
    Plan {
        whole: powers(0.25),
        quarters: from_fn(|q| powers(quarter(q))),
        blocks: from_fn(|q| from_fn(|b| powers(block(q, b)))),
        lanes: from_fn(|q| from_fn(|b| lanes(q, b))),
    }
});

/// e(`turns`), reduced to an eighth of a turn first, because the angle's rounding becomes noise.
fn unit_root(turns: f64) -> [f64; 2] {
    let quadrant = (4.0 * turns).round();
    let (sin, cos) = (TAU * (turns - quadrant / 4.0)).sin_cos();
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][quadrant as usize % 4]
}

impl Plan {
    /// The outermost pass, on one strip from each quarter.
    #[inline(always)]
    pub fn outer<S: Simd, const INVERSE: bool>(
        &self,
        simd: S,
        x: [Complex<S>; 4],
    ) -> [Complex<S>; 4] {
        butterfly::<S, 4, INVERSE>(simd, x, &splat(simd, &self.whole))
    }

    /// The pass across the blocks of quarter `q`.
    #[inline(always)]
    pub fn middle<S: Simd, const INVERSE: bool>(&self, simd: S, q: usize, x: &mut [Block; 4]) {
        let w = splat(simd, &self.quarters[q]);
        for row in 0..8 {
            for strip in strips::<S>() {
                let [a, b, c, d] = &*x;
                let loaded =
                    [a.get(row, strip), b.get(row, strip), c.get(row, strip), d.get(row, strip)];
                let y = butterfly::<S, 4, INVERSE>(simd, loaded, &w);
                for (block, value) in x.iter_mut().zip(y) {
                    block.set(row, strip, value);
                }
            }
        }
    }

    /// The two passes within block `b` of quarter `q`.
    #[inline(always)]
    pub fn inner<S: Simd, const INVERSE: bool>(&self, simd: S, q: usize, b: usize, x: &mut Block) {
        let mut turned = Block::default();
        self.within::<S, INVERSE>(simd, q, b, INVERSE, x, &mut turned);
        self.within::<S, INVERSE>(simd, q, b, !INVERSE, &turned.transposed(simd), x);
    }

    #[inline(always)]
    fn within<S: Simd, const INVERSE: bool>(
        &self,
        simd: S,
        q: usize,
        b: usize,
        across_lanes: bool,
        from: &Block,
        to: &mut Block,
    ) {
        for strip in strips::<S>() {
            let w = match across_lanes {
                true => column(&self.lanes[q][b], strip),
                false => splat(simd, &self.blocks[q][b]),
            };
            let y = butterfly::<S, 8, INVERSE>(simd, column(from, strip), &w);
            for (row, value) in y.iter().enumerate() {
                to.set(row, strip, *value);
            }
        }
    }
}
