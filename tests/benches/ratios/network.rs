//! What the rows that run the real binary share.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use fhenode_client::Client;
use fhenode_devnet::Network;
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Action};
use serde_json::{Value, json};

use crate::harness::object;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fhenode");

/// A proof of `amount` that `sender` can attach to any number of [`payment`]s, to save time.
pub async fn prove(
    client: &Client,
    sender: &Account,
    token: &Deployed,
    amount: u64,
) -> Result<Option<Vec<u8>>> {
    let args = object(json!({"to": sender.address(), "amount": amount}));
    Ok(client.prepare(sender, token, "transfer", args).await?.1)
}

pub fn payment(token: &Deployed, method: &str, to: &Account) -> Action {
    let args = object(json!({"to": to.address(), "amount": "input"}));
    Action::Call { contract: token.address, method: method.into(), args }
}

/// A new token, of which `issuer` has 1000.
pub async fn funded(client: &Client, issuer: &Account, bits: u16) -> Result<Deployed> {
    let token = client.deploy(issuer, "token", None, object(json!({"bits": bits}))).await?;
    let proof = prove(client, issuer, &token, 1000).await?;
    client.send(issuer, payment(&token, "mint", issuer), proof).await?;
    Ok(token)
}

pub async fn balance(client: &Client, token: &Deployed, of: &Account) -> Result<Value> {
    Ok(client.read(Some(of), token, "balance", object(json!({"of": of.address()}))).await?)
}

/// Waits until the coprocessor is idle.
pub async fn drain(client: &Client) -> Result<()> {
    while client.status().await?.backlog > 0 {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// What the chain and its blobs take on disk.
pub fn chain_bytes(network: &Network) -> Result<u64> {
    ["chain", "blobs"].iter().map(|name| disk_bytes(&network.launch.folder.0.join(name))).sum()
}

pub fn disk_bytes(path: &Path) -> Result<u64> {
    use std::os::unix::fs::MetadataExt;
    match path.is_dir() {
        true => path.read_dir()?.map(|entry| disk_bytes(&entry?.path())).sum(),
        false => Ok(path.metadata()?.blocks() * 512),
    }
}

pub fn peak_megabytes(pid: u32) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    Ok(kibibytes.context("no peak")?.parse::<u64>()? * 1024 / 1_000_000)
}
