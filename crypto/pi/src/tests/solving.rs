//! Whole runs, against Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::Method::*;
use crate::Protocol::*;
use crate::fixed::power;

/// Feasible, with a definite Q. An odd seed gives a singular one, and a box around x.
fn random(seed: u64, n: usize, m: usize) -> Instance {
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut vector =
        |len, size: f64| (0..len).map(|_| rng.random_range(-size..size)).collect::<Vec<_>>();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let roots: Vec<_> =
        (0..n).map(|_| vector(if seed % 2 == 1 { n - 1 } else { 2 * n }, 1.0)).collect();
    let q = roots.iter().map(|row| roots.iter().map(|other| dot(row, other)).collect()).collect();
    let (inside, mut a) = (vector(n, 5.0), (0..m).map(|_| vector(n, 3.0)).collect::<Vec<_>>());
    for (at, sign) in (0..n * (seed % 2) as usize).flat_map(|at| [(at, 1.0), (at, -1.0)]) {
        a.push((0..n).map(|column| if column == at { sign } else { 0.0 }).collect());
    }
    let b = a
        .iter()
        .zip(vector(a.len(), 4.0))
        .map(|(row, slack)| dot(row, &inside) + slack.abs())
        .collect();
    Instance { q, a, c: vector(n, 20.0), b }
}

fn assert_optimal(Instance { q, a, c, b }: &Instance, x: &[f64]) {
    let (tol_gap_abs, tol_gap_rel, tol_feas) = (1e-11, 1e-11, 1e-11);
    let settings = DefaultSettings {
        verbose: false,
        tol_gap_abs,
        tol_gap_rel,
        tol_feas,
        ..Default::default()
    };
    let (q, a, cones) =
        (CscMatrix::from(q).to_triu(), CscMatrix::from(a), [NonnegativeConeT(b.len())]);
    let mut solver = DefaultSolver::new(&q, c, &a, b, &cones, settings).expect("a solver");
    solver.solve();
    let expected = &solver.solution.x;
    assert!(
        x.len() == c.len() && x.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4),
        "{x:?} {expected:?}"
    );
}

#[test]
fn random_problems_agree_with_clarabel() -> Result<()> {
    for seed in 0..24 {
        let instance = random(seed, 2 + seed as usize % 7, 1 + seed as usize * 5 % 19);
        assert_optimal(&instance, &instance.solve(Masked, DouglasRachford, 32_768)?.expect("an x"));
    }
    let instance = random(100, 3, 4);
    assert_optimal(&instance, &instance.solve(Masked, Gradient, 2000)?.expect("an x"));
    Ok(())
}

#[test]
fn both_protocols_and_every_resumed_run_give_the_same_bits() -> Result<()> {
    for (instance, method, iterations) in
        [(random(3, 3, 2), DouglasRachford, 1000), (random(4, 3, 5), Gradient, 40)]
    {
        let (x, mut kept) = (instance.solve(Masked, method, iterations)?, Vec::new());
        let posting = instance.post(Pi, method, iterations)?;
        assert_eq!(
            run(&posting, Start::Submissions(instance.submissions(&posting)?), Some(&mut kept))?,
            x
        );
        assert!(x.is_some() && kept.len() > 1);
        assert_eq!(run(&posting, Start::Checkpoint(kept.remove(1)), None)?, x);
    }
    Ok(())
}

fn line(b: [f64; 3]) -> Instance {
    Instance {
        q: vec![vec![1.0]],
        a: vec![vec![1.0], vec![-1.0], vec![0.0]],
        c: vec![-5.0],
        b: b.into(),
    }
}

#[test]
fn no_x_is_given_where_there_is_none() -> Result<()> {
    // The second grows as fast as the input bounds allow.
    for b in [[1.0, -2.0, 0.0], [-2.1e9; 3], [9.0, 9.0, -0.001]] {
        assert_eq!(line(b).solve(Masked, DouglasRachford, 2000)?, None);
    }
    let unbounded =
        Instance { q: vec![vec![0.0]], a: vec![vec![-1.0]], c: vec![-1.0], b: vec![0.0] };
    assert_eq!(unbounded.solve(Masked, DouglasRachford, 500)?, None);
    let free = Instance { a: vec![], b: vec![], ..line([0.0; 3]) };
    assert_eq!(free.solve(Pi, DouglasRachford, 500)?, Some(vec![5.0]));
    Ok(())
}

#[test]
fn bad_problems_are_refused_with_their_cause() {
    let with = |q: [[f64; 2]; 2], a: &[f64], b| Instance {
        q: q.map(Vec::from).into(),
        a: vec![a.into()],
        c: vec![0.0; 2],
        b: vec![b],
    };
    let identity = [[1.0, 0.0], [0.0, 1.0]];
    for (instance, cause) in [
        (with([[1.0, 2.0], [0.0, 1.0]], &[1.0; 2], 0.0), "not symmetric: Q[0][1]"),
        (with([[1.0, 2.0], [2.0, 1.0]], &[1.0; 2], 0.0), "not convex"),
        (with([[1.0, 0.0], [0.0, 0.0]], &[1.0, 0.0], 0.0), "not determined"),
        (with(identity, &[1.0; 3], 0.0), "row 0 of A has 3 entries"),
        (with(identity, &[1.0, f64::NAN], 0.0), "A[0][1] is NaN"),
        (with(identity, &[1.0; 2], f64::NAN), "b[0] is NaN"),
        (with(identity, &[1.0; 2], 1e10), "b[0] is 1e10, past"),
    ] {
        let error = instance.solve(Masked, DouglasRachford, 16).expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_cheating_agent_is_named() -> Result<()> {
    let (instance, key) = (line([1.0; 3]), &KEY.public);
    let posting = instance.post(Masked, DouglasRachford, 16)?;
    let encrypt = |word| key.encrypt(&[key.pack(&[word], 0)]).remove(0);
    let minus_one = key.subtract(&encrypt(Word::ZERO), &key.pack(&[Word::ONE], 0));
    for (forged, expected) in [
        (encrypt(power(64)).to_bytes(), "b[2] is past the bounds"),
        (encrypt(power(200)).to_bytes(), "b[2] is past the bounds"),
        (minus_one.to_bytes(), "b[2] is past the bounds"),
        (vec![1; key.ciphertext_bytes()], "b[2] is past the bounds"),
        (vec![0; key.ciphertext_bytes()], "b[2]: the bytes are not a valid Paillier ciphertext"),
        (vec![], "the submission does not hold 3 ciphertexts"),
    ] {
        let mut submissions = instance.submissions(&posting)?;
        submissions[1].splice(2 * key.ciphertext_bytes().., forged);
        let outcome = run(&posting, Start::Submissions(submissions), None);
        assert!(matches!(outcome, Err(Error::Agent { agent: 1, cause }) if cause == expected));
    }
    Ok(())
}
