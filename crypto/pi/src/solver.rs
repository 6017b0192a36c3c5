//! The public linear maps of an iteration, and the word sizes that follow from them.
//!
//! With p = max(0, v), both methods are
//!
//! ```text
//! x = M·u + x₀,    v' = e + γ·(B·x − b)
//! ```
//!
//! Douglas–Rachford has u = |v|, e = v + γ·(p − v), γ = 7/4 and x₀ = G·c − M·b. The paper's gradient
//! step has u = e = p, γ = 1 and x₀ = G·c, its step size being folded into the scale of the rows.

use faer::Mat;

use crate::fixed::{COEFFICIENT_FRACTION, INPUT_BITS, MAX_BITS, Word, signed};
use crate::matrix::{dense, inverse};
use crate::update::Projected;
use crate::{Link, Matrix, Method, Posting, Result, require};

/// The fraction bits that one iteration adds: two matrices, and γ in quarters.
pub const STEP_FRACTION: usize = 2 * COEFFICIENT_FRACTION + 2;
/// Douglas–Rachford's penalty (ρ).
const PENALTY: f64 = 2.0;

/// One iteration, in fixed point.
pub struct Recurrence {
    method: Method,
    /// From the state to x (M).
    pub forward: Matrix<i64>,
    /// From x to the state, in quarters (4γ·B).
    pub back: Matrix<i64>,
    /// From c to x (G).
    cost: Matrix<i64>,
    /// The signed width of v, e and u, whatever the inputs, until the last iteration.
    pub state_bits: usize,
    /// The signed width of x.
    pub solution_bits: usize,
}

fn quarters(method: Method) -> i64 {
    if method == Method::Gradient { 4 } else { 7 }
}

impl Recurrence {
    pub fn new(Posting { problem, terms, scales, .. }: &Posting) -> Result<Self> {
        let (n, m, a) = (problem.variables(), problem.limits(), dense(&problem.constraints));
        let b = Mat::from_fn(m, n, |i, j| scales.rows[i] * a[(i, j)]);
        let (mut hessian, mut weight) = (dense(&problem.quadratic) * faer::Scale(scales.cost), 1.0);
        if terms.method == Method::DouglasRachford {
            hessian += b.transpose() * &b * faer::Scale(PENALTY);
            weight = PENALTY;
        }
        let g = inverse(
            &hessian,
            "x is not determined: one direction has no curvature and no constraint",
        )?;
        let forward = &g * b.transpose() * faer::Scale(weight);

        // Both maps are non-expansive, so no step is longer than the first, and v is at most K of
        // those. The norms are in units of the input bound. Three bits cover u, e and rounding.
        let (costs, limits) = ((n as f64).sqrt(), (m as f64).sqrt());
        let state = terms.iterations as f64 * 2.0 * (forward.norm_l2() * costs + 2.0 * limits);
        let solution = forward.norm_l2() * (state + limits) + g.norm_l2() * costs;
        let bits = |norm: f64| INPUT_BITS + norm.clamp(1.0, 1e100).log2().ceil() as usize + 3;
        Self {
            method: terms.method,
            forward: Matrix::fix(&forward, -1.0)?,
            back: Matrix::fix(&b, quarters(terms.method) as f64)?,
            cost: Matrix::fix(&g, -1.0)?,
            state_bits: bits(state),
            solution_bits: bits(solution),
        }
        .checked()
    }

    fn checked(self) -> Result<Self> {
        let fits = (INPUT_BITS..=MAX_BITS - STEP_FRACTION).contains(&self.state_bits)
            && (INPUT_BITS..=MAX_BITS - COEFFICIENT_FRACTION).contains(&self.solution_bits);
        require(fits, "Q and A are too badly scaled for this many iterations").map(|()| self)
    }

    /// The cloud sends its coefficients, since both sides must round alike to the last bit.
    pub fn send(&self, link: &mut dyn Link) -> Result<()> {
        link.put(&[self.state_bits as u8, self.solution_bits as u8])?;
        Ok([&self.forward, &self.back, &self.cost]
            .iter()
            .try_for_each(|matrix| link.put(&matrix.entries))?)
    }

    pub fn receive(link: &mut dyn Link, posting: &Posting) -> Result<Self> {
        let (n, m, bits) =
            (posting.problem.variables(), posting.problem.limits(), link.get::<u8>(2)?);
        let mut get = |height, width| {
            link.get(height * width).map(|entries| Matrix { height, width, entries })
        };
        let (forward, back, cost) = (get(n, m)?, get(m, n)?, get(n, n)?);
        let (method, state_bits, solution_bits) =
            (posting.terms.method, bits[0].into(), bits[1].into());
        Self { method, forward, back, cost, state_bits, solution_bits }.checked()
    }

    /// The width of the next v before it is truncated.
    pub fn step_bits(&self) -> usize {
        self.state_bits + STEP_FRACTION
    }

    /// Halves of x₀, and of the constant part of a step, γ·(B·x₀ − b).
    pub fn constants(&self, c: &[Word], b: &[Word]) -> (Vec<Word>, Vec<Word>) {
        let mut origin = self.cost.apply(c);
        if self.method == Method::DouglasRachford {
            origin.iter_mut().zip(self.forward.apply(b)).for_each(|(x, part)| *x -= part);
        }
        let gain = signed(quarters(self.method)) << (2 * COEFFICIENT_FRACTION);
        let constant = self.back.apply(&origin).into_iter().zip(b).map(|(sum, b)| sum - gain * b);
        let constant = constant.collect();
        (origin, constant)
    }

    /// Halves of u, and of e at the scale of a step.
    pub fn operands(&self, state: &Projected) -> (Vec<Word>, Vec<Word>) {
        let operands = |(&v, &p): (&Word, &Word)| match self.method {
            Method::Gradient => (p, p << STEP_FRACTION),
            Method::DouglasRachford => {
                (p + p - v, (signed(7) * p - signed(3) * v) << (STEP_FRACTION - 2))
            }
        };
        state.values.iter().zip(&state.positive).map(operands).unzip()
    }
}
