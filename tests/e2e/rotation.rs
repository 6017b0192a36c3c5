//! Handing the key from committee to committee, through crashes, liars and silence.

use std::time::Duration;

use fhenode_client::Client;
use fhenode_types::api::Status;
use fhenode_types::sealing::SealingKey;
use fhenode_types::{Action, Bytes, Phase, code};

use crate::*;

const EVERYONE: [usize; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

async fn until(client: &Client, condition: impl Fn(&Status) -> bool) -> Result<Status> {
    let wait = async {
        let mut status = client.status().await?;
        while !condition(&status) {
            status = client.status_after(status.height, 1).await?;
        }
        Ok(status)
    };
    tokio::time::timeout(Duration::from_secs(180), wait).await?
}

fn files(folder: &Path) -> Result<Vec<String>> {
    let names =
        folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

#[tokio::test]
async fn ten_rotations_keep_the_key_and_erase_the_past() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, (token, alice)) = (network.client.clone(), funded(&network, 12).await?);
    let administrator = network.launch.folder.wallet().get("administrator")?;
    assert_eq!(
        client.send(&alice, Action::Rotate, None).await.expect_err("not the administrator").code,
        code::NOT_ALLOWED
    );
    let (first, candidates) = (client.genesis().seats[0], &client.genesis().candidates);
    client.send(&administrator, Action::Remove { candidate: first }, None).await?;

    // Five shares are too few, so this request has to be carried over.
    network.cast(&[5, 6, 7], Role::Offline).await?;
    let request = client.call(&alice, &token, "disclose", Args::new()).await?.requests[0];
    network.await_answers(&[0, 1, 2, 3, 4]).await?;
    network.rotate().await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 1000);
    assert_eq!(client.request(request, None, 0).await?.request.epoch, 1);
    let (retired, share) = (network.launch.folder.member(0).account()?, Bytes(vec![0; 544]));
    let refusal = client
        .send(&retired, Action::Share { request, epoch: 0, share }, None)
        .await
        .expect_err("retired");
    assert_eq!(refusal.code, code::NOT_ALLOWED);

    network.cast(&[5, 6, 7], Role::Honest).await?;
    let mut committees = std::collections::BTreeSet::new();
    for _ in 2..=10 {
        let mut seats = client.rotate(&administrator).await?.seats;
        assert!(!seats.contains(&first));
        seats.sort();
        committees.insert(seats);
    }
    assert!(committees.len() > 1, "a rotation changes who sits");
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 1000);

    let epoch = client.status().await?.epoch;
    let is_tidy = async || {
        let secrets_are_current = candidates.iter().enumerate().all(|(number, candidate)| {
            let expected = &["account.key", "epoch-10.share"]
                [..1 + usize::from(epoch.seats.contains(candidate))];
            files(&network.launch.folder.member(number).0).is_ok_and(|names| names == expected)
        });
        // The one blob left is the balance's Preproc output.
        secrets_are_current
            && files(&turn.folder.path().join("blobs")).is_ok_and(|blobs| blobs.len() == 1)
    };
    eventually(is_tidy).await;
    network.stop().await
}

#[tokio::test]
async fn no_one_party_stops_a_rotation() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.network().await?;
    let (client, (token, alice)) = (network.client.clone(), funded(&network, 12).await?);
    let administrator = network.launch.folder.wallet().get("administrator")?;
    let in_round = |least: u64| {
        move |status: &Status| {
            status
                .rotation
                .as_ref()
                .is_some_and(|r| r.round.number >= least && r.phase != Phase::Enrolling)
        }
    };

    // With four old members and four others online, the corrupt one must both deal and be seated.
    network.cast(&[4, 5, 6, 7], Role::Offline).await?;
    network.cast(&[0], Role::Corrupt).await?;
    client.send(&administrator, Action::Rotate, None).await?;
    let status = until(&client, in_round(1)).await?;
    assert!(
        status.epoch.number == 0 && status.rotation.is_some_and(|rotation| rotation.strikes[0] > 0)
    );
    network.cast(&[4, 5, 6, 7], Role::Honest).await?;
    let epoch = until(&client, |status| status.epoch.number == 1).await?.epoch;
    assert!(!epoch.seats.contains(&client.genesis().candidates[0]), "the liar is replaced");

    // With seven online, a candidate that enrols and then falls silent must be seated.
    let (silent, candidates) = (Account::generate(), &client.genesis().candidates);
    let unseated =
        EVERYONE.into_iter().filter(|&number| !epoch.seats.contains(&candidates[number]));
    network.cast(&unseated.collect::<Vec<_>>(), Role::Offline).await?;
    network.cast_seats(&[7], Role::Offline).await?;
    client.send(&administrator, Action::Admit { candidate: silent.address() }, None).await?;
    client.send(&administrator, Action::Rotate, None).await?;
    client
        .send(
            &silent,
            Action::Enrol { epoch: 2, sealing_key: SealingKey::generate().public() },
            None,
        )
        .await?;
    assert!(
        until(&client, in_round(0))
            .await?
            .rotation
            .is_some_and(|rotation| rotation.seats.contains(&silent.address()))
    );
    assert_eq!(
        client.read(Some(&alice), &token, "balance", of(&alice)).await?,
        1000,
        "the old committee serves"
    );
    network.cast_seats(&[7], Role::Honest).await?;
    assert!(
        !until(&client, |status| status.epoch.number == 2)
            .await?
            .epoch
            .seats
            .contains(&silent.address())
    );
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 1000);
    network.stop().await
}

#[tokio::test]
async fn a_scheduled_rotation_survives_a_crash_of_everything_at_each_step() -> Result<()> {
    let turn = Turn::take().await?;
    // Slow blocks keep each step open for long enough to be hit.
    let launch = Launch {
        block_time: 0.25,
        ..turn.launch(Shape { epoch_blocks: Some(3), ..Shape::default() })
    };
    let mut network = launch.start().await?;
    let (client, (token, alice)) = (network.client.clone(), funded(&network, 12).await?);
    client.call(&alice, &token, "disclose", Args::new()).await?;
    for phase in [Phase::Enrolling, Phase::Dealing, Phase::Dealt, Phase::Trying, Phase::Passed] {
        until(&client, |status| {
            status.epoch.number > 0
                || status.rotation.as_ref().is_some_and(|r| r.phase as u8 >= phase as u8)
        })
        .await?;
        network.crash_node().await?;
        network.cast(&EVERYONE, Role::Honest).await?;
    }
    until(&client, |status| status.epoch.number > 0).await?;
    assert_eq!(client.read(None, &token, "disclosed", of(&alice)).await?, 1000);
    assert_eq!(client.read(Some(&alice), &token, "balance", of(&alice)).await?, 1000);
    network.stop().await
}
