//! A problem file: JSON, or a MATPOWER case. A role needs only its own parts of it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fhenode_pi::{Entry, Problem};
use itertools::Itertools;
use serde::Deserialize;

use super::grid;
use super::matpower::Case;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Owners {
    pub c: Vec<String>,
    pub b: Vec<String>,
}

/// An ignored field could be a constraint, so only those that describe the file are allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Json {
    #[serde(rename = "Q")]
    quadratic: Option<Vec<Vec<f64>>>,
    #[serde(rename = "A")]
    constraints: Option<Vec<Vec<f64>>>,
    c: Option<Vec<Option<f64>>>,
    b: Option<Vec<Option<f64>>>,
    owners: Option<Owners>,
    #[serde(rename = "name", alias = "title")]
    _name: Option<serde::de::IgnoredAny>,
    #[serde(rename = "source")]
    _source: Option<serde::de::IgnoredAny>,
    #[serde(rename = "x")]
    _x: Option<serde::de::IgnoredAny>,
    #[serde(rename = "objective")]
    _objective: Option<serde::de::IgnoredAny>,
}

/// What a file says of a problem.
pub struct Input {
    /// Q and A.
    pub problem: Option<Problem>,
    pub(super) c: Option<Vec<Option<f64>>>,
    pub(super) b: Option<Vec<Option<f64>>>,
    pub(super) owners: Option<Owners>,
    /// For a grid: each variable's generator, by its row from 1, and that one's bus.
    pub generators: Vec<(usize, i64)>,
}

impl Input {
    /// Reads either kind of file.
    pub fn read(path: &Path) -> Result<Self> {
        // A case's comments are often in an old encoding. Damage elsewhere fails to parse.
        Self::parse(&crate::folder::read_text(path)?.0).with_context(|| path.display().to_string())
    }

    /// Parses either kind of file.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        if !text.trim_start().starts_with(['{', '[']) {
            return grid::model(&Case::parse(text)?);
        }
        let Json { quadratic, constraints, c, b, owners, .. } = serde_json::from_str(text)
            .map_err(|cause| {
                let line = text.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
                let rest = line.get(cause.column().saturating_sub(1)..).unwrap_or_default();
                match ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word)) {
                    Some(word) => anyhow::anyhow!(
                        "line {} has {word}; every entry must be a finite number",
                        cause.line()
                    ),
                    None => cause.into(),
                }
            })?;
        ensure!(quadratic.is_some() == constraints.is_some(), "the file has only one of Q and A");
        let problem = quadratic.zip(constraints).map(|(q, a)| Problem::new(&q, &a)).transpose()?;
        Ok(Self { problem, c, b, owners, generators: Vec::new() })
    }

    /// Q and A, which must be there.
    pub fn problem(&self) -> Result<&Problem> {
        self.problem.as_ref().context("the file has no Q and A")
    }

    /// The agents' names, and for each entry of c and b, its owner's place among those.
    pub fn agents(&self) -> Result<(Vec<&str>, Vec<u16>)> {
        let (n, m) = (self.problem()?.variables(), self.problem()?.limits());
        let owners: Vec<&str> = match &self.owners {
            Some(Owners { c, b }) => {
                ensure!((c.len(), b.len()) == (n, m), "`owners` must name {n} for c and {m} for b");
                c.iter().chain(b).map(String::as_str).collect()
            }
            None => [vec!["costs"; n], vec!["limits"; m]].concat(),
        };
        let names: Vec<&str> = owners.iter().copied().unique().collect();
        let places: std::collections::HashMap<_, _> = names.iter().copied().zip(0..).collect();
        Ok((names, owners.iter().map(|owner| places[owner]).collect()))
    }

    /// The file's entries of c and b, once it is known to be for the `posted` problem.
    pub fn values(
        &self,
        posted: &Problem,
    ) -> Result<impl Fn(Entry) -> Option<f64> + Send + Sync + use<>> {
        let entries = |problem: &Problem| {
            let rows = problem.quadratic.rows().chain(problem.constraints.rows());
            rows.flatten().copied().collect::<Vec<f64>>()
        };
        if let Some(own) = &self.problem {
            // Each host derives a grid's flows with its own rounding.
            let close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-9 * a.abs().max(1.0);
            let same = (own.variables(), own.limits()) == (posted.variables(), posted.limits())
                && entries(own).into_iter().zip(entries(posted)).all(close);
            ensure!(same, "the file's Q and A are not those of the posted problem");
        }
        for (name, list, length) in
            [("c", &self.c, posted.variables()), ("b", &self.b, posted.limits())]
        {
            let found = list.as_ref().map_or(length, Vec::len);
            ensure!(found == length, "{name} has {found} entries, but the problem needs {length}");
        }
        let (c, b) = (self.c.clone(), self.b.clone());
        Ok(move |entry| match entry {
            Entry::Cost(at) => c.as_ref()?[at],
            Entry::Limit(at) => b.as_ref()?[at],
        })
    }
}
