//! Each bad input names its cause, and leaves the node up and the state as it was.

use fhenode_client::checked;
use fhenode_devnet::ADMINISTRATOR;
use fhenode_types::api::Submission;
use fhenode_types::sealing::SealingKey;
use fhenode_types::{Action, Bytes, Hash, Payload, Refusal, code};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::mutation::mutate;
use crate::*;

/// Sends a request that must get a 4xx status and the one error shape.
async fn refusal(request: reqwest::RequestBuilder) -> Result<Refusal> {
    let response = request.send().await?;
    assert!(response.status().is_client_error(), "{response:?}");
    Ok(response.json().await?)
}

#[tokio::test]
async fn bad_input_is_refused_and_changes_nothing() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, url) = (network.client.clone(), network.launch.url());
    let http = http()?;
    let post = || http.post(format!("{url}/transactions"));
    let rejected =
        async |submission: Submission| anyhow::Ok(refusal(post().json(&submission)).await?.code);

    let ((token, alice), eve) = (funded(&network, 16).await?, Account::generate());
    let other = client.deploy(&alice, "token", None, args(json!({"bits": 16}))).await?;
    let wide = client.deploy(&alice, "token", None, args(json!({"bits": 64}))).await?;
    let (action, blob) = client.prepare(&alice, &token, "transfer", pay(&eve, 7)).await?;
    let (nonce, height) = (client.nonce(alice.address()).await?, client.status().await?.height);
    let good = client.sign(&alice, nonce, action.clone(), blob.clone());
    let with_blob = |blob| client.sign(&alice, nonce, action.clone(), blob);
    let to = |contract: &Deployed| {
        let action = Action::Call {
            contract: contract.address,
            method: "transfer".into(),
            args: pay(&eve, "input"),
        };
        client.sign(&alice, nonce, action, blob.clone())
    };

    let mut forged = good.clone();
    forged.envelope.payload =
        forged.envelope.payload.replace(&eve.address().to_string(), &token.address.to_string());
    assert_eq!(rejected(forged).await?, code::BAD_SIGNATURE);
    let payload =
        Payload { chain_id: Hash([1; 32]), ..good.envelope.open(client.genesis().chain_id)? };
    assert_eq!(
        rejected(Submission { envelope: alice.sign(&payload), ..good.clone() }).await?,
        code::WRONG_CHAIN
    );
    assert_eq!(
        rejected(client.sign(&alice, nonce - 1, action.clone(), blob.clone())).await?,
        code::BAD_NONCE
    );
    assert_eq!(
        rejected(client.sign(&alice, nonce + 65, action.clone(), blob.clone())).await?,
        code::BAD_NONCE
    );
    assert_eq!(
        rejected(Submission { blob: Some(Bytes(vec![1])), ..good.clone() }).await?,
        code::MALFORMED
    );

    let list = blob.clone().expect("a list");
    let mut altered = list.clone();
    altered[5000] ^= 0x80;
    assert_eq!(rejected(with_blob(None)).await?, code::BAD_INPUT);
    assert_eq!(rejected(with_blob(Some(list[..list.len() / 2].to_vec()))).await?, code::BAD_INPUT);
    assert_eq!(rejected(with_blob(Some(vec![0xff; 20_000]))).await?, code::BAD_INPUT);
    assert_eq!(rejected(with_blob(Some(vec![0; 300_000]))).await?, code::TOO_LARGE);
    assert_eq!(rejected(with_blob(Some(vec![0; 393_300]))).await?, code::TOO_LARGE);
    assert_eq!(rejected(with_blob(Some(altered))).await?, code::BAD_PROOF);
    assert_eq!(
        rejected(client.sign(&eve, 0, action.clone(), blob.clone())).await?,
        code::BAD_PROOF
    );
    assert_eq!(rejected(to(&other)).await?, code::BAD_PROOF);
    assert_eq!(rejected(to(&wide)).await?, code::BAD_INPUT);

    let read = Action::Read {
        contract: token.address,
        method: "balance".into(),
        args: of(&eve),
        reader_key: Bytes(vec![1]),
    };
    assert_eq!(rejected(client.sign(&eve, 0, read, None)).await?, code::MALFORMED);
    assert_eq!(
        rejected(client.sign(&eve, 0, Action::Callback { request: 0 }, None)).await?,
        code::NOT_ALLOWED
    );
    assert_eq!(
        refusal(post().header("content-type", "application/json").body("{")).await?.code,
        code::MALFORMED
    );
    assert_eq!(refusal(http.get(format!("{url}/blocks/first"))).await?.code, code::MALFORMED);
    assert_eq!(refusal(http.get(format!("{url}/keys/validator"))).await?.code, code::NOT_FOUND);
    assert_eq!(refusal(http.get(format!("{url}/nothing"))).await?.code, code::NOT_FOUND);
    assert_eq!(client.status().await?.height, height);

    // The good transaction goes through once, and its result is of no use to anyone else.
    let moved = checked(client.submit(&good).await?)?.value.0;
    assert_eq!(rejected(good).await?, code::BAD_NONCE);
    let handle = moved["handle"].as_str().expect("a handle").parse()?;
    let stolen = client
        .call(&eve, &token, "burn", args(json!({"amount": moved})))
        .await
        .expect_err("no grant");
    assert_eq!(stolen.message, format!("{} has no grant to pass handle {handle}", eve.address()));
    assert_eq!(
        client.reveal(&eve, vec![handle]).await.expect_err("no grant").code,
        code::NOT_ALLOWED
    );

    network.cast_seats(&[1, 2, 3, 4, 5, 6, 7], Role::Offline).await?;
    let request = client.call(&alice, &token, "disclose", Args::new()).await?.requests[0];
    network.await_answers(&[0]).await?;
    let share = Action::Share { request, epoch: 0, share: Bytes(vec![0; 544]) };
    let member = network.launch.folder.member(0).account()?;
    assert_eq!(
        client.send(&eve, share.clone(), None).await.expect_err("no seat").code,
        code::NOT_ALLOWED
    );
    assert_eq!(
        client.send(&member, share, None).await.expect_err("a second share").code,
        code::DUPLICATE
    );
    assert_eq!(client.request(request, None, 0).await?.request.answered, [0]);
    network.cast_seats(&[1, 2, 3, 4, 5], Role::Honest).await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 993);

    network.stop().await
}

