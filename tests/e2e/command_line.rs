//! The commands, as a user types them.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::*;

#[tokio::test]
async fn the_everyday_commands_work_against_dev() -> Result<()> {
    let turn = Turn::take().await?;
    let mut dev = turn
        .command("dev --port 0 --json")
        .arg("--keys")
        .arg(&*KEYS)
        .stdout(Stdio::piped())
        .spawn()?;
    let banner = BufReader::new(dev.stdout.take().expect("a pipe")).lines().next_line().await?;
    let url =
        banner.expect("a banner").parse::<Value>()?["url"].as_str().expect("a URL").to_owned();

    let carol = turn.expect("account new carol", true, "carol").await;
    turn.expect("account new carol", true, &carol).await;
    turn.expect("account list", true, "issuer").await;
    turn.expect("deploy token --as issuer --name usd bits=10", true, "").await;
    turn.expect("deploy token --as issuer --name usd bits=10", false, "[duplicate]").await;
    turn.expect("deploy token --as issuer bits=129", false, "bits: 129 is outside 2 to 128").await;
    turn.expect("call usd.mint --as issuer to=alice amount=100", true, "bootstraps").await;
    turn.expect("call usd.transfer --as alice to=carol amount=30", true, "in block").await;
    turn.expect("call usd.transfer --as alice to=carol amount=1024", false, "[out_of_range]").await;
    turn.expect("call usd.transfer --as alice to=carl amount=1", false, "`carl` is not an address")
        .await;
    turn.expect("call usd.transfer --as alice to=carol", false, "`amount` is missing").await;
    turn.expect("call usd.send --as alice", false, "it has: mint, transfer").await;
    turn.expect("read usd.balance --as carol of=carol --json", true, r#"{"value":30}"#).await;
    turn.expect("read usd.balance --as bob of=carol --json", false, r#""error":"not_allowed""#)
        .await;
    let candidate = turn.expect("committee candidate 12", true, "").await;
    turn.expect(
        &format!("committee admit {candidate} --as alice"),
        false,
        "only the administrator",
    )
    .await;
    turn.expect(&format!("committee admit {candidate}"), true, "next rotation").await;
    turn.expect(&format!("committee remove {candidate}"), true, "next rotation").await;
    turn.expect("committee rotate", true, "epoch 1 is active").await;
    turn.expect("params --threshold 300 --members 512", false, "400-bit modulus").await;
    turn.expect("status", true, "epoch 1, 4 of 8").await;
    turn.expect(&format!("run examples/token.json --node {url}"), true, "7 of 7 steps").await;
    turn.expect("node --port 0", false, "in use by another node").await;
    turn.expect("genesis", false, "already holds a network").await;
    for secret in ["accounts/carol.key", "members/0/account.key", "validator/account.key"] {
        assert_eq!(turn.folder.path().join(secret).metadata()?.permissions().mode() & 0o777, 0o600);
    }

    let wrong = turn.folder.path().join("wrong.json");
    let steps = json!([{"as": "a", "deploy": "token", "name": "t", "args": {"bits": 8}}, {"as": "a", "read": "t.supply", "expect": 1}]);
    std::fs::write(&wrong, json!({"title": "", "steps": steps}).to_string())?;
    turn.expect(
        &format!("run {} --json --node {url}", wrong.display()),
        false,
        r#""step":1,"value":0}"#,
    )
    .await;
    let slip = json!({"as": "A", "read": "t.supply"});
    std::fs::write(&wrong, format!("\u{feff}{}", json!({"title": "", "steps": [steps[0], slip]})))?;
    turn.expect(
        &format!("run {} --node {url}", wrong.display()),
        false,
        "`A` and `a` would be different",
    )
    .await;
    std::fs::write(&wrong, json!({"title": "", "steps": [{"node": "crash"}]}).to_string())?;
    turn.expect(&format!("run {} --node {url}", wrong.display()), false, "cannot run with --node")
        .await;

    // The children end with their parent, even when it is killed.
    dev.kill().await?;
    eventually(async || fhenode_client::Client::connect(&url).await.is_err()).await;
    turn.expect("status", false, "[unreachable]").await;
    Ok(())
}

fn is_empty(turn: &Turn) -> bool {
    turn.folder.path().read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

#[tokio::test]
async fn the_demo_runs_every_program_and_cleans_up() -> Result<()> {
    let turn = Turn::take().await?;
    let (succeeded, text) = outcome(turn.command("demo").arg("--keys").arg(&*KEYS)).await?;
    assert!(
        succeeded
            && text.contains("feed.median() -> 2740")
            && text.contains("107.2727")
            && is_empty(&turn),
        "{text}"
    );
    Ok(())
}

#[tokio::test]
async fn a_killed_run_leaves_no_keys_behind() -> Result<()> {
    let turn = Turn::take().await?;
    let mut run = turn.command("run examples/token.json").spawn()?;
    let has_begun = || {
        Some(turn.folder.path().read_dir().ok()?.next()?.ok()?.path().join("network-1").exists())
    };
    eventually(async || has_begun() == Some(true)).await;
    run.kill().await?;
    eventually(async || is_empty(&turn)).await;
    Ok(())
}

#[tokio::test]
async fn a_users_contract_gets_the_whole_command_line() -> Result<()> {
    let turn = Turn::take().await?;
    let ballot = Path::new(BINARY).with_file_name("examples").join("ballot");
    let (succeeded, text) =
        outcome(turn.command_of(ballot, "run examples/ballot.json").arg("--keys").arg(&*KEYS))
            .await?;
    assert!(succeeded && text.contains("poll.tallies() -> [1,0,2]"), "{text}");
    Ok(())
}

#[tokio::test]
async fn every_command_has_an_example_and_a_completion() -> Result<()> {
    let run = async |words: &[String], last: &str| {
        outcome(Command::new(BINARY).args(words).arg(last)).await
    };
    let (script, mut left) = (run(&["completions".into()], "bash").await?.1, vec![Vec::new()]);
    while let Some(words) = left.pop() {
        let help = run(&words, "--help").await?.1;
        assert!(
            help.contains(format!("\n  fhenode {}", words.join(" ")).trim_end())
                || help.contains("<(fhenode completions"),
            "{help}"
        );
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        for name in listed.filter(|name| *name != "help") {
            assert!(script.contains(name));
            left.push([words.clone(), vec![name.into()]].concat());
        }
    }
    Ok(())
}
