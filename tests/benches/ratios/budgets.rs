//! Start-up time, memory and disk of the real binary. It runs only when a filter asks for it.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use fhenode_devnet::Launch;
use fhenode_types::Account;
use serde_json::json;

use crate::harness::object;

const TRANSFERS: u64 = 100;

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

#[tokio::main]
pub async fn report() -> Result<()> {
    let (folder, started) = (tempfile::tempdir()?, Instant::now());
    let mut network =
        Launch::new(env!("CARGO_BIN_EXE_fhenode").into(), folder.path().into()).start().await?;
    let first_start = started.elapsed().as_secs_f64();
    let (client, alice) = (network.client.clone(), Account::generate());
    let token = client.deploy(&alice, "token", None, object(json!({"bits": 64}))).await?;
    client
        .call(&alice, &token, "mint", object(json!({"to": alice.address(), "amount": 1000})))
        .await?;

    // Each transfer pays a new account, so its ciphertext stays. They share one proof, to save time.
    let chain_bytes = || {
        anyhow::Ok(
            disk_bytes(&folder.path().join("chain"))? + disk_bytes(&folder.path().join("blobs"))?,
        )
    };
    let (before, payment) =
        (chain_bytes()?, || object(json!({"to": Account::generate().address(), "amount": 1})));
    let blob = client.prepare(&alice, &token, "transfer", payment()).await?.1;
    for _ in 0..TRANSFERS {
        let mut args = payment();
        args["amount"] = "input".into();
        let action = fhenode_types::Action::Call {
            contract: token.address,
            method: "transfer".into(),
            args,
        };
        client.send(&alice, action, blob.clone()).await?;
    }
    let balance = client
        .read(Some(&alice), &token, "balance", object(json!({"of": alice.address()})))
        .await?;
    assert_eq!(balance, 1000 - TRANSFERS);
    let per_transfer = (chain_bytes()? - before) / TRANSFERS;

    let node = peak_megabytes(network.node_pid().context("no node")?)?;
    let members =
        network.member_pids().into_iter().map(peak_megabytes).collect::<Result<Vec<_>>>()?;
    let started = Instant::now();
    network.crash_node().await?;
    let report = json!({
        "name": "budgets", "first_start_s": first_start, "restart_s": started.elapsed().as_secs_f64(),
        "node_mb": node, "member_mb": members.iter().max(),
        "keys_mb": disk_bytes(&network.launch.folder.keys())? / 1_000_000, "bytes_a_transfer": per_transfer,
    });
    println!("{report}");
    network.stop().await
}
