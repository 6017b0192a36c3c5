//! Reading a scenario file. Everything that can be wrong with its form is found before it runs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fhenode_types::Args;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Shape;

/// A scenario.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// What it shows.
    pub title: String,
    /// The network that it needs.
    #[serde(default)]
    pub network: Shape,
    /// What happens, in order.
    pub steps: Vec<Step>,
}

/// One step, and what should come of it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Fields")]
pub struct Step {
    /// What is done.
    pub act: Act,
    /// The value that it must give. An object lists the fields to compare.
    pub expect: Option<Value>,
    /// The code that it must fail with.
    pub expect_error: Option<String>,
}

/// What a step does.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Act {
    Deploy { sender: String, kind: String, name: String, args: Args },
    Call { sender: String, contract: String, method: String, args: Args },
    Read { sender: Option<String>, contract: String, method: String, args: Args },
    Committee { order: Order, seats: Vec<usize> },
    Rotate,
    Crash,
}

/// What is done to members.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Order {
    Stop,
    Start,
    Corrupt,
    Rotate,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    #[serde(rename = "as")]
    sender: Option<String>,
    deploy: Option<String>,
    name: Option<String>,
    call: Option<String>,
    read: Option<String>,
    args: Option<Args>,
    committee: Option<Order>,
    seats: Option<Vec<usize>>,
    node: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    expect: Option<Value>,
    expect_error: Option<String>,
}

fn even_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

/// Splits `name.method`.
pub fn split_target(target: &str) -> Result<(String, String)> {
    let (contract, method) = target
        .split_once('.')
        .with_context(|| format!("`{target}` is not of the form name.method"))?;
    Ok((contract.into(), method.into()))
}

impl TryFrom<Fields> for Step {
    type Error = anyhow::Error;

    fn try_from(mut step: Fields) -> Result<Self> {
        let mut sender = || step.sender.take().context("this step needs `as`");
        let mut args = || step.args.take().unwrap_or_default();
        let act = match (step.deploy, step.call, step.read, step.committee, step.node) {
            (Some(kind), None, None, None, None) => Act::Deploy {
                sender: sender()?,
                kind,
                name: step.name.take().context("`deploy` needs a `name`")?,
                args: args(),
            },
            (None, Some(target), None, None, None) => {
                let (contract, method) = split_target(&target)?;
                Act::Call { sender: sender()?, contract, method, args: args() }
            }
            (None, None, Some(target), None, None) => {
                let (contract, method) = split_target(&target)?;
                Act::Read { sender: sender().ok(), contract, method, args: args() }
            }
            (None, None, None, Some(Order::Rotate), None) => Act::Rotate,
            (None, None, None, Some(order), None) => Act::Committee {
                order,
                seats: step.seats.take().context("this step needs `seats`")?,
            },
            (None, None, None, None, Some(order)) if order == "crash" => Act::Crash,
            (None, None, None, None, Some(order)) => bail!("a node can `crash`, but not `{order}`"),
            _ => {
                bail!("a step has exactly one of `deploy`, `call`, `read`, `committee` and `node`")
            }
        };
        let left = [
            ("as", step.sender.is_some()),
            ("name", step.name.is_some()),
            ("args", step.args.is_some()),
            ("seats", step.seats.is_some()),
        ];
        if let Some((field, _)) = left.iter().find(|field| field.1) {
            bail!("`{field}` means nothing in this step");
        }
        ensure!(
            step.expect.is_none() || step.expect_error.is_none(),
            "a step cannot have both `expect` and `expect_error`"
        );
        Ok(Self { act, expect: step.expect, expect_error: step.expect_error })
    }
}

impl Scenario {
    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self> {
        let (text, damaged) = crate::folder::read_text(path)?;
        ensure!(!damaged, "{} is not UTF-8 text", path.display());
        serde_json::from_str(&text)
            .with_context(|| format!("{} is not a valid scenario", path.display()))
    }

    /// Whether any step stops or starts a process.
    pub fn controls_processes(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step.act, Act::Committee { .. } | Act::Rotate | Act::Crash))
    }
}

/// A value as people read it.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl std::fmt::Display for Act {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let list = |args: &Args| {
            args.iter()
                .map(|(name, value)| format!("{name}={:.60}", plain(value)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match self {
            Self::Deploy { sender, kind, name, args } => {
                write!(f, "{sender} deploys {kind}({}) as {name}", list(args))
            }
            Self::Call { sender, contract, method, args } => {
                write!(f, "{sender} calls {contract}.{method}({})", list(args))
            }
            Self::Read { sender, contract, method, args } => {
                write!(
                    f,
                    "{} reads {contract}.{method}({})",
                    sender.as_deref().unwrap_or("anyone"),
                    list(args)
                )
            }
            Self::Committee { order, seats } => {
                write!(f, "{} seats {seats:?}", format!("{order:?}").to_lowercase())
            }
            Self::Rotate => write!(f, "rotate the committee"),
            Self::Crash => write!(f, "crash the node"),
        }
    }
}
