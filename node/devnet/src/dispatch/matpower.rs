//! Reading a MATPOWER case. It is a MATLAB function, and only one that assigns plain values to
//! known fields is accepted: anything else might change the answer.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

/// The tables that a DC dispatch reads, with the columns that each must have.
const TABLES: [(&str, usize); 5] =
    [("baseMVA", 1), ("bus", 5), ("gen", 10), ("branch", 11), ("gencost", 5)];
/// Fields that only describe.
const LABELS: [&str; 8] =
    ["areas", "bus_name", "gen_name", "branch_name", "gentype", "genfuel", "f", "et"];

/// A case's numeric tables, by field.
pub struct Case(HashMap<&'static str, Vec<Vec<f64>>>);

/// Each statement with its line, and without comments.
fn statements(text: &str) -> Result<Vec<(usize, String)>> {
    let (mut found, mut current) = (Vec::new(), (1, String::new()));
    let (mut depth, mut commented) = (0usize, 0usize);
    for (line, number) in text.split('\n').flat_map(|line| line.trim_end().split('\r')).zip(1..) {
        match line.trim() {
            "%{" => commented += 1,
            "%}" => commented = commented.saturating_sub(1),
            _ => {}
        }
        let (mut quote, line) = (None, if commented > 0 { "" } else { line });
        for (at, character) in line.char_indices().chain([(line.len(), '\n')]) {
            let character = match (quote, character) {
                (Some(open), _) if character == open => quote.take().unwrap_or(open),
                (Some(_), '\n') => {
                    bail!("line {number} has an open quote, or code that is not a plain value")
                }
                (Some(_), _) => character,
                (None, '\'' | '"') => *quote.insert(character),
                (None, '.') if line[at..].starts_with("...") => {
                    current.1.push(' ');
                    break;
                }
                (None, '%' | '#') => '\n',
                (None, _) => character,
            };
            match character {
                '[' | '{' | '(' if quote.is_none() => depth += 1,
                ']' | '}' | ')' if quote.is_none() => depth = depth.saturating_sub(1),
                _ => {}
            }
            if current.1.trim_start().is_empty() {
                current = (number, String::new());
            }
            if matches!(character, ';' | '\n') && depth == 0 && quote.is_none() {
                found.extend(Some(std::mem::take(&mut current)).filter(|done| !done.1.is_empty()));
            } else {
                current.1.push(character);
            }
            if character == '\n' {
                break;
            }
        }
    }
    ensure!(
        current.1.trim().is_empty(),
        "the file ends inside the statement that begins on line {}",
        current.0
    );
    Ok(found)
}

fn table(value: &str, columns: usize) -> Result<Vec<Vec<f64>>> {
    let inner = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(value);
    let mut rows: Vec<Vec<f64>> = Vec::new();
    for row in inner.split([';', '\n']).filter(|row| !row.trim().is_empty()) {
        let place = rows.len() + 1;
        let cells =
            row.split(|c: char| c == ',' || c.is_whitespace()).filter(|cell| !cell.is_empty());
        let number = |cell: &str| {
            let number = cell.parse().ok().filter(|number: &f64| !number.is_nan());
            number.with_context(|| format!("row {place} has `{cell:.40}`, which is not a number"))
        };
        let row = cells.map(number).collect::<Result<Vec<_>>>()?;
        let expected = rows.first().map_or(row.len().max(columns), Vec::len);
        ensure!(row.len() == expected, "row {place} has {} columns, not {expected}", row.len());
        rows.push(row);
    }
    Ok(rows)
}

impl Case {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut tables, mut prefix) = (HashMap::new(), "mpc.".to_string());
        for (line, statement) in statements(text)? {
            let (left, value) = statement.split_once('=').unwrap_or((&statement, ""));
            let (left, value) = (left.trim(), value.trim());
            if let Some(result) = left.strip_prefix("function") {
                prefix = format!("{}.", result.trim());
                continue;
            }
            let is_name =
                |field: &&str| field.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
            let field = left.strip_prefix(&prefix).filter(is_name);
            match (field, TABLES.iter().find(|table| Some(table.0) == field)) {
                (_, Some(&(name, columns))) => {
                    tables.insert(
                        name,
                        table(value, columns)
                            .with_context(|| format!("{left}, from line {line}"))?,
                    );
                }
                (Some("version"), _) => ensure!(
                    value.trim_matches(['\'', '"']) == "2",
                    "only version 2 cases are read, not {value:.20}"
                ),
                (Some(field), _)
                    if LABELS.contains(&field)
                        || value.split_whitespace().eq(["[", "]"])
                        || value == "[]" => {}
                (Some(_), _) => {
                    bail!("{left:.60} on line {line} is not modelled, and may change the dispatch")
                }
                (None, _) if ["end", "return", "endfunction"].contains(&left) => {}
                (None, _) => bail!(
                    "line {line} is neither JSON nor a plain MATPOWER table (save a case that has code with `savecase`): {:.60}",
                    statement.trim()
                ),
            }
        }
        for (name, _) in TABLES {
            let filled = tables.get(name).is_some_and(|rows| name == "branch" || !rows.is_empty());
            ensure!(filled, "the case has no {prefix}{name}");
        }
        Ok(Self(tables))
    }

    /// The rows of one of [`TABLES`].
    pub fn rows(&self, name: &str) -> &[Vec<f64>] {
        &self.0[name]
    }
}