#[tokio::test]
async fn mutated_transactions_and_shares_never_fault_the_node() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, (token, alice)) = (network.client.clone(), funded(&network, 10).await?);
    let (folder, key) = (network.launch.folder.clone(), SealingKey::generate().public());
    let (member, administrator) =
        (folder.member(0).account()?, folder.wallet().get(ADMINISTRATOR)?);
    network.cast_seats(&[0, 1, 2], Role::Offline).await?;
    let moved = client.call(&alice, &token, "transfer", pay(&member, 1)).await?.value.0;
    let request = client.call(&alice, &token, "disclose", Args::new()).await?.requests[0];
    network.await_answers(&[3, 4, 5, 6, 7]).await?;

    let (contract, round, share) =
        (token.address, json!({"epoch": 1, "number": 0}), Bytes(vec![0xff; 544]));
    let samples = [
        (
            &alice,
            json!({"deploy": {"kind": "auction", "args": {"bits": 10, "token": contract, "deadline": 5}}}),
        ),
        (
            &alice,
            json!({"deploy": {"kind": "oracle", "args": {"bits": 8, "reporters": [contract]}}}),
        ),
        (
            &alice,
            json!({"call": {"contract": contract, "method": "burn", "args": {"amount": moved}}}),
        ),
        (&alice, json!({"read": {"contract": contract, "method": "supply", "reader_key": key}})),
        (&alice, json!({"reveal": {"handles": [moved["handle"]]}})),
        (&alice, json!({"close": {"request": 1}})),
        (&member, json!({"share": {"request": request, "epoch": 0, "share": share}})),
        (&member, json!({"enrol": {"epoch": 1, "sealing_key": key}})),
        (&member, json!({"deal": {"round": round}})),
        (&member, json!({"prove": {"round": round, "share": share}})),
        (&administrator, json!({"remove": {"candidate": contract}})),
    ];
    let (mut rng, mut sent) = (StdRng::seed_from_u64(6), 0);
    for (account, action) in samples.iter().cycle().take(20_000) {
        let Ok(action) = serde_json::from_slice(&mutate(&mut rng, action.to_string().as_bytes()))
        else {
            continue;
        };
        let submission = client.sign(account, client.nonce(account.address()).await?, action, None);
        if let Err(refusal) = client.submit(&submission).await {
            assert!(
                ![code::NODE_FAULT, code::UNREACHABLE].contains(&refusal.code.as_str()),
                "{refusal}"
            );
        }
        sent += 1;
    }
    assert!(sent > 500, "{sent}");
    network.cast_seats(&[1, 2], Role::Honest).await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 999);
    network.stop().await
}
