//! The commands for private dispatch.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use fhenode_client::Client;
use fhenode_devnet::dispatch::{self, Dispatched, Input, Target};
use fhenode_devnet::process::Scratch;
use fhenode_devnet::{Launch, create_dispatch_genesis};
use fhenode_pi::{Method, Protocol, Terms};
use fhenode_types::Address;
use fhenode_types::dispatch::Status;
use indicatif::DecimalBytes;
use itertools::Itertools;
use serde_json::json;

use crate::Session;
use crate::everyday::address_of;
use crate::flags::{Remote, seconds};
use crate::output::Output;

const DEFAULT_CAP: u64 = 32_768;

#[derive(Subcommand)]
pub enum Role {
    /// Play every role: the agents, a target process, and a throwaway node as the cloud
    #[command(
        after_help = "Example:\n  fhenode dispatch solve examples/grid.m --protocol pi-masked"
    )]
    Solve {
        /// A JSON problem or a MATPOWER case
        file: PathBuf,
        /// Use this node instead of a throwaway one
        #[arg(long, value_name = "URL")]
        node: Option<String>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Post a problem under a name, or resume the one of that name, and serve it until it ends
    #[command(
        after_help = "Example:\n  fhenode dispatch target plants examples/plants.json --as issuer"
    )]
    Target {
        /// The contract's name
        name: String,
        /// The problem to post, of which c and b are not used. Leave it out to resume
        file: Option<PathBuf>,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        /// The address of an owner that the file names and that is not one of your accounts
        #[arg(long = "agent", value_name = "OWNER=ADDRESS")]
        agents: Vec<String>,
        /// Give up if agents are still missing after this long [default: never]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        node: Remote,
    },
    /// Encrypt and submit the entries that an account owns, and leave
    #[command(
        after_help = "Example:\n  fhenode dispatch agent plants examples/plants.json --as alice"
    )]
    Agent {
        /// The contract, by name or address
        name: String,
        /// A file with this agent's entries. Those of others may be null
        file: PathBuf,
        /// The account that signs
        #[arg(long = "as", value_name = "ACCOUNT")]
        sender: String,
        #[command(flatten)]
        node: Remote,
    },
}

#[derive(Args)]
pub struct Choices {
    /// Keep the state in Paillier ciphertexts, as the paper does, or under masks, which is far faster
    #[arg(long, default_value = "pi", value_parser = ["pi", "pi-masked"])]
    protocol: String,
    /// The gradient method is the paper's. It needs --iterations, and does not test its result
    #[arg(long, default_value = "douglas-rachford", value_parser = ["douglas-rachford", "gradient"])]
    method: String,
    /// The gradient method's iterations, or the most for Douglas-Rachford [default: 32768]
    #[arg(
        long,
        visible_alias = "max-iterations",
        value_name = "K",
        required_if_eq("method", "gradient")
    )]
    iterations: Option<u64>,
    /// The size of the Paillier key
    #[arg(long, default_value = "3072", value_name = "BITS")]
    #[arg(value_parser = PossibleValuesParser::new(["2048", "3072", "4096"]).try_map(|bits| bits.parse::<u32>()))]
    key_bits: u32,
}

impl Choices {
    fn terms(&self) -> Terms {
        Terms {
            protocol: if self.protocol == "pi" { Protocol::Pi } else { Protocol::Masked },
            method: if self.method == "gradient" {
                Method::Gradient
            } else {
                Method::DouglasRachford
            },
            iterations: self.iterations.unwrap_or(DEFAULT_CAP),
        }
    }

    fn flags(&self) -> [String; 4] {
        [
            format!("--protocol={}", self.protocol),
            format!("--method={}", self.method),
            format!("--iterations={}", self.terms().iterations),
            format!("--key-bits={}", self.key_bits),
        ]
    }
}

/// Prints the outcome, and fails if it has no x.
pub fn show(out: &Output, outcome: &Dispatched, input: Option<&Input>) -> Result<()> {
    let generators = input.map_or(&[][..], |input| &input.generators);
    let mut text = String::new();
    if let Some(x) = &outcome.x {
        text += if generators.is_empty() {
            "variable               x\n"
        } else {
            "generator     bus            MW\n"
        };
        for (at, value) in x.iter().enumerate() {
            // Otherwise a rounding error below zero would print as -0.
            let value = if value.abs() < 5e-6 { 0.0 } else { *value };
            text += &match generators.get(at) {
                Some((number, bus)) => format!("{number:>9} {bus:>7} {value:>13.5}\n"),
                None => format!("{at:>8} {value:>15.5}\n"),
            };
        }
    }
    let verdict = match outcome.status {
        Status::Solved => "solved",
        Status::Unchecked => "unchecked: the gradient method does not test its result",
        Status::NotConverged => {
            "not_converged: the problem is infeasible or unbounded, or needs more iterations"
        }
        _ => "cancelled",
    };
    let Dispatched { iterations, seconds, bytes, .. } = *outcome;
    text +=
        &format!("{verdict} ({iterations} iterations, {seconds:.1} s, {})", DecimalBytes(bytes));
    let mut line = json!(outcome);
    line["seconds"] = json!((seconds * 1e3).round() / 1e3);
    out.result(line, text);
    if outcome.x.is_some() { Ok(()) } else { Err(crate::Reported.into()) }
}

