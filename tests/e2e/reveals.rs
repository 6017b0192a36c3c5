//! What shares give away, and what a read says when it cannot finish.

use std::time::Duration;

use fhenode_tulva::Outcome;
use fhenode_types::sealing::SealingKey;
use fhenode_types::{Action, Hash, Payload, Stage, Ticket, code, decode_messages};

use crate::*;

#[tokio::test]
async fn reveals_are_private_asynchronous_and_safe_from_liars() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (mut client, (token, alice)) = (network.client.clone(), funded(&network, 12).await?);

    let key = SealingKey::generate();
    let read = Action::Read {
        contract: token.address,
        method: "balance".into(),
        args: of(&alice),
        reader_key: key.public(),
    };
    let id = client.send(&alice, read, None).await?.requests[0];
    network.await_answers(&[0, 1, 2, 3, 4, 5, 6, 7]).await?;
    let answers = client.request(id, None, 0).await?;
    assert_eq!(
        (answers.request.stage, answers.shares.len(), answers.request.values.len()),
        (Stage::Closed, 8, 0)
    );
    assert_eq!(client.combine(&answers, &SealingKey::generate()).await?, Outcome::TooManyFaults);
    let Outcome::Agreed { messages, .. } = client.combine(&answers, &key).await? else {
        panic!("no result")
    };
    assert_eq!(Value::from(decode_messages(&answers.request.handles, &messages)[0]), 1000);

    // Members answer the validator's ticket, and not the same words from anyone else.
    let ticket = client.transaction(answers.request.ticket.expect("a ticket")).await?.envelope;
    Ticket::open(&ticket, client.genesis())?;
    let copy =
        alice.sign(&Payload { sender: alice.address(), ..ticket.open(client.genesis().chain_id)? });
    assert_eq!(
        Ticket::open(&copy, client.genesis()).expect_err("not the validator").code,
        code::NOT_ALLOWED
    );
    let elsewhere = fhenode_types::Genesis { chain_id: Hash([1; 32]), ..client.genesis().clone() };
    assert_eq!(
        Ticket::open(&ticket, &elsewhere).expect_err("another chain").code,
        code::WRONG_CHAIN
    );

    network.cast_seats(&[0, 2, 5, 6, 7], Role::Offline).await?;
    let id = client.call(&alice, &token, "disclose", Args::new()).await?.requests[0];
    network.await_answers(&[1, 3, 4]).await?;
    client.patience = Duration::ZERO;
    let stuck =
        client.read(None, &token, "disclosed", of(&alice)).await.expect_err("too few shares");
    assert_eq!(stuck.code, code::AWAITING_SHARES);
    assert_eq!(
        stuck.message,
        format!("request {id}: 3 of 6 shares; seats 0, 2, 5, 6, 7 have not answered")
    );
    assert_eq!(
        client.request(id, None, 0).await?.request.preproc,
        answers.request.preproc,
        "Preproc is kept"
    );

    let client = network.client.clone();
    network.cast_seats(&[0, 5], Role::Corrupt).await?;
    network.await_answers(&[0, 5]).await?;
    network.cast_seats(&[2, 6, 7], Role::Honest).await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 1000);
    let mut flagged = client.request(id, None, 0).await?.request.flagged;
    flagged.sort();
    assert_eq!(flagged, [0, 5]);
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 1000);

    network.cast_seats(&[7], Role::Corrupt).await?;
    client.call(&alice, &token, "disclose", Args::new()).await?;
    for (reader, method) in [(None, "disclosed"), (Some(&alice), "balance")] {
        assert_eq!(
            client.read(reader, &token, method, of(&alice)).await.expect_err("three liars").code,
            code::TOO_MANY_FAULTS
        );
    }
    network.stop().await
}
