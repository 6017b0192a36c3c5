//! The client commands.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fhenode_client::{Client, addresses_in};
use fhenode_devnet::scenario::{plain, split_target};
use fhenode_types::api::Deployed;
use fhenode_types::{Address, Args, Param, Refusal, Type, code};
use serde_json::{Value, json};

use crate::Session;
use crate::arguments::AccountAction;
use crate::flags::Remote;

pub async fn connect(session: &Session, node: &Remote) -> Result<Client> {
    let mut client = Client::connect(&node.url(&session.folder)).await?;
    client.progress = session.out.progress();
    Ok(client)
}

/// An address, one of the user's accounts, or else a contract on the chain.
///
/// The user's own names come first, so that nobody can capture one by deploying under it.
pub async fn address_of(
    session: &Session,
    client: &Client,
    name: &str,
) -> Result<Address, Refusal> {
    if let Ok(address) = name.parse() {
        return Ok(address);
    }
    if let Some(account) = session.folder.wallet().find(name)? {
        return Ok(account.address());
    }
    client.contract(name).await.map(|contract| contract.address).map_err(|refusal| {
        match refusal.code == code::NOT_FOUND {
            true => Refusal::new(
                code::NOT_FOUND,
                format!("`{name}` is not an address, one of your accounts or a contract"),
            ),
            false => refusal,
        }
    })
}

async fn parse(
    session: &Session,
    client: &Client,
    params: &[Param],
    pairs: &[String],
) -> Result<Args> {
    let mut args = Args::new();
    for pair in pairs {
        let (name, text) = pair
            .split_once('=')
            .with_context(|| format!("`{pair}` is not of the form name=value"))?;
        let value = match params.iter().find(|param| param.name == name).map(|param| param.kind) {
            Some(Type::Addresses { .. }) => text.split(',').map(str::trim).collect(),
            _ => Value::from(text.trim()),
        };
        ensure!(args.insert(name.into(), value).is_none(), "`{name}` is given twice");
    }
    for name in addresses_in(params, &mut args) {
        *name = address_of(session, client, name).await?.to_string();
    }
    Ok(args)
}

async fn aim(
    session: &Session,
    client: &Client,
    target: &str,
    pairs: &[String],
) -> Result<(Deployed, String, Args)> {
    let (contract, method) = split_target(target)?;
    let contract = client.contract(&contract).await?;
    let args = parse(session, client, contract.interface.params(&method), pairs).await?;
    Ok((contract, method, args))
}

pub async fn deploy(
    session: &Session,
    node: &Remote,
    sender: &str,
    kind: &str,
    name: Option<String>,
    pairs: &[String],
) -> Result<()> {
    let (sender, client) = (session.folder.wallet().get(sender)?, connect(session, node).await?);
    let args = parse(session, &client, &client.settings_of(kind).await?, pairs).await?;
    let contract = client.deploy(&sender, kind, name.as_deref(), args).await?;
    session.out.result(json!(contract), contract.address);
    Ok(())
}

pub async fn call(
    session: &Session,
    node: &Remote,
    sender: &str,
    target: &str,
    pairs: &[String],
) -> Result<()> {
    let (sender, client) = (session.folder.wallet().get(sender)?, connect(session, node).await?);
    let (contract, method, args) = aim(session, &client, target, pairs).await?;
    let receipt = client.call(&sender, &contract, &method, args).await?;
    let mut text = format!(
        "transaction {} is in block {}, for {} bootstraps",
        receipt.transaction, receipt.height, receipt.bootstraps
    );
    if !receipt.value.0.is_null() {
        text += &format!("\nit returned {}", plain(&receipt.value.0));
    }
    session.out.result(json!(receipt), text);
    Ok(())
}

pub async fn read(
    session: &Session,
    node: &Remote,
    sender: Option<String>,
    target: &str,
    pairs: &[String],
    timeout: Duration,
) -> Result<()> {
    let sender = sender.map(|name| session.folder.wallet().get(&name)).transpose()?;
    let mut client = connect(session, node).await?;
    client.patience = timeout;
    let (contract, method, args) = aim(session, &client, target, pairs).await?;
    let value = client.read(sender.as_ref(), &contract, &method, args).await?;
    session.out.result(json!({"value": value}), plain(&value));
    Ok(())
}

pub fn account(session: &Session, action: AccountAction) -> Result<()> {
    let wallet = session.folder.wallet();
    let names = match action {
        AccountAction::New { name } => wallet.create(&name).map(|_| vec![name])?,
        AccountAction::List => wallet.names(),
    };
    for name in names {
        let address = wallet.get(&name)?.address();
        session
            .out
            .result(json!({"name": name, "address": address}), format!("{name:<12} {address}"));
    }
    Ok(())
}

pub async fn status(session: &Session, node: &Remote) -> Result<()> {
    let client = connect(session, node).await?;
    let (status, genesis) = (client.status().await?, client.genesis());
    let mut text = format!(
        "chain      {}\nheight     {}\ncommittee  epoch {}, {} of {}, tolerating {} liars\nbacklog    {} bootstraps\nrequests   {} made, {} open",
        status.chain_id,
        status.height,
        status.epoch.number,
        genesis.params.threshold,
        status.epoch.seats.len(),
        genesis.faults,
        status.backlog,
        status.requests,
        status.open_requests.len(),
    );
    let mut waits: Vec<String> =
        status.rotation.iter().map(|rotation| rotation.describe(genesis)).collect();
    for &id in status.open_requests.iter().take(10) {
        waits.push(client.request(id, None, 0).await?.request.obstacle(genesis).message);
    }
    text.extend(waits.iter().map(|wait| format!("\nwaiting    {wait}")));
    session.out.result(json!(status), text);
    Ok(())
}
