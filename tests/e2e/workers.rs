//! Workers on NATS: forged messages, a death in mid-job, and a queue that forgets.

use std::process::Stdio;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_types::{Attested, Hash};
use futures_util::StreamExt;
use tokio::io::BufReader;
use tokio::process::Command;

use crate::nats::{Nats, await_line, start_worker};
use crate::*;

/// A worker's report, as whoever reaches NATS could write one.
#[derive(BorshSerialize, BorshDeserialize)]
enum Report {
    Alive(u64, Vec<u8>),
    Done(Hash, Result<(Hash, u64), String>),
}

impl Attested for Report {
    const DOMAIN: &str = "fhenode/report/1";
}

#[tokio::test]
async fn workers_give_the_same_results_whatever_befalls_them_or_their_queue() -> Result<()> {
    let (turn, nats) = (Turn::take().await?, Nats::start().await?);
    let mut network =
        Launch { nats: Some(nats.url()), ..turn.launch(Shape::default()) }.start().await?;
    let (client, folder) = (network.client.clone(), network.launch.folder.clone());
    let (chain_id, workers) = (client.genesis().chain_id, async || {
        client.status().await.expect("a node").coprocessor.workers
    });
    let ((token, alice), bob) = (funded(&network, 64).await?, Account::generate());
    let (action, blob) = client.prepare(&alice, &token, "transfer", pay(&bob, 30)).await?;
    let transfers = async |count| {
        for _ in 0..count {
            client.send(&alice, action.clone(), blob.clone()).await?;
        }
        anyhow::Ok(())
    };
    transfers(8).await?;

    // The same words count from the worker key alone. A failure, if believed, would stop the node.
    let options = async_nats::ConnectOptions::with_user_and_password("node".into(), "p@ss".into());
    let (intruder, name) = (options.connect(nats.url()).await?, format!("fhenode-{chain_id:.16}"));
    let say = async |report: Report, key: &Account| {
        intruder.publish(format!("{name}.reports"), report.attest(key, chain_id).into()).await
    };
    let mut orders = intruder.subscribe(format!("{name}.orders.>")).await?;
    say(Report::Alive(1, vec![0]), &bob).await?;
    say(Report::Alive(2, vec![0]), &folder.worker().account()?).await?;
    let order = orders.next().await.expect("an order");
    assert_eq!(workers().await, 1);
    let job = order.subject.rsplit('.').next().expect("a hash").parse()?;
    say(Report::Done(job, Err("forged".into())), &bob).await?;
    intruder.publish(format!("{name}.orders.Oldest.forged"), "forged".into()).await?;
    intruder.flush().await?;

    // The first worker is on another host, with no keys but those that it fetches.
    let host = tempfile::tempdir()?;
    std::fs::create_dir_all(host.path().join("worker"))?;
    std::fs::create_dir_all(host.path().join("keys"))?;
    std::fs::write(host.path().join("keys/input.key"), "damaged")?;
    for file in ["genesis.json", "worker/account.key"] {
        std::fs::copy(folder.0.join(file), host.path().join(file))?;
    }
    let mut remote = Command::new(BINARY);
    remote.args(["worker", "--no-preproc", "--threads", "1", "--data-dir"]).arg(host.path());
    let mut doomed = start_worker(remote.stderr(Stdio::piped()), &network.launch).await?;
    await_line(&mut BufReader::new(doomed.stderr.as_mut().expect("a pipe")), "a job begins")
        .await?;
    doomed.kill().await?;
    assert!(client.status().await?.backlog > 1000, "it died in mid-job");

    let _survivor =
        start_worker(turn.command("worker").stderr(Stdio::null()), &network.launch).await?;
    let _second = start_worker(remote.stderr(Stdio::null()), &network.launch).await?;
    assert_eq!(client.read(Some(&bob), &token, "balance", of(&bob)).await?, 240);
    eventually(async || workers().await == 2).await;

    transfers(6).await?;
    assert!(client.status().await?.backlog > 0, "jobs are under way");
    let _nats = nats.restart().await?;
    network.rotate().await?;
    transfers(2).await?;
    network.crash_node().await?;
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 520);
    assert!(
        !std::fs::read_to_string(network.launch.log("node"))?.contains("ss@"),
        "no password is logged"
    );
    network.stop().await
}
