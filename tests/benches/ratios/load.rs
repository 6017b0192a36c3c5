//! Transfers through HTTP against the real binary, in process and on workers. These rows run only
//! when a filter asks for them.

use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result};
use fhenode_client::checked;
use fhenode_devnet::{Launch, Network};
use fhenode_types::Account;
use fhenode_types::api::Submission;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::task::JoinSet;

use crate::harness::{Bench, cpu_seconds, object, ticks_in};
use crate::nats::{Nats, start_worker};
use crate::network::*;

const SENDERS: usize = 20;
/// Each has one transaction in flight, which is several times what the coprocessor can keep up with.
const CLIENTS: usize = 4;

/// The CPU time of the threads that do cryptography.
fn cryptography_seconds(pid: u32) -> Result<f64> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
    Ok(stats
        .filter(|stat| stat.contains("(fhe)") || stat.contains("(proofs)"))
        .map(|stat| ticks_in(&stat))
        .sum())
}

/// Each sender pays two payees of its own in turn, all of whom have a balance already.
async fn measure(network: &Network, transfers: usize) -> Result<Value> {
    let (client, issuer) = (&network.client, Account::generate());
    let token = client.deploy(&issuer, "token", None, object(json!({"bits": 64}))).await?;
    let parties: Vec<[Account; 3]> =
        (0..SENDERS).map(|_| [(); 3].map(|()| Account::generate())).collect();
    let (grant, mut proofs) = (prove(client, &issuer, &token, 1000).await?, Vec::new());
    for party in &parties {
        proofs.push(prove(client, &party[0], &token, 1).await?);
        for account in party {
            client.send(&issuer, payment(&token, "mint", account), grant.clone()).await?;
        }
    }
    let mut queues: Vec<Vec<Submission>> = vec![Vec::new(); CLIENTS];
    for (round, sender) in (0..transfers).map(|number| (number / SENDERS, number % SENDERS)) {
        let (party, proof) = (&parties[sender], proofs[sender].clone());
        queues[sender % CLIENTS].push(client.sign(
            &party[0],
            round as u64,
            payment(&token, "transfer", &party[1 + round % 2]),
            proof,
        ));
    }
    drain(client).await?;

    let node = network.node_pid().context("no node")?;
    let gauges = || {
        let all = network.member_pids().into_iter().chain([node]).map(cpu_seconds).sum();
        anyhow::Ok((cryptography_seconds(node)?, all, chain_bytes(network)?))
    };
    let (before, started, mut clients): ((_, f64, _), _, _) =
        (gauges()?, Instant::now(), JoinSet::new());
    for queue in queues {
        let client = client.clone();
        clients.spawn(async move {
            let mut latencies = Vec::new();
            for submission in queue {
                let sent = Instant::now();
                checked(client.submit(&submission).await?)?;
                latencies.push(sent.elapsed().as_secs_f64());
            }
            anyhow::Ok(latencies)
        });
    }
    let mut latencies = clients.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let (admitted, backlog) = (started.elapsed().as_secs_f64(), client.status().await?.backlog);
    drain(client).await?;
    let (seconds, after) = (started.elapsed().as_secs_f64(), gauges()?);

    let paid = transfers / SENDERS;
    for (account, expected) in
        parties[SENDERS - 1].iter().zip([1000 - paid, 1000 + paid.div_ceil(2), 1000 + paid / 2])
    {
        assert_eq!(balance(client, &token, account).await?, expected);
    }
    latencies.sort_by(f64::total_cmp);
    let percentile = |percent: usize| latencies[(transfers * percent).div_ceil(100) - 1];
    Ok(json!({
        "seconds": seconds, "transfers_a_second": transfers as f64 / seconds, "receipts_a_second": transfers as f64 / admitted,
        "receipt_p50_s": percentile(50), "receipt_p99_s": percentile(99), "backlog": backlog,
        "cryptography_share": (after.0 - before.0) / (after.1 - before.1),
        "node_cpu_s": after.1 - before.1, "proof_or_fhe_cpu_s": after.0 - before.0,
        "node_mb": peak_megabytes(node)?, "disk_mb": after.2 as f64 / 1e6,
    }))
}

#[tokio::main]
pub async fn rows(bench: &Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let launch = |name: &str| Launch {
        keys: Some(scratch.path().join("keys")),
        ..Launch::new(BINARY.into(), scratch.path().join(name))
    };
    let in_process = async |name: &str, transfers| {
        let network = launch(name).start().await?;
        let report = measure(&network, transfers).await?;
        network.stop().await.map(|()| report)
    };
    for (name, transfers) in [("load-small", 100), ("load-large", 1000)] {
        if bench.asks_for(name) {
            let mut report = in_process(name, transfers).await?;
            report["name"] = name.into();
            println!("{report}");
        }
    }
    if bench.asks_for("workers") {
        let (alone, nats) = (in_process("alone", 400).await?, Nats::start().await?);
        let (network, mut workers) =
            (Launch { nats: Some(nats.url()), ..launch("workers") }.start().await?, Vec::new());
        for core in ["0", "1"] {
            // A core each, or the threads of a worker's lanes could add up to more.
            let mut command = Command::new("taskset");
            command
                .args(["-c", core, BINARY, "worker", "--threads", "1", "--data-dir"])
                .arg(&network.launch.folder.0);
            workers.push(start_worker(command.stderr(Stdio::null()), &network.launch).await?);
        }
        let shared = measure(&network, 400).await?;
        let ratio = alone["seconds"]
            .as_f64()
            .zip(shared["seconds"].as_f64())
            .map(|(alone, shared)| alone / shared);
        println!(
            "{}",
            json!({"name": "workers", "ratio": ratio, "in_process": alone, "on_workers": shared})
        );
        network.stop().await?;
    }
    Ok(())
}
