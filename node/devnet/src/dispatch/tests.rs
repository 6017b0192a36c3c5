//! Cases, against flows worked out by hand on the demo's triangle of equal lines.

use fhenode_pi::Entry;

use super::Input;
use crate::demo::GRID;

const RATED_LINE: &str = "0   80    0     0     0     0     1    -360    360";

fn edited(from: &str, to: &str) -> anyhow::Result<Input> {
    assert!(GRID.contains(from), "{from}");
    Input::parse(&GRID.replacen(from, to, 1))
}

/// The last two constraints, which bound the flow from bus 1 to bus 3: one's row, and both limits.
fn assert_line(input: anyhow::Result<Input>, expected: [f64; 5]) {
    let input = input.expect("a case");
    let problem = input.problem().expect("a problem");
    let (m, value) = (problem.limits(), input.values(problem).expect("values"));
    let limits = [m - 2, m - 1].map(|row| value(Entry::Limit(row)).expect("a limit"));
    let found = [problem.constraints.rows().nth(m - 2).expect("a row"), &limits].concat();
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
}

#[test]
fn ratings_angles_shifts_taps_and_shunts_all_count() {
    // Two thirds of what bus 3 draws, and a third of what bus 2 does, take the direct line.
    let (third, drawn, degree) = (1.0 / 3.0, 440.0 / 3.0, 1000.0 * 1f64.to_radians());
    let line = |most: f64, flow: f64| [0.0, -third, -2.0 * third, most - flow, most + flow];
    assert_line(Input::parse(GRID), line(80.0, drawn));
    assert_line(edited(RATED_LINE, "0 80 0 0 0 0 1 -1 1"), line(degree, drawn));
    assert_line(edited(RATED_LINE, "0 80 0 0 0 0 1 0 0"), line(80.0, drawn));
    assert_line(edited(RATED_LINE, "0 80 0 0 0 3 1 0 0"), line(80.0, drawn - degree));
    assert_line(edited("200  50  0", "200 50 30"), line(80.0, drawn + 20.0));
    assert_line(edited(RATED_LINE, "0 80 0 0 2 0 1 0 0"), [0.0, -0.25, -0.5, -30.0, 190.0]);
}

#[test]
fn a_case_reads_the_same_however_it_was_saved() {
    let labels = "mpc.bus_name = {\n'a; 100%';\n'b]';\n};\n%{\nmpc.dcline = [1];\n%}\nend\n";
    for text in [
        GRID.replace('\n', "\r\n"),
        GRID.replace('\n', "\r"),
        GRID.replace(";\n", "\n"),
        GRID.replace("0.1  0", "0.1, ... and so on\n 0"),
        GRID.replace("mpc", "grid"),
        format!("{GRID}{labels}"),
    ] {
        assert_eq!(
            Input::parse(&text).expect("a case").problem,
            Input::parse(GRID).expect("a case").problem
        );
    }
}

#[test]
fn what_is_not_modelled_is_refused() {
    for (from, to, cause) in [
        (
            "mpc.baseMVA",
            "mpc.dcline = [1 2 1];\nmpc.baseMVA",
            "mpc.dcline on line 4 is not modelled",
        ),
        ("mpc.baseMVA", "mpc.bus(:, 3) = 0;\nmpc.baseMVA", "line 4 is neither JSON nor a plain"),
        (
            "2       0       0       3   0.05",
            "1 0 0 3 0.05",
            "generator 1: its cost is piecewise linear",
        ),
        ("    2   2    40", "2 3 40", "2 reference buses"),
        ("    2   2    40", "4 1 0 0 0 0 1 1 0 230 1 1 1;\n2 2 40", "no line joins bus 4"),
        ("0.1  0   80", "0 0 80", "branch 2: its reactance"),
        ("250   10", "250", "row 1 has 9 columns, not 10"),
        ("250   10", "NaN 10", "`NaN`, which is not a number"),
        ("0.10   20   0;\n];", "0.10", "the file ends inside"),
    ] {
        let error = format!("{:#}", edited(from, to).err().expect(cause));
        assert!(error.contains(cause), "{error}");
    }
}
