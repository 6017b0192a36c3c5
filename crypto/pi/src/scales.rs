//! Scaling a problem, so that fixed point and one step size serve whatever its units are.

use borsh::{BorshDeserialize, BorshSerialize};
use faer::{Mat, Side};

use crate::matrix::{dense, inverse};
use crate::{Error, Method, Problem, Result, require};

/// For scaling only, a flat direction of Q is given this much curvature.
const LEAST_CURVATURE: f64 = 0.1;
/// Past this condition number, Q is scaled as if it were singular.
const FLAT: f64 = 1e7;

/// The least and the greatest eigenvalue.
fn spectrum(matrix: &Mat<f64>) -> Result<(f64, f64)> {
    let values = matrix.self_adjoint_eigenvalues(Side::Lower);
    let values = values.map_err(|_| Error::Invalid("Q and A are too badly scaled".into()))?;
    Ok((values[0], values[values.len() - 1]))
}

/// The factors that put c (σ) and each row of A and b (d) in x's own units.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Scales {
    pub cost: f64,
    pub rows: Vec<f64>,
}

impl Scales {
    pub fn new(problem: &Problem, method: Method) -> Result<Self> {
        let (mut q, a, n) =
            (dense(&problem.quadratic), dense(&problem.constraints), problem.variables());
        let (least, greatest) = spectrum(&q)?;
        require(
            least >= -1e-10 * greatest.abs(),
            format_args!("Q is not convex: it has the eigenvalue {least:.3e}"),
        )?;
        if least * FLAT <= greatest {
            require(method != Method::Gradient, "the gradient method needs a positive definite Q")?;
            (0..n).for_each(|i| q[(i, i)] = q[(i, i)].max(LEAST_CURVATURE));
            let (least, greatest) = spectrum(&q)?;
            if least * FLAT <= greatest {
                (0..n).for_each(|i| q[(i, i)] += LEAST_CURVATURE.max(greatest / FLAT));
            }
        }
        let inverse = inverse(&q, "Q is too badly scaled")?;
        let cost = (0..n).map(|i| inverse[(i, i)]).fold(0.0, f64::max);
        let factor = |curvature: f64| if curvature > 0.0 { (cost / curvature).sqrt() } else { 1.0 };
        let product = &a * &inverse;
        let rows = match method {
            Method::Gradient if a.nrows() > 0 => {
                // A·Q⁻¹·Aᵀ has the eigenvalues of this, which is only n by n.
                let root = inverse.llt(Side::Lower).map(|factors| &a * factors.L());
                let root = root.map_err(|_| Error::Invalid("Q is too badly scaled".into()))?;
                vec![factor(spectrum(&(root.transpose() * &root))?.1); a.nrows()]
            }
            _ => (0..a.nrows())
                .map(|i| factor((0..n).map(|j| product[(i, j)] * a[(i, j)]).sum()))
                .collect(),
        };
        Ok(Self { cost, rows })
    }
}
