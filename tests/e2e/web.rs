//! The parts that are not Rust: the explorer, the OpenAPI file, the TypeScript client and Solidity.

use std::process::Stdio;

use anyhow::Context;
use fhenode_devnet::{demo, dispatch};
use tokio::io::BufReader;
use tokio::process::Command;

use crate::nats::await_line;
use crate::*;

/// A command in an npm package's folder.
fn inside(package: &str, line: &str) -> Command {
    assert!(Path::new(package).join("node_modules").exists(), "tests/run installs {package}");
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words).current_dir(package).env("NO_COLOR", "1").kill_on_drop(true);
    command
}

async fn succeeds(package: &str, line: &str) -> Result<String> {
    let (succeeded, text) = outcome(&mut inside(package, line)).await?;
    assert!(succeeded, "`{line}` gave: {text}");
    Ok(text)
}

/// `FHENODE_BLESS=1` rewrites the OpenAPI file and the README's screenshot.
#[tokio::test]
async fn the_explorer_the_openapi_file_and_the_typescript_client_work() -> Result<()> {
    let (turn, bless) = (Turn::take().await?, std::env::var_os("FHENODE_BLESS").is_some());
    let mut network = turn.network().await?;
    let (client, url) = (network.client.clone(), network.launch.url());
    let served = http()?.get(format!("{url}/openapi.json")).send().await?;
    let served = format!("{:#}\n", served.json::<Value>().await?);
    if bless {
        std::fs::write("docs/openapi.json", &served)?;
    }
    assert!(std::fs::read_to_string("docs/openapi.json")? == served, "docs/openapi.json is stale");
    let text = succeeds("examples/typescript", &format!("npm start -- {url}")).await?;
    assert!(text.contains("bob has disclosed a balance of 30"), "{text}");

    let (grid, quick) = (dispatch::Input::parse(demo::GRID)?, ["--protocol=pi-masked".into()]);
    dispatch::solve(&network.launch, &url, &grid, &quick).await?;
    network.rotate().await?;
    let (alice, bob, bits) = (Account::generate(), Account::generate(), args(json!({"bits": 64})));
    client
        .deploy(&bob, "token", Some("<img src=x onerror=alert(1)>"), bits.clone())
        .await
        .expect_err("a bad name");
    let token = client.deploy(&alice, "token", Some("usd"), bits).await?;
    client.call(&alice, &token, "mint", pay(&alice, 1000)).await?;
    client.call(&alice, &token, "transfer", pay(&bob, 10)).await?;
    client.read(Some(&bob), &token, "balance", of(&bob)).await?;
    let transfer = client.call(&alice, &token, "transfer", pay(&bob, 20)).await?.transaction;
    network.cast_seats(&[1, 4, 5, 7], Role::Offline).await?;
    network.cast_seats(&[2], Role::Corrupt).await?;
    client.call(&alice, &token, "disclose", Args::new()).await?;
    network.await_answers(&[0, 2, 3, 6]).await?;

    let screenshot = if bless { "../../docs/explorer.png" } else { "" };
    let mut browser =
        inside("tests/web", &format!("node explorer.js {url} {transfer} {screenshot}"))
            .stdout(Stdio::piped())
            .spawn()?;
    await_line(&mut BufReader::new(browser.stdout.as_mut().context("no pipe")?), "watching")
        .await?;
    network.cast_seats(&[1, 4, 7], Role::Honest).await?;
    assert!(browser.wait().await?.success());
    succeeds("tests/web", &format!("node openapi.js {url} {transfer}")).await?;
    network.stop().await
}

#[tokio::test]
async fn the_solidity_example_passes_through_the_bridge_on_both_hosts() -> Result<()> {
    let turn = Turn::take().await?;
    // With no --host, the example gets its own Hardhat, and the other package its anvil.
    // The hosts differ in how they mine, revert and rewind, all of which the fundraiser does.
    for (package, more, count) in [
        ("examples/solidity", "test/points.ts ../../tests/web/bridge.cjs", 8),
        ("tests/web", "", 3),
    ] {
        let mut bridge = turn.command("evm --json");
        let mut bridge =
            bridge.arg("--keys").arg(&*KEYS).current_dir(package).stdout(Stdio::piped()).spawn()?;
        let mut output = BufReader::new(bridge.stdout.take().context("no pipe")?);
        let banner: Value = await_line(&mut output, "url").await?.parse()?;
        let text = succeeds("examples/solidity", &format!("npm test -- test/fundraiser.ts {more}"))
            .await?;
        assert!(text.contains(&format!("{count} passing")), "{text}");
        await_line(&mut output, if more.is_empty() { "bootstraps" } else { r#""bootstraps":128"# })
            .await?;

        let node =
            fhenode_client::Client::connect(banner["node"].as_str().context("no node")?).await?;
        assert!(node.kinds().await?.iter().map(|kind| &kind.kind).eq(["mirror"]));
        assert!(node.request(0, None, 0).await?.shares.len() >= 6);
        bridge.kill().await?;
        for url in [&banner["host"], &banner["node"]] {
            let address =
                url.as_str().context("no URL")?.trim_start_matches("http://").trim_end_matches('/');
            eventually(async || tokio::net::TcpStream::connect(address).await.is_err()).await;
        }
    }
    let (started, text) =
        outcome(turn.command("evm").env("PATH", "").current_dir(turn.folder.path())).await?;
    assert!(!started && text.contains("npm install"), "{text}");
    Ok(())
}
