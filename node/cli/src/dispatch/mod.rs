//! The commands for private dispatch.

mod arguments;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arguments::Choices;
pub use arguments::Role;
use fhenode_client::Client;
use fhenode_devnet::create_dispatch_genesis;
use fhenode_devnet::dispatch::{self, Dispatched, Input, Target};
use fhenode_devnet::process::Scratch;

use fhenode_types::Address;
use fhenode_types::dispatch::Status;
use indicatif::DecimalBytes;
use itertools::Itertools;
use serde_json::json;

use crate::Session;
use crate::everyday::address_of;
use crate::flags::Remote;
use crate::output::Output;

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
    let scratch = Scratch::new(&std::env::current_exe()?)?;
    let launch = session.launch(scratch.join("network"))?;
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
