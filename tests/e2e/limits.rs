//! One account's flood is cut off at its limits, and others are served meanwhile.

use std::time::Duration;

use fhenode_client::Client;
use fhenode_types::{Action, Refusal, code};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::*;

/// Repeats `action` until it is refused.
async fn flood(client: &Client, account: &Account, action: Action) -> Result<Refusal> {
    for nonce in client.nonce(account.address()).await?.. {
        match client.submit(&client.sign(account, nonce, action.clone(), None)).await {
            Ok(receipt) => assert_eq!(receipt.error, None),
            Err(refusal) => return Ok(refusal),
        }
    }
    unreachable!("nonces do not run out")
}

/// Sends the start of a request, and returns all that comes back before the node hangs up.
async fn stall(network: &Network, start: &str) -> Result<tokio::task::JoinHandle<String>> {
    let (mut stream, mut reply) =
        (TcpStream::connect(network.launch.address).await?, String::new());
    stream.write_all(start.as_bytes()).await?;
    Ok(tokio::spawn(async move {
        let _ = stream.read_to_string(&mut reply).await;
        reply
    }))
}

#[tokio::test]
async fn floods_and_slow_clients_do_not_stop_others() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, url) = (network.client.clone(), network.launch.url());
    let slow_head = stall(&network, "GET /status HTTP/1.1\r\n").await?;
    let slow_body =
        stall(&network, "POST /transactions HTTP/1.1\r\ncontent-length: 9\r\n\r\n{").await?;
    let ((token, alice), bob) = (funded(&network, 16).await?, Account::generate());
    let (payment, proof) = client.prepare(&alice, &token, "transfer", pay(&bob, 1)).await?;

    let (mallory, mut forged) = (Account::generate(), JoinSet::new());
    for nonce in 0..40 {
        let (client, submission) =
            (client.clone(), client.sign(&mallory, nonce, payment.clone(), proof.clone()));
        forged.spawn(async move { client.submit(&submission).await });
    }
    assert_eq!(
        forged.join_next().await.expect("a reply")?.expect_err("a bad proof").code,
        code::BAD_PROOF
    );
    client.send(&alice, payment.clone(), proof.clone()).await?;
    assert!(
        std::iter::from_fn(|| forged.try_join_next()).count() < 20,
        "a good proof overtakes bad ones"
    );
    drop(forged);

    let (small, eve) = funded(&network, 16).await?;
    network.cast_seats(&[0, 1, 2], Role::Offline).await?;
    let disclose =
        Action::Call { contract: small.address, method: "disclose".into(), args: Args::new() };
    assert!(
        flood(&client, &eve, disclose)
            .await?
            .message
            .contains("128 requests of this account are open")
    );
    client.call(&alice, &token, "disclose", Args::new()).await?;
    network.cast_seats(&[0, 1, 2], Role::Honest).await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 999);

    let (wide, trudy) = funded(&network, 128).await?;
    let moved = client.call(&trudy, &wide, "transfer", pay(&eve, 1)).await?.value.0;
    let again = Action::Call {
        contract: wide.address,
        method: "burn".into(),
        args: args(json!({"amount": moved})),
    };
    assert!(
        flood(&client, &trudy, again.clone())
            .await?
            .message
            .contains("bootstraps of this account are waiting")
    );
    let http = http()?;
    let retry_after = loop {
        let submission =
            client.sign(&trudy, client.nonce(trudy.address()).await?, again.clone(), None);
        let reply = http.post(format!("{url}/transactions")).json(&submission).send().await?;
        if reply.status() == 429 {
            break reply.headers()["retry-after"].clone();
        }
    };
    assert_eq!(retry_after, "2");
    client.call(&trudy, &wide, "disclose", Args::new()).await?;
    assert_eq!(client.read(Some(&eve), &wide, "balance", of(&eve)).await?, 1);
    client.send(&alice, payment, proof).await?;
    assert_eq!(client.read(Some(&bob), &token, "balance", of(&bob)).await?, 2);
    assert!(client.status().await?.backlog > 10_000, "the flood's work still waits");

    let deep = format!(r#"{{"of": {}{}}}"#, "[".repeat(200), "]".repeat(200));
    let read = http.post(format!("{url}/contracts/{}/reads/disclosed", token.address));
    let refusal: Refusal =
        read.header("content-type", "application/json").body(deep).send().await?.json().await?;
    assert!(refusal.message.contains("recursion limit"), "{refusal}");
    let patience = Duration::from_secs(70);
    assert!(!tokio::time::timeout(patience, slow_head).await??.contains("200 OK"));
    assert!(tokio::time::timeout(patience, slow_body).await??.contains(code::TOO_SLOW));

    let (mut ids, mut before) = (Vec::new(), Some(client.status().await?.requests));
    while let Some(next) = before {
        let page: Value =
            http.get(format!("{url}/requests?before={next}")).send().await?.json().await?;
        ids.push(page["items"].as_array().expect("a list").len());
        before = page["next"].as_u64();
    }
    assert_eq!(ids, [100, 32]);
    let metrics = http.get(format!("{url}/metrics")).send().await?.text().await?;
    assert!(
        metrics.contains("fhenode_transactions_total{outcome=\"rejected\"}")
            && metrics.contains("fhenode_workers 1")
    );
    network.stop().await
}
