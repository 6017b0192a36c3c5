//! The commands that found a network and run its parts.

use anyhow::Result;
use fhenode_client::{Client, compute};
use fhenode_committee::Member;
use fhenode_devnet::node::Node;
use fhenode_devnet::{Launch, create_dispatch_genesis, create_genesis};
use serde_json::json;
use tokio::task::JoinSet;

use crate::Session;
use crate::arguments::{Founding, Remote, Serving};

const DEV_ACCOUNTS: [&str; 3] = ["issuer", "alice", "bob"];

pub async fn genesis(session: &Session, founding: Founding, dispatch_only: bool) -> Result<()> {
    // The dealer may run on a smaller machine than the node will, so this only warns.
    if !dispatch_only
        && let Err(shortage) = fhenode_devnet::check_memory(&founding.shape().resolve()?.0)
    {
        eprintln!("warning: {shortage}");
    }
    let (folder, progress) = (session.folder.clone(), session.out.progress());
    let genesis = compute(move || match dispatch_only {
        true => create_dispatch_genesis(&folder),
        false => create_genesis(&folder, founding.shape(), founding.keys.as_deref(), &progress),
    })
    .await?;
    let text = format!("founded chain {} in {}", genesis.chain_id, session.folder.0.display());
    session.out.result(json!({"chain_id": genesis.chain_id}), text);
    Ok(())
}

pub async fn node(session: &Session, serving: Serving) -> Result<()> {
    let registry = session.registry.clone();
    let node = Node::start(
        &session.folder,
        registry,
        serving.address(),
        serving.block_time,
        session.out.progress(),
    )
    .await?;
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

pub async fn dev(session: &Session, founding: Founding, serving: Serving) -> Result<()> {
    let launch = Launch {
        shape: founding.shape(),
        keys: founding.keys,
        address: serving.address(),
        block_time: serving.block_time.as_secs_f64(),
        progress: session.out.progress(),
        ..Launch::new(std::env::current_exe()?, session.folder.0.clone())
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
         URL       {url}  (the API is at /openapi.json)\nFolder    {folder}\nAccounts\n{listing}\n\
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
