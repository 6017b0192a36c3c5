//! A MATPOWER case as a DC dispatch over its in-service generators, in MW.
//!
//! Each generator's agent owns its linear cost and its limits. The agent `loads` owns the balance
//! and the line limits, whose right-hand sides depend on the loads.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use faer::Mat;
use faer::linalg::solvers::Solve;
use fhenode_pi::Problem;

use super::input::{Input, Owners};
use super::matpower::Case;

const MAX_BUSES: usize = 6000;
const REFERENCE: f64 = 3.0;
const ISOLATED: f64 = 4.0;

/// An in-service branch. Its flow is `susceptance` times the angle across it, less `shift`.
struct Line {
    ends: [usize; 2],
    susceptance: f64,
    shift: f64,
    /// The least and the greatest flow.
    range: [f64; 2],
}

impl Line {
    fn new(row: &[f64], ends: [usize; 2], base: f64) -> Result<Self> {
        let (reactance, rating, tap, shift) = (row[3], row[5], row[8], row[9].to_radians());
        let susceptance = base / (reactance * if tap == 0.0 { 1.0 } else { tap });
        ensure!(
            susceptance.is_normal() && shift.is_finite(),
            "its reactance, tap or shift is unusable"
        );
        // As in MATPOWER: two zeros, or ±360° and beyond, mean no limit on the angle.
        let angles =
            row.get(11..13).filter(|angles| *angles != [0.0; 2]).unwrap_or(&[-360.0, 360.0]);
        let flow = |degrees: f64| match degrees.abs() >= 360.0 {
            true => susceptance * degrees * f64::INFINITY,
            false => susceptance * (degrees.to_radians() - shift),
        };
        let mut flows = [flow(angles[0]), flow(angles[1])];
        if susceptance < 0.0 {
            flows.reverse();
        }
        let rating = if rating == 0.0 { f64::INFINITY } else { rating };
        Ok(Self { ends, susceptance, shift, range: [flows[0].max(-rating), flows[1].min(rating)] })
    }
}

/// The quadratic and the linear coefficient of a row of `gencost`.
fn cost(row: &[f64]) -> Result<(f64, f64)> {
    ensure!(row[0] == 2.0, "its cost is piecewise linear, and only polynomials are modelled");
    let terms =
        row[4..].get(..row[3] as usize).context("its cost has fewer coefficients than it says")?;
    let term = |power: usize| terms.iter().rev().nth(power).copied().unwrap_or(0.0);
    ensure!(
        (3..terms.len()).all(|power| term(power) == 0.0),
        "its cost is above quadratic, which is not modelled"
    );
    Ok((term(2), term(1)))
}

/// The bus, if any, that no line joins to bus 0.
fn unreachable(count: usize, lines: &[Line]) -> Option<usize> {
    let mut neighbours = vec![Vec::new(); count];
    for &Line { ends: [from, to], .. } in lines {
        neighbours[from].push(to);
        neighbours[to].push(from);
    }
    let (mut reached, mut frontier) = (vec![false; count], vec![0]);
    while let Some(bus) = frontier.pop() {
        if !std::mem::replace(&mut reached[bus], true) {
            frontier.extend(&neighbours[bus]);
        }
    }
    reached.iter().position(|reached| !reached)
}

/// The angles that each column of injections gives, with the `reference` bus taking the balance.
fn angles(lines: &[Line], reference: usize, mut injections: Mat<f64>) -> Mat<f64> {
    let mut matrix = Mat::<f64>::zeros(injections.nrows(), injections.nrows());
    for &Line { ends: [from, to], susceptance, .. } in lines {
        for (row, column, sign) in
            [(from, from, 1.0), (to, to, 1.0), (from, to, -1.0), (to, from, -1.0)]
        {
            matrix[(row, column)] += sign * susceptance;
        }
    }
    matrix.row_mut(reference).fill(0.0);
    matrix[(reference, reference)] = 1.0;
    injections.row_mut(reference).fill(0.0);
    matrix.partial_piv_lu().solve(injections)
}

/// The buses, lines and generators that are in service.
struct Grid<'a> {
    buses: Vec<&'a Vec<f64>>,
    reference: usize,
    lines: Vec<Line>,
    /// Each one's row in the case, and its place in `buses`.
    generators: Vec<(usize, usize)>,
}

