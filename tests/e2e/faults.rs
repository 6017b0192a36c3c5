//! A full disk, damaged files and signals: a clear message, and no damage.

use std::process::Stdio;

use fhenode_client::Client;
use fhenode_devnet::{DataDir, create_dispatch_genesis};
use fhenode_store::Tree;
use fhenode_types::state::State;
use fhenode_types::{Action, Receipt};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::BufReader;
use tokio::process::{Child, Command};

use crate::command_line::{command, outcome};
use crate::nats::await_line;
use crate::*;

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

async fn fails(turn: &Turn, line: &str, part: &str) -> Result<()> {
    let (succeeded, text) = outcome(&mut command(BINARY, turn, line)).await?;
    assert!(!succeeded && text.contains(part), "`{line}` gave: {text}");
    Ok(())
}

#[tokio::test]
async fn a_full_disk_stops_the_node_and_a_signal_ends_it_in_good_order() -> Result<()> {
    let (turn, account) = (Turn::take().await?, Account::generate());
    create_dispatch_genesis(&DataDir(turn.folder.path().into()))?;
    // A limit on file size fails writes as a full disk does, and needs no privilege.
    let mut cramped = Command::new("sh");
    cramped.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 200; exec "$0" node --port 0 --data-dir "$1""#,
        BINARY,
    ]);
    let ((node, client), mut receipts) =
        (start(&turn, cramped.arg(turn.folder.path())).await?, Vec::new());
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
            start(&turn, &mut command(BINARY, &turn, "node --port 0 --block-time 1 --json"))
                .await?;
        for receipt in &receipts {
            assert_eq!(&client.transaction(receipt.transaction).await?.receipt, receipt);
        }
        fails(&turn, "verify", "in use by another node").await?;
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
    assert!(outcome(&mut command(BINARY, &turn, "verify")).await?.0);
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
        fails(&turn, "verify", part).await?;
        flip(&turn, prefix)?;
    }

    let genesis = std::fs::read_to_string(path.join("genesis.json"))?;
    std::fs::write(path.join("genesis.json"), genesis.replace(r#""format": 1"#, r#""format": 2"#))?;
    fails(&turn, "node --port 0", "has format 2, and this fhenode reads format 1").await?;
    std::fs::write(path.join("genesis.json"), genesis)?;

    std::fs::rename(path.join("keys"), path.join("sound"))?;
    std::fs::create_dir(path.join("keys"))?;
    for name in ["committee.key", "input.key", "input.crs"] {
        std::fs::copy(path.join("sound").join(name), path.join("keys").join(name))?;
    }
    std::fs::write(path.join("keys/evaluation.key"), "cut short")?;
    fails(&turn, "node --port 0", "keys/evaluation.key is damaged").await?;
    std::fs::remove_dir_all(path.join("keys"))?;
    std::fs::rename(path.join("sound"), path.join("keys"))?;

    let (sound, text) = outcome(&mut command(BINARY, &turn, "verify --json")).await?;
    assert!(sound && text.contains(r#""pruned_combinations":0,"pruned_inputs":1"#), "{text}");
    Ok(())
}
