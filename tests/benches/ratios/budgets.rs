//! Start-up time, memory and disk of the real binary. It runs only when a filter asks for it.

use std::time::Instant;

use anyhow::{Context, Result};
use fhenode_devnet::Launch;
use fhenode_types::Account;
use serde_json::json;

use crate::network::*;

const TRANSFERS: u64 = 100;

#[tokio::main]
pub async fn report() -> Result<()> {
    let (folder, started) = (tempfile::tempdir()?, Instant::now());
    let mut network = Launch::new(BINARY.into(), folder.path().into()).start().await?;
    let first_start = started.elapsed().as_secs_f64();
    let (client, alice) = (network.client.clone(), Account::generate());
    let token = funded(&client, &alice, 64).await?;

    // Each transfer pays a new account, so its ciphertext stays.
    let (before, proof) = (chain_bytes(&network)?, prove(&client, &alice, &token, 1).await?);
    for _ in 0..TRANSFERS {
        client
            .send(&alice, payment(&token, "transfer", &Account::generate()), proof.clone())
            .await?;
    }
    assert_eq!(balance(&client, &token, &alice).await?, 1000 - TRANSFERS);
    let per_transfer = (chain_bytes(&network)? - before) / TRANSFERS;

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