/// The cloud's key comes from the data folder's genesis, if that is this node's.
async fn connect(session: &Session, node: &Remote) -> Result<Client> {
    let client = crate::everyday::connect(session, node).await?;
    let pinned = !session.folder.is_founded() || session.folder.genesis()? == *client.genesis();
    ensure!(pinned, "the node is not of the network in {}", session.folder.0.display());
    Ok(client)
}

async fn solve(
    session: &Session,
    input: &Input,
    node: Option<String>,
    choices: &Choices,
) -> Result<()> {
    drop(input.values(input.problem()?)?);
    let program = std::env::current_exe()?;
    let scratch = Scratch::new(&program)?;
    let launch = Launch {
        progress: session.out.progress(),
        ..Launch::new(program, scratch.join("network"))
    };
    let (mut network, url);
    if let Some(given) = node {
        (network, url) = (None, given);
    } else {
        create_dispatch_genesis(&launch.folder)?;
        let started = launch.clone().start().await?;
        (url, network) = (started.launch.url(), Some(started));
    }
    let watch = async {
        match &mut network {
            Some(network) => network.watch().await,
            None => std::future::pending().await,
        }
    };
    let flags = choices.flags();
    tokio::select! {
        outcome = dispatch::solve(&launch, &url, input, &flags) => show(&session.out, &outcome?, Some(input)),
        failure = watch => failure,
    }
}

async fn addresses(
    session: &Session,
    client: &Client,
    owners: &[&str],
    given: &[String],
) -> Result<Vec<Address>> {
    let mut names = owners.to_vec();
    for pair in given {
        let (owner, address) = pair
            .split_once('=')
            .with_context(|| format!("`{pair}` is not of the form OWNER=ADDRESS"))?;
        let at = owners.iter().position(|&name| name == owner);
        names[at.with_context(|| format!("the file names no owner `{owner}`"))?] = address;
    }
    let mut found = Vec::new();
    for name in names {
        found.push(
            address_of(session, client, name)
                .await
                .context("give each owner with --agent OWNER=ADDRESS")?,
        );
    }
    Ok(found)
}

pub async fn perform(session: &Session, role: Role) -> Result<()> {
    match role {
        Role::Solve { file, node, choices } => {
            solve(session, &Input::read(&file)?, node, &choices).await
        }
        Role::Agent { name, file, sender, node } => {
            let (input, agent) = (Input::read(&file)?, session.folder.wallet().get(&sender)?);
            let client = connect(session, &node).await?;
            let tender = client.tender(&client.contract(&name).await?).await?;
            let bytes = client
                .submit_entries(&agent, &tender, input.values(&tender.posting.problem)?)
                .await?;
            session
                .out
                .result(json!({"bytes": bytes}), format!("submitted {bytes} bytes to {name}"));
            Ok(())
        }
        Role::Target { name, file, sender, agents, timeout, choices, node } => {
            let (input, account) = (
                file.as_deref().map(Input::read).transpose()?,
                session.folder.wallet().get(&sender)?,
            );
            let target = Target {
                client: connect(session, &node).await?,
                account,
                keys: session.folder.target(),
            };
            let contract = match &input {
                None => target.client.contract(&name).await?,
                Some(input) => {
                    let taken = target.client.contract(&name).await.is_ok();
                    ensure!(
                        !taken,
                        "a contract is already named `{name}`; to resume, leave the file out"
                    );
                    let (names, owners) = input.agents()?;
                    let listed = addresses(session, &target.client, &names, &agents).await?;
                    // One account may stand for several owners.
                    let agents: Vec<Address> = listed.iter().copied().unique().collect();
                    let place = |owner: u16| {
                        agents.iter().position(|&agent| agent == listed[usize::from(owner)])
                    };
                    let owners = owners.into_iter().filter_map(place).map(|at| at as u16).collect();
                    let problem = (input.problem()?.clone(), choices.terms(), choices.key_bits);
                    let contract = target.post(Some(&name), problem, &agents, owners).await?;
                    session.out.result(
                        json!({"contract": contract.address}),
                        format!("posted {name} for {} agents", agents.len()),
                    );
                    contract
                }
            };
            show(
                &session.out,
                &target.serve(&contract, timeout.unwrap_or(Duration::MAX)).await?,
                input.as_ref(),
            )
        }
    }
}
