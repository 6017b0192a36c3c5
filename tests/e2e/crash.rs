//! `kill -9` with work unfinished.

use fhenode_client::checked;
use tokio::task::JoinSet;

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