impl<'a> Grid<'a> {
    fn new(case: &'a Case) -> Result<Self> {
        let (mut buses, mut places) = (Vec::new(), HashMap::new());
        for bus in case.rows("bus") {
            let place = (bus[1] != ISOLATED).then_some(buses.len());
            ensure!(
                places.insert(bus[0] as i64, place).is_none(),
                "bus {} is listed twice",
                bus[0]
            );
            buses.extend(place.map(|_| bus));
        }
        ensure!(
            buses.len() <= MAX_BUSES,
            "the case has {} buses; the limit is {MAX_BUSES}",
            buses.len()
        );
        let place = |bus: f64| {
            places.get(&(bus as i64)).copied().with_context(|| format!("there is no bus {bus}"))
        };
        let (mut lines, mut generators) = (Vec::new(), Vec::new());
        for (row, number) in case.rows("branch").iter().zip(1..).filter(|(row, _)| row[10] != 0.0) {
            let line = || {
                place(row[0])?
                    .zip(place(row[1])?)
                    .map(|ends| Line::new(row, ends.into(), case.rows("baseMVA")[0][0]))
                    .transpose()
            };
            lines.extend(line().with_context(|| format!("branch {number}"))?);
        }
        for (at, row) in case.rows("gen").iter().enumerate().filter(|(_, row)| row[7] > 0.0) {
            generators.extend(
                place(row[0])
                    .with_context(|| format!("generator {}", at + 1))?
                    .map(|bus| (at, bus)),
            );
        }
        let references: Vec<usize> =
            (0..buses.len()).filter(|&at| buses[at][1] == REFERENCE).collect();
        ensure!(
            references.len() == 1,
            "the case has {} reference buses, and only one is modelled",
            references.len()
        );
        if let Some(far) = unreachable(buses.len(), &lines) {
            anyhow::bail!(
                "no line joins bus {} to bus {}, and islands are not modelled",
                buses[far][0],
                buses[0][0]
            );
        }
        Ok(Self { buses, reference: references[0], lines, generators })
    }
}

pub fn model(case: &Case) -> Result<Input> {
    let Grid { buses, reference, lines, generators } = Grid::new(case)?;
    let (n, costs, listed) = (generators.len(), case.rows("gencost"), case.rows("gen").len());
    // A second half holds the costs of reactive power, which a DC dispatch does not have.
    ensure!(
        [listed, 2 * listed].contains(&costs.len()),
        "there are {listed} generators, but {} costs",
        costs.len()
    );
    let limited = lines.iter().flat_map(|line| line.range).filter(|flow| flow.is_finite()).count();
    Problem::check_size(n, 2 * n + 2 + limited)?;

    let (mut quadratic, mut c, mut owners) =
        (Vec::new(), Vec::new(), Owners { c: Vec::new(), b: Vec::new() });
    let (mut constraints, mut b) = (Vec::new(), Vec::new());
    let mut confine = |row: Vec<f64>, [least, most]: [f64; 2], owner: &str| {
        for (sign, limit) in
            [(1.0, most), (-1.0, -least)].into_iter().filter(|side| side.1 != f64::INFINITY)
        {
            constraints.push(row.iter().map(|entry| sign * entry).collect());
            b.push(Some(limit));
            owners.b.push(owner.into());
        }
    };
    for (at, &(row, _)) in generators.iter().enumerate() {
        let only =
            |value: f64| (0..n).map(|column| if column == at { value } else { 0.0 }).collect();
        let (square, linear) =
            cost(&costs[row]).with_context(|| format!("generator {}", row + 1))?;
        let (owner, limits) = (format!("gen{}", row + 1), &case.rows("gen")[row]);
        quadratic.push(only(2.0 * square));
        c.push(Some(linear));
        confine(only(1.0), [limits[9], limits[8]], &owner);
        owners.c.push(owner);
    }

    // A shunt's conductance draws its rated power, and a phase shift acts as a pair of injections.
    let demand = |bus: usize| buses[bus][2] + buses[bus][4];
    let mut injections =
        Mat::from_fn(buses.len(), n + 1, |bus, column| match generators.get(column) {
            Some(generator) => f64::from(generator.1 == bus),
            None => -demand(bus),
        });
    for &Line { ends: [from, to], susceptance, shift, .. } in &lines {
        injections[(from, n)] += susceptance * shift;
        injections[(to, n)] -= susceptance * shift;
    }
    confine(vec![1.0; n], [(0..buses.len()).map(demand).sum(); 2], "loads");
    let angles = angles(&lines, reference, injections);
    for &Line { ends: [from, to], susceptance, shift, range } in &lines {
        let flow = |column: usize| susceptance * (angles[(from, column)] - angles[(to, column)]);
        // Rounding noise in a row of zeros would be scaled up into a constraint.
        let row =
            (0..n).map(flow).map(|share| if share.abs() < 1e-10 { 0.0 } else { share }).collect();
        confine(row, range.map(|limit| limit - flow(n) + susceptance * shift), "loads");
    }
    Ok(Input {
        problem: Some(Problem::new(&quadratic, &constraints)?),
        c: Some(c),
        b: Some(b),
        owners: Some(owners),
        generators: generators.iter().map(|&(row, bus)| (row + 1, buses[bus][0] as i64)).collect(),
    })
}
