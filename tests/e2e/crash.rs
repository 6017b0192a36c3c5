//! `kill -9` with work unfinished.

use std::collections::HashMap;
use std::time::Duration;

use fhenode_client::{Client, checked};
use fhenode_devnet::ADMINISTRATOR;
use fhenode_types::sealing::SealingKey;
use fhenode_types::{Action, Receipt, code};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::*;

#[tokio::test]
async fn a_killed_node_resumes_its_work_and_loses_no_receipt() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, (token, alice), bob) =
        (network.client.clone(), funded(&network, 64).await?, Account::generate());
    let (action, blob) = client.prepare(&alice, &token, "transfer", pay(&bob, 90)).await?;

    // Sent all at once and in reverse, so that the mempool has to order them.
    let (first, mut sent) = (client.nonce(alice.address()).await?, JoinSet::new());
    for nonce in (first..first + 12).rev() {
        let (client, submission) =
            (client.clone(), client.sign(&alice, nonce, action.clone(), blob.clone()));
        sent.spawn(async move { checked(client.submit(&submission).await?) });
    }
    let mut receipts = sent.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?;
    receipts.push(client.call(&bob, &token, "disclose", Args::new()).await?);
    assert!(client.status().await?.backlog > 1000, "the work is unfinished");
    network.crash_node().await?;

    for receipt in receipts {
        assert_eq!(client.transaction(receipt.transaction).await?.receipt, receipt);
    }
    assert_eq!(client.read(None, &token, "disclosed", of(&bob)).await?, 990);

    // With the cache cold, the balance comes from its compressed form.
    network.crash_node().await?;
    client.call(&bob, &token, "transfer", pay(&alice, 5)).await?;
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 15);

    let (status, mut parent) = (client.status().await?, client.genesis().chain_id);
    assert_eq!(status.backlog, 0);
    for height in 1..=status.height {
        let block = client.block(height).await?;
        assert!(block.parent == parent && block.is_signed_by(client.genesis().validator));
        parent = block.hash();
    }
    let blobs = std::fs::read_dir(turn.folder.path().join("blobs"))?.count();
    assert_eq!(blobs, 2, "inputs are pruned, and the two Preproc outputs kept");
    network.stop().await
}

/// Has `action` included exactly once, however often the node dies meanwhile.
async fn insist(
    client: &Client,
    account: &Account,
    nonce: u64,
    (action, blob): (Action, Option<Vec<u8>>),
) -> fhenode_client::Result<Receipt> {
    let submission = client.sign(account, nonce, action, blob);
    loop {
        let outcome = match client.submit(&submission).await {
            Err(refusal) if refusal.code == code::BAD_NONCE => {
                client.transaction(submission.envelope.id()).await.map(|found| found.receipt)
            }
            outcome => outcome,
        };
        match outcome {
            Err(refusal) if refusal.code == code::UNREACHABLE => {
                tokio::time::sleep(Duration::from_millis(100)).await
            }
            outcome => return checked(outcome?),
        }
    }
}

enum Deed {
    Pay(u64),
    Disclose,
    Read(Box<SealingKey>),
}

/// Account `index` pays the next, discloses and reads at random, until it is told to stop.
async fn act(
    client: Client,
    token: Deployed,
    accounts: [Account; 3],
    index: usize,
    stop: CancellationToken,
    payment: (u64, (Action, Option<Vec<u8>>)),
) -> Result<Vec<(usize, Deed, Receipt)>> {
    let (account, mut rng, mut done) =
        (&accounts[index], StdRng::seed_from_u64(index as u64), Vec::new());
    while !stop.is_cancelled() {
        let (contract, key) = (token.address, SealingKey::generate());
        let (action, deed) = match rng.random_range(0..8) {
            0 => (
                Action::Call { contract, method: "disclose".into(), args: Args::new() },
                Deed::Disclose,
            ),
            1 => (
                Action::Read {
                    contract,
                    method: "balance".into(),
                    args: of(account),
                    reader_key: key.public(),
                },
                Deed::Read(key.into()),
            ),
            _ => (payment.1.0.clone(), Deed::Pay(payment.0)),
        };
        let blob = payment.1.1.clone().filter(|_| matches!(deed, Deed::Pay(_)));
        done.push((
            index,
            deed,
            insist(&client, account, done.len() as u64, (action, blob)).await?,
        ));
        tokio::time::sleep(Duration::from_millis(rng.random_range(0..900))).await;
    }
    Ok(done)
}

