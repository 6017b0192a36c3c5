//! The commands that found a network and run its parts.

use anyhow::Result;
use fhenode_client::{Client, compute};
use fhenode_committee::Member;
use fhenode_devnet::node::{self, Node, Settings};
use fhenode_devnet::{Launch, Shape, create_dispatch_genesis, create_genesis};
use serde_json::json;
use tokio::task::JoinSet;

use crate::Session;
use crate::flags::{Founding, Remote, Serving};

const DEV_ACCOUNTS: [&str; 3] = ["issuer", "alice", "bob"];

pub async fn genesis(
    session: &Session,
    founding: Founding,
    dispatch_only: bool,
    solidity: bool,
) -> Result<()> {
    // The dealer may run on a smaller machine than the node will, so this only warns.
    if !dispatch_only
        && let Err(shortage) = fhenode_devnet::check_memory(&founding.shape().resolve()?.0)
    {
        eprintln!("warning: {shortage}");
    }
    let (folder, progress) = (session.folder.clone(), session.out.progress());
    let genesis = compute(move || match dispatch_only {
        true => create_dispatch_genesis(&folder),
        false => create_genesis(
            &folder,
            Shape { solidity, ..founding.shape() },
            founding.keys.as_deref(),
            &progress,
        ),
    })
    .await?;
    let text = format!("founded chain {} in {}", genesis.chain_id, session.folder.0.display());
    session.out.result(json!({"chain_id": genesis.chain_id}), text);
    Ok(())
}

pub async fn node(session: &Session, serving: Serving) -> Result<()> {
    let registry = session.registry.clone();
    let node =
        Node::start(&session.folder, registry, serving.settings(), session.out.progress()).await?;
    session.out.result(json!({"url": node.url}), format!("listening on {}", node.url));
    node.serve().await
}

pub async fn member(
    session: &Session,
    numbers: &[usize],
    node: &Remote,
    corrupt: bool,
) -> Result<()> {
    let url = node.url(&session.folder);
    let client = Client::pinned(&url, session.folder.genesis()?)?;
    let mut members = JoinSet::new();
    for &number in numbers {
        let mut member = Member::new(client.clone(), session.folder.member(number))?;
        member.corrupt = corrupt;
        members.spawn(member.run());
    }
    session.out.result(json!({"members": numbers}), format!("serving {numbers:?} for {url}"));
    members.join_next().await.transpose()?;
    Ok(())
}

pub async fn worker(
    session: &Session,
    node: &Remote,
    nats: &str,
    preproc: bool,
    threads: u16,
) -> Result<()> {
    let mut client = Client::pinned(&node.url(&session.folder), session.folder.genesis()?)?;
    client.progress = session.out.progress();
    let work = node::worker(&session.folder, &client, nats, preproc, threads.into()).await?;
    session.out.result(json!({"preproc": preproc}), "taking jobs");
    work.await
}

pub async fn verify(session: &Session) -> Result<()> {
    let (folder, registry, progress) =
        (session.folder.clone(), session.registry.clone(), session.out.progress());
    let audit = compute(move || node::verify(&folder, registry, &progress)).await?;
    let text = format!(
        "{} blocks with {} transactions replay to the stored state.\n\
         The key files, {} ciphertexts and {} blobs match their hashes.\n\
         Not rechecked, because their blobs are pruned: the inputs of {} transactions, and {} combinations of shares.",
        audit.blocks,
        audit.transactions,
        audit.ciphertexts,
        audit.blobs,
        audit.pruned_inputs,
        audit.pruned_combinations
    );
    session.out.result(json!(audit), text);
    Ok(())
}

pub async fn dev(session: &Session, founding: Founding, serving: Serving) -> Result<()> {
    let Settings { address, block_time, nats } = serving.settings();
    let launch = Launch {
        shape: founding.shape(),
        keys: founding.keys,
        address,
        nats,
        block_time: block_time.as_secs_f64(),
        ..session.launch(session.folder.0.clone())?
    };
    let mut network = launch.start().await?;
    let (url, genesis) = (network.launch.url(), network.client.genesis());
    let (mut accounts, mut listing) = (serde_json::Map::new(), String::new());
    for name in DEV_ACCOUNTS {
        let address = session.folder.wallet().create(name)?.address();
        listing += &format!("  {name:<8} {address}\n");
        accounts.insert(name.into(), json!(address));
    }
    let folder = session.folder.0.display();
    let text = format!(
        "A node and {} seated members are running, and any {} shares settle a request.\n\n\
         URL       {url}  (the explorer; the API is at /openapi.json)\nFolder    {folder}\nAccounts\n{listing}\n\
         In another terminal, with the same --data-dir:\n  \
         fhenode deploy token --as issuer --name usd bits=64\n  \
         fhenode call usd.mint --as issuer to=alice amount=100\n  \
         fhenode read usd.balance --as alice of=alice\n\nPress Ctrl-C to stop.",
        genesis.seats.len(),
        genesis.quorum(),
    );
    session
        .out
        .result(json!({"url": url, "chain_id": genesis.chain_id, "accounts": accounts}), text);
    network.watch().await
}
