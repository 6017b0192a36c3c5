//! A full disk, few open files, damaged files and signals: a clear message, and no damage.

use std::process::Stdio;

use fhenode_client::Client;
use fhenode_devnet::{DataDir, create_dispatch_genesis};
use fhenode_store::Tree;
use fhenode_types::state::State;
use fhenode_types::{Action, Receipt};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::nats::await_line;
use crate::*;

/// A node that runs under these limits of the shell's `ulimit`.
fn cramped(turn: &Turn, limits: &str) -> Command {
    let script =
        format!(r#"trap '' XFSZ; ulimit {limits}; exec "$0" node --port 0 --data-dir "$1""#);
    let mut command = Command::new("sh");
    command.args(["-c", &script, BINARY]).arg(turn.folder.path());
    command
}

async fn start(turn: &Turn, node: &mut Command) -> Result<(Child, Client)> {
    let mut child =
        node.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    await_line(&mut BufReader::new(child.stdout.as_mut().expect("a pipe")), "http://").await?;
    Ok((
        child,
        Client::connect(&std::fs::read_to_string(turn.folder.path().join("node.url"))?).await?,
    ))
}

/// The cheapest transaction: one that is reverted.
async fn touch(client: &Client, account: &Account, nonce: u64) -> fhenode_client::Result<Receipt> {
    client.submit(&client.sign(account, nonce, Action::Close { request: 0 }, None)).await
}

#[tokio::test]
async fn a_full_disk_stops_the_node_and_a_signal_ends_it_in_good_order() -> Result<()> {
    let (turn, account) = (Turn::take().await?, Account::generate());
    create_dispatch_genesis(&DataDir(turn.folder.path().into()))?;
    // A limit on file size fails writes as a full disk does, and needs no privilege.
    let ((node, client), mut receipts) =
        (start(&turn, &mut cramped(&turn, "-f 200")).await?, Vec::new());
    while let Ok(receipt) = touch(&client, &account, receipts.len() as u64).await {
        receipts.push(receipt);
    }
    let output = node.wait_with_output().await?;
    let complaint = String::from_utf8(output.stderr)?;
    assert!(receipts.len() > 5 && output.status.code() == Some(1), "{complaint}");
    assert!(
        complaint.contains("the node has stopped") && complaint.contains("File too large"),
        "{complaint}"
    );

    for signal in [Signal::TERM, Signal::INT] {
        let (node, client) =
            start(&turn, &mut turn.command("node --port 0 --block-time 1 --json")).await?;
        for receipt in &receipts {
            assert_eq!(&client.transaction(receipt.transaction).await?.receipt, receipt);
        }
        turn.expect("verify", false, "in use by another node").await;
        // Right after a block, so that the next transaction is still waiting at the signal.
        let nonce = client.nonce(account.address()).await?;
        touch(&client, &account, nonce).await?;
        let (receipt, sent) = tokio::join!(touch(&client, &account, nonce + 1), async {
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            kill_process(Pid::from_raw(node.id().expect("an id") as i32).expect("an id"), signal)
        });
        sent?;
        receipts.push(receipt?);
        let output = node.wait_with_output().await?;
        let log = String::from_utf8(output.stderr)?
            .lines()
            .map(str::parse)
            .collect::<Result<Vec<Value>, _>>()?;
        assert!(output.status.success());
        assert_eq!(log[log.len() - 1]["fields"]["message"], "the node has shut down");
    }
    turn.expect("verify", true, "replay to the stored state").await;
    Ok(())
}

#[tokio::test]
async fn connections_past_the_limit_are_closed_and_leave_files_for_the_chain() -> Result<()> {
    let (turn, account) = (Turn::take().await?, Account::generate());
    create_dispatch_genesis(&DataDir(turn.folder.path().into()))?;
    // That leaves files for 20 connections, of which the client keeps one.
    let (_node, client) = start(&turn, &mut cramped(&turn, "-n 296")).await?;
    touch(&client, &account, 0).await?;
    let url = std::fs::read_to_string(turn.folder.path().join("node.url"))?;
    let mut served = Vec::new();
    for _ in 0..400 {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).await?;
        stream.write_all(b"GET /health HTTP/1.1\r\n\r\n").await?;
        served.extend(stream.read_u8().await.ok().map(|_| stream));
    }
    assert_eq!(served.len(), 19);
    touch(&client, &account, 1).await?;
    drop(served);
    eventually(async || Client::connect(&url).await.is_ok()).await;
    Ok(())
}

/// Flips a bit in the middle of an entry under `prefix`. Doing it again repairs the entry.
fn flip(turn: &Turn, prefix: &[u8]) -> Result<()> {
    let mut tree = Tree::open(&turn.folder.path().join("chain"))?;
    let (key, mut value) = tree.scan(prefix)?.pop_first().expect("an entry");
    let middle = value.len() / 2;
    value[middle] ^= 1;
    Ok(tree.commit([(key, Some(value))].into())?)
}

#[tokio::test]
async fn damage_is_named() -> Result<()> {
    let turn = Turn::take().await?;
    let (network, path) = (turn.network().await?, turn.folder.path());
    let (token, alice) = funded(&network, 10).await?;
    network.client.call(&alice, &token, "disclose", Args::new()).await?;
    network.client.read(None, &token, "disclosed", of(&alice)).await?;
    network.stop().await?;

    for (prefix, part) in [
        (&b"block/\x02"[..], "block 2 is bad: the validator did not sign it"),
        (b"envelope/", "its payload has changed"),
        (b"nonce/", "the stored entry `nonce/"),
        (b"local/ciphertext/", "the ciphertext of handle"),
    ] {
        flip(&turn, prefix)?;
        turn.expect("verify", false, part).await;
        flip(&turn, prefix)?;
    }

    let genesis = std::fs::read_to_string(path.join("genesis.json"))?;
    std::fs::write(path.join("genesis.json"), genesis.replace(r#""format": 1"#, r#""format": 2"#))?;
    turn.expect("node --port 0", false, "has format 2, and this fhenode reads format 1").await;
    std::fs::write(path.join("genesis.json"), genesis)?;

    std::fs::rename(path.join("keys"), path.join("sound"))?;
    std::fs::create_dir(path.join("keys"))?;
    for name in ["committee.key", "input.key", "input.crs"] {
        std::fs::copy(path.join("sound").join(name), path.join("keys").join(name))?;
    }
    std::fs::write(path.join("keys/evaluation.key"), "cut short")?;
    turn.expect("node --port 0", false, "keys/evaluation.key is damaged").await;
    std::fs::remove_dir_all(path.join("keys"))?;
    std::fs::rename(path.join("sound"), path.join("keys"))?;

    turn.expect("verify --json", true, r#""pruned_combinations":0,"pruned_inputs":1"#).await;
    Ok(())
}