/// `FHENODE_KILLS=50` gives the long form.
#[tokio::test]
async fn random_kills_under_a_mixed_load_lose_nothing() -> Result<()> {
    let kills: u64 = std::env::var("FHENODE_KILLS").map_or(Ok(5), |text| text.parse())?;
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, stop, mut rng) =
        (network.client.clone(), CancellationToken::new(), StdRng::seed_from_u64(kills));
    let ((token, issuer), accounts) =
        (funded(&network, 12).await?, [(); 3].map(|()| Account::generate()));
    let (mut balances, mut payments, mut users) = ([300; 3], Vec::new(), JoinSet::new());
    for (index, amount) in [70, 110, 30].into_iter().enumerate() {
        client.call(&issuer, &token, "transfer", pay(&accounts[index], 300)).await?;
        payments.push((
            amount,
            client
                .prepare(
                    &accounts[index],
                    &token,
                    "transfer",
                    pay(&accounts[(index + 1) % 3], amount),
                )
                .await?,
        ));
    }
    for (index, payment) in payments.into_iter().enumerate() {
        users.spawn(act(
            client.clone(),
            token.clone(),
            accounts.clone(),
            index,
            stop.clone(),
            payment,
        ));
    }

    let administrator = network.launch.folder.wallet().get(ADMINISTRATOR)?;
    for _ in 0..kills {
        if client.status().await?.rotation.is_none() {
            client.send(&administrator, Action::Rotate, None).await?;
        }
        tokio::time::sleep(Duration::from_millis(rng.random_range(0..2500))).await;
        if rng.random_bool(0.5) {
            network.crash_node().await?;
        } else {
            let victims: Vec<usize> = (0..12).filter(|_| rng.random_bool(0.4)).collect();
            network.cast(&victims, Role::Honest).await?;
        }
    }
    stop.cancel();
    let mut deeds = HashMap::new();
    for (index, deed, receipt) in
        users.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        deeds.insert(receipt.transaction, (index, deed, receipt));
    }
    network.rotate().await?;
    network.await_answers(&[0, 1, 2, 3, 4, 5, 6, 7]).await?;

    // Every receipt is in a block, and every reveal gives what a plain token had at that place.
    let status = client.status().await?;
    println!(
        "{kills} kills, {} transactions, {} requests, {} epochs",
        deeds.len(),
        status.requests,
        status.epoch.number
    );
    assert!(status.open_requests.is_empty() && status.epoch.number > 0);
    for height in 1..=status.height {
        for id in client.block(height).await?.transactions {
            let Some((index, deed, receipt)) = deeds.remove(&id) else { continue };
            assert_eq!(client.transaction(id).await?.receipt, receipt);
            let values = match deed {
                Deed::Pay(amount) => {
                    let moved = if balances[index] >= amount { amount } else { 0 };
                    balances[index] -= moved;
                    balances[(index + 1) % 3] += moved;
                    continue;
                }
                Deed::Disclose => {
                    client.request(receipt.requests[0], None, 0).await?.request.values
                }
                Deed::Read(key) => {
                    client.collect(&accounts[index], receipt.requests[0], &key).await?
                }
            };
            assert_eq!(Value::from(values[0]), balances[index]);
        }
    }
    assert!(deeds.is_empty());
    for (account, balance) in accounts.iter().zip(balances) {
        assert_eq!(client.read(Some(account), &token, "balance", of(account)).await?, balance);
    }
    network.stop().await?;
    let text = turn.expect("verify", true, "replay to the stored state").await;
    assert!(!text.contains(" 0 combinations"), "{text}");
    Ok(())
}
