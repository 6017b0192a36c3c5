//! Every feature through the sandbox, the SDK, plain HTTP and the command line, at two sizes and odd widths.
//! It has no peer, and runs only when a filter asks for it.

use std::time::Instant;

use anyhow::{Result, ensure};
use fhenode::{Registry, Sandbox};
use fhenode_client::Client;
use fhenode_devnet::{Launch, Network};
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Args};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{object, random};
use crate::network::*;

async fn time<T, E: Into<anyhow::Error>>(
    name: &str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let started = Instant::now();
    let result = work.await.map_err(Into::into)?;
    println!(
        "{}",
        json!({"name": format!("features: {name}"), "seconds": started.elapsed().as_secs_f64()})
    );
    Ok(result)
}

async fn typed(launch: &Launch, line: &str) -> Result<()> {
    let mut command = Command::new(&launch.program);
    command.args(line.split(' ')).arg("--data-dir").arg(&launch.folder.0);
    let output = time(&format!("fhenode {line}"), command.output()).await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// One call and one private read, with nothing else to do.
async fn everyday(network: &Network, bits: u16) -> Result<()> {
    let (client, launch, name) = (&network.client, &network.launch, format!("t{bits}"));
    let alice = launch.folder.wallet().create("alice")?;
    typed(launch, &format!("deploy token --as alice --name {name} bits={bits}")).await?;
    let (token, mint) =
        (client.contract(&name).await?, object(json!({"to": alice.address(), "amount": 5})));
    client.call(&alice, &token, "mint", mint.clone()).await?;
    balance(client, &token, &alice).await?;
    time(&format!("SDK call, {bits} bits"), client.call(&alice, &token, "mint", mint)).await?;
    for kind in ["a new value", "the same again"] {
        let read = balance(client, &token, &alice);
        ensure!(time(&format!("SDK private read of {kind}, {bits} bits"), read).await? == 10);
    }
    typed(launch, &format!("call {name}.mint --as alice to=alice amount=5")).await?;
    typed(launch, &format!("read {name}.balance --as alice of=alice")).await?;
    typed(launch, &format!("read {name}.balance --as alice of=alice")).await
}

/// One account pays `count` others, and reads its balance. After a restart it pays them again.
async fn chain(network: &mut Network, count: u64) -> Result<()> {
    let (client, payer) = (network.client.clone(), Account::generate());
    let token = funded(&client, &payer, 37).await?;
    let payees: Vec<Account> = (0..count).map(|_| Account::generate()).collect();
    let proof = prove(&client, &payer, &token, 1).await?;
    for (round, cache) in [(1, "warm"), (2, "cold")] {
        let run = async {
            for payee in &payees {
                client.send(&payer, payment(&token, "transfer", payee), proof.clone()).await?;
            }
            balance(&client, &token, &payer).await
        };
        let left = time(&format!("{count} transfers from one account, {cache}"), run).await?;
        ensure!(left == 1000 - round * count);
        network.crash_node().await?;
    }
    Ok(())
}

/// The same chain in the sandbox, with every payee's balance read.
async fn sandbox(count: usize) -> Result<()> {
    let (mut chain, payer) = (Sandbox::new(Registry::builtin()), Sandbox::account("payer"));
    let token = chain.deploy(payer, "token", json!({"bits": 37}))?;
    chain.call(payer, token, "mint", json!({"to": payer, "amount": count}))?;
    let run = async {
        for payee in (0..count).map(Sandbox::account) {
            chain.call(payer, token, "transfer", json!({"to": payee, "amount": 1}))?;
        }
        for payee in (0..count).map(Sandbox::account) {
            ensure!(chain.read(payee, token, "balance", json!({"of": payee}))? == 1);
        }
        Ok(())
    };
    time(&format!("{count} transfers and reads in the sandbox"), run).await
}

/// Times the last call of a round, up to its public result and the end of all that follows.
async fn finish(
    client: &Client,
    name: String,
    owner: &Account,
    contract: &Deployed,
    (call, args, read): (&str, Value, &str),
) -> Result<Value> {
    drain(client).await?;
    time(&name, async {
        client.call(owner, contract, call, object(args)).await?;
        let result = client.read(None, contract, read, Args::new()).await?;
        drain(client).await.map(|()| result)
    })
    .await
}

async fn markets(client: &Client, count: usize) -> Result<()> {
    let parties: Vec<Account> = (0..count).map(|_| Account::generate()).collect();
    let (owner, mut values): (_, Vec<u64>) =
        (&Account::generate(), parties.iter().map(|_| random(15).max(4)).collect());
    let reporters: Vec<_> = parties.iter().map(Account::address).collect();
    let deploy = async |kind, settings| client.deploy(owner, kind, None, object(settings)).await;
    let token = deploy("token", json!({"bits": 23})).await?;
    let auction = deploy("auction", json!({"bits": 23})).await?;
    let escrow = deploy("auction", json!({"bits": 23, "token": token.address})).await?;
    let oracle = deploy("oracle", json!({"bits": 23, "reporters": reporters})).await?;
    let pool = deploy("dark-pool", json!({"bits": 23, "slots": count / 4})).await?;
    let (grant, mut amounts) = (prove(client, owner, &token, 1 << 15).await?, Vec::new());
    for (index, (party, value)) in parties.iter().zip(&values).enumerate() {
        let call =
            async |contract, method, args| client.call(party, contract, method, object(args)).await;
        client.send(owner, payment(&token, "mint", party), grant.clone()).await?;
        // The party has a grant on its allowance, so one proof serves for all its calls.
        let approval =
            call(&token, "approve", json!({"spender": escrow.address, "amount": value})).await?;
        let amount =
            json!({"handle": client.graph(approval.transaction, 0).await?.values.items[0].handle});
        call(&auction, "bid", json!({"amount": amount})).await?;
        call(&oracle, "submit", json!({"price": amount})).await?;
        if index < count / 4 {
            call(&pool, "ask", json!({"price": amount, "volume": amount})).await?;
        }
        amounts.push(amount);
    }
    drain(client).await?;
    let bids = async {
        for (party, amount) in parties.iter().zip(amounts) {
            client.call(party, &escrow, "bid", object(json!({"amount": amount}))).await?;
        }
        drain(client).await
    };
    time(&format!("{count} escrowed bids"), bids).await?;

    values.sort();
    let (top, close) = (values[count - 1], |read| ("close", json!({}), read));
    for (name, contract) in [("auction", &auction), ("auction with payouts", &escrow)] {
        let result =
            finish(client, format!("{name} of {count}"), owner, contract, close("result")).await?;
        ensure!(result["price"] == top);
    }
    let median =
        finish(client, format!("median of {count}"), owner, &oracle, close("median")).await?;
    let buy = ("buy", json!({"limit": top, "quantity": 4}), "fills");
    let fills = finish(client, format!("dark pool of {}", count / 4), owner, &pool, buy).await?;
    ensure!(
        median == values[count / 2]
            && fills == json!([4])
            && balance(client, &token, owner).await? == top
    );
    Ok(())
}

#[tokio::main]
pub async fn report() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut network = Launch::new(BINARY.into(), folder.path().into()).start().await?;
    let (launch, http) = (network.launch.clone(), reqwest::Client::builder().no_proxy().build()?);
    for (bits, count) in [(13, 20), (127, 200)] {
        sandbox(25 * count).await?;
        everyday(&network, bits).await?;
        chain(&mut network, count as u64).await?;
        markets(&network.client, count).await?;
        typed(&launch, "status").await?;
        typed(&launch, "committee rotate").await?;
        let height = network.client.status().await?.height;
        for route in ["status", "blocks", "requests", "contracts", "metrics", "keys/input.crs"] {
            let request = http.get(format!("{}/{route}", launch.url()));
            let get = async { request.send().await?.error_for_status()?.bytes().await };
            time(&format!("GET /{route} at height {height}"), get).await?;
        }
    }
    network.stop().await?;
    typed(&launch, "verify").await
}
