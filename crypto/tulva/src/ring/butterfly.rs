//! The butterflies of the transform, on values that stay in registers.

use fhenode_lanes::Row;
use pulp::Simd;

use super::field::Field;

/// One level of butterflies on values `HALF` apart. With `reduce`, their unmultiplied half is reduced.
#[inline(always)]
fn level<S: Simd, const R: usize, const HALF: usize, const BACKWARD: bool>(
    field: Field<S>,
    x: &mut [S::f64s; R],
    reduce: bool,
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
            x[i] = if reduce { field.reduce(sum) } else { sum };
            x[i + HALF] = field.mul(simd.sub_f64s(a, b), w);
        } else {
            let (a, b) = (if reduce { field.reduce(a) } else { a }, field.mul(b, w));
            (x[i], x[i + HALF]) = (simd.add_f64s(a, b), simd.sub_f64s(a, b));
        }
    }
}

/// All levels on one strip of R rows that lie `stride` apart.
///
/// Forward, only the level whose values are `reducing` apart reduces. Backward, every other level
/// does, which keeps all values below 2.
#[inline(always)]
pub fn radix<S: Simd, const R: usize, const BACKWARD: bool>(
    field: Field<S>,
    rows: &[Row],
    (stride, strip): (usize, usize),
    reducing: usize,
    twiddle: impl Fn(usize) -> S::f64s,
) -> [S::f64s; R] {
    let mut x = [field.simd.splat_f64s(0.0); R];
    for (i, value) in x.iter_mut().enumerate() {
        *value = rows[i * stride].get::<S>(strip);
    }
    if BACKWARD {
        level::<S, R, 1, true>(field, &mut x, true, &twiddle);
        level::<S, R, 2, true>(field, &mut x, false, &twiddle);
        level::<S, R, 4, true>(field, &mut x, true, &twiddle);
        level::<S, R, 8, true>(field, &mut x, false, &twiddle);
    } else {
        level::<S, R, 8, false>(field, &mut x, reducing == 8, &twiddle);
        level::<S, R, 4, false>(field, &mut x, reducing == 4, &twiddle);
        level::<S, R, 2, false>(field, &mut x, reducing == 2, &twiddle);
        level::<S, R, 1, false>(field, &mut x, reducing == 1, &twiddle);
    }
    x
}
