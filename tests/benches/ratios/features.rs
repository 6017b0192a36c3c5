//! Every feature through the SDK, plain HTTP and the command line, at two sizes and odd widths.
//! It has no peer, and runs only when a filter asks for it.

use std::time::Instant;

use anyhow::{Result, ensure};
use fhenode_client::Client;
use fhenode_devnet::{Launch, Network};
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Args};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{object, random};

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
    let of = object(json!({"of": alice.address()}));
    client.call(&alice, &token, "mint", mint.clone()).await?;
    client.read(Some(&alice), &token, "balance", of.clone()).await?;
    time(&format!("SDK call, {bits} bits"), client.call(&alice, &token, "mint", mint)).await?;
    for kind in ["a new value", "the same again"] {
        let read = client.read(Some(&alice), &token, "balance", of.clone());
        ensure!(time(&format!("SDK private read of {kind}, {bits} bits"), read).await? == 10);
    }
    typed(launch, &format!("call {name}.mint --as alice to=alice amount=5")).await?;
    typed(launch, &format!("read {name}.balance --as alice of=alice")).await?;
    typed(launch, &format!("read {name}.balance --as alice of=alice")).await
}

/// One account pays `count` others, and reads its balance. After a restart it pays them again.
async fn chain(network: &mut Network, count: u64) -> Result<()> {
    let (client, payer) = (network.client.clone(), Account::generate());
    let token = client.deploy(&payer, "token", None, object(json!({"bits": 37}))).await?;
    let pay = |to: &Account, amount: Value| object(json!({"to": to.address(), "amount": amount}));
    client.call(&payer, &token, "mint", pay(&payer, 1000.into())).await?;
    let payees: Vec<Account> = (0..count).map(|_| Account::generate()).collect();
    let (_, proof) = client.prepare(&payer, &token, "transfer", pay(&payer, 1.into())).await?;
    for (round, cache) in [(1, "warm"), (2, "cold")] {
        let run = async {
            for payee in &payees {
                let (method, args) = ("transfer".into(), pay(payee, "input".into()));
                client
                    .send(
                        &payer,
                        fhenode_types::Action::Call { contract: token.address, method, args },
                        proof.clone(),
                    )
                    .await?;
            }
            client
                .read(Some(&payer), &token, "balance", object(json!({"of": payer.address()})))
                .await
        };
        ensure!(
            time(&format!("{count} transfers from one account, {cache}"), run).await?
                == 1000 - round * count
        );
        network.crash_node().await?;
    }
    Ok(())
}

/// Times the last call of a round, up to its public result.
async fn finish(
    client: &Client,
    name: String,
    owner: &Account,
    contract: &Deployed,
    (call, args, read): (&str, Args, &str),
) -> Result<Value> {
    while client.status().await?.backlog > 0 {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    time(&name, async {
        client.call(owner, contract, call, args).await?;
        client.read(None, contract, read, Args::new()).await
    })
    .await
}

async fn markets(client: &Client, count: usize) -> Result<()> {
    let parties: Vec<Account> = (0..count).map(|_| Account::generate()).collect();
    let (owner, mut values): (_, Vec<u64>) =
        (&parties[0], parties.iter().map(|_| random(23)).collect());
    let reporters: Vec<_> = parties.iter().map(Account::address).collect();
    let deploy = async |kind, settings| client.deploy(owner, kind, None, object(settings)).await;
    let auction = deploy("auction", json!({"bits": 23})).await?;
    let oracle = deploy("oracle", json!({"bits": 23, "reporters": reporters})).await?;
    let pool = deploy("dark-pool", json!({"bits": 23, "slots": count / 4})).await?;
    for (index, (party, value)) in parties.iter().zip(&values).enumerate() {
        client.call(party, &auction, "bid", object(json!({"amount": value}))).await?;
        client.call(party, &oracle, "submit", object(json!({"price": value}))).await?;
        if index < count / 4 {
            client.call(party, &pool, "ask", object(json!({"price": value, "volume": 9}))).await?;
        }
    }
    values.sort();
    let result = finish(
        client,
        format!("auction of {count}"),
        owner,
        &auction,
        ("close", Args::new(), "result"),
    )
    .await?;
    let median = finish(
        client,
        format!("median of {count}"),
        owner,
        &oracle,
        ("close", Args::new(), "median"),
    )
    .await?;
    let buy = ("buy", object(json!({"limit": values[count - 1], "quantity": 4})), "fills");
    let fills = finish(client, format!("dark pool of {}", count / 4), owner, &pool, buy).await?;
    ensure!(
        result["price"] == values[count - 1] && median == values[count / 2] && fills == json!([4])
    );
    Ok(())
}

#[tokio::main]
pub async fn report() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut network =
        Launch::new(env!("CARGO_BIN_EXE_fhenode").into(), folder.path().into()).start().await?;
    let (launch, http) = (network.launch.clone(), reqwest::Client::builder().no_proxy().build()?);
    for (bits, count) in [(13, 20), (127, 200)] {
        everyday(&network, bits).await?;
        chain(&mut network, count as u64).await?;
        markets(&network.client, count).await?;
        typed(&launch, "status").await?;
        typed(&launch, "committee rotate").await?;
        let height = network.client.status().await?.height;
        for route in ["status", "blocks", "requests", "contracts", "metrics", "keys/input.crs"] {
            let get = async {
                http.get(format!("{}/{route}", launch.url()))
                    .send()
                    .await?
                    .error_for_status()?
                    .bytes()
                    .await
            };
            time(&format!("GET /{route} at height {height}"), get).await?;
        }
    }
    network.stop().await?;
    typed(&launch, "verify").await
}
