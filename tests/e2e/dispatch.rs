//! Private dispatch, on networks that have no FHE keys.

use std::process::Stdio;
use std::time::Duration;

use fhenode_committee::Target;
use fhenode_devnet::dispatch::Input;
use fhenode_pi::paillier::SecretKey;
use fhenode_pi::{Method, Protocol, Solution, Terms};
use fhenode_types::channel::Channel;
use fhenode_types::dispatch::Status;
use fhenode_types::{Action, Hash, code};

use crate::*;

fn is_near(x: &Value, expected: &Value) -> bool {
    let list =
        |value: &Value| serde_json::from_value::<Vec<f64>>(value.clone()).unwrap_or_default();
    let (x, expected) = (list(x), list(expected));
    x.len() == expected.len() && x.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4)
}

async fn solve(turn: &Turn, file: &Path, flags: &str) -> Result<(bool, Value)> {
    let output = turn.command(&format!("dispatch solve --json {flags}")).arg(file).output().await?;
    Ok((output.status.success(), serde_json::from_slice(&output.stdout)?))
}

/// Every blob that any block names and the node still serves.
async fn served_blobs(network: &Network) -> Result<Vec<Vec<u8>>> {
    let (client, mut blobs) = (&network.client, Vec::new());
    for height in 1..=client.status().await?.height {
        for id in client.block(height).await?.transactions {
            if let Some(hash) =
                client.transaction(id).await?.envelope.open(client.genesis().chain_id)?.blob
            {
                blobs.extend(client.blob(hash).await.ok());
            }
        }
    }
    Ok(blobs)
}

/// Whether any stretch of `blob` decrypts to something that is shorter than chance allows. Every
/// plaintext of the protocol leaves at least its top 32 bits empty.
fn yields_a_plaintext(secret: &SecretKey, blob: &[u8]) -> bool {
    let size = secret.public.ciphertext_bytes();
    // Ciphertexts end a blob, or come just before a seal's tag.
    [0, 16].into_iter().flat_map(|tail| blob[..blob.len() - tail].rchunks_exact(size)).any(
        |bytes| {
            let plaintext = secret.public.ciphertexts(bytes).map(|found| secret.decrypt(&found[0]));
            plaintext.is_ok_and(|plaintext| {
                plaintext.unpack(32, size / 8).last().is_some_and(|top| top.is_zero())
            })
        },
    )
}

#[tokio::test]
async fn the_roles_work_apart_outlast_crashes_and_publish_only_x() -> Result<()> {
    let turn = Turn::take().await?;
    let mut network = turn.dispatch_network().await?;
    let (client, folder) = (network.client.clone(), network.launch.folder.clone());
    for name in ["operator", "alice", "bob", "issuer"] {
        folder.wallet().create(name)?;
    }
    let post = "dispatch target plants examples/plants.json --as operator --key-bits 2048 \
                --protocol pi-masked --method gradient --iterations 60000 --timeout 0";
    turn.expect(post, false, "3 of the agents have not submitted").await;
    turn.expect(post, false, "to resume, leave the file out").await;
    turn.expect("dispatch target plants --as alice", false, "another account deployed").await;
    turn.expect(
        "dispatch agent plants examples/grid.m --as alice",
        false,
        "not those of the posted",
    )
    .await;
    turn.expect(
        "dispatch agent plants examples/plants.json --as operator",
        false,
        "not one of this problem's agents",
    )
    .await;
    let own = turn.folder.path().join("own.json");
    std::fs::write(&own, r#"{"c": [10, null], "b": [60, null, null]}"#)?;
    turn.expect(
        &format!("dispatch agent plants {} --as bob", own.display()),
        false,
        "c[1] is missing",
    )
    .await;
    turn.expect(&format!("dispatch agent plants {} --as alice", own.display()), true, "submitted")
        .await;
    turn.expect("dispatch agent plants examples/plants.json --as alice", false, "[duplicate]")
        .await;
    turn.expect("dispatch agent plants examples/plants.json --as bob", true, "submitted").await;
    turn.expect("call plants.fail --as bob cause=x", false, "only the cloud").await;
    turn.expect("dispatch agent plants examples/plants.json --as issuer", true, "submitted").await;

    let contract = client.contract("plants").await?.address;
    let run = async || client.run_of(contract).await.expect("a run");
    let resume = || {
        turn.command("dispatch target plants --as operator --json")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
    };
    let mut target = resume()?;
    eventually(async || run().await.iterations > 0).await;
    target.kill().await?;
    let (first, midway) = (run().await.iterations, served_blobs(&network).await?);
    let target = resume()?;
    eventually(async || run().await.iterations != first).await;
    assert!(run().await.iterations > first);
    network.crash_node().await?;
    let result: Value = serde_json::from_slice(&target.wait_with_output().await?.stdout)?;
    assert!(is_near(&result["x"], &json!([60, 40])) && result["status"] == "unchecked", "{result}");

    // The target's key, and all that was served: the problem, three submissions and a checkpoint.
    let key = std::fs::read(folder.target().0.read_dir()?.next().expect("a key")?.path())?;
    let secret = SecretKey::from_bytes(&borsh::from_slice::<Vec<u8>>(&key)?)?;
    assert!(midway.len() == 5 && !midway[1..].iter().any(|blob| yields_a_plaintext(&secret, blob)));
    let [solution] = &served_blobs(&network).await?[..] else { panic!("only [x*] is left") };
    assert!(yields_a_plaintext(&secret, solution));
    assert_eq!(json!(borsh::from_slice::<Solution>(solution)?.decrypt(&secret)?), result["x"]);
    network.stop().await
}

#[tokio::test]
async fn a_stranger_gets_no_channel_and_a_bad_submission_names_its_agent() -> Result<()> {
    let turn = Turn::take().await?;
    let network = turn.dispatch_network().await?;
    let (client, agent) = (network.client.clone(), Account::generate());
    let target = Target {
        client: client.clone(),
        account: Account::generate(),
        keys: network.launch.folder.target(),
    };
    let problem = Input::parse(r#"{"Q": [[1]], "A": []}"#)?.problem()?.clone();
    let terms = Terms { protocol: Protocol::Pi, method: Method::DouglasRachford, iterations: 16 };
    let contract = target.post(None, (problem, terms, 2048), &[agent.address()], vec![0]).await?;
    let unsealed = vec![7; 2000];
    let args = args(json!({"entries": Hash::of(&unsealed)}));
    let submit = Action::Call { contract: contract.address, method: "submit".into(), args };
    assert_eq!(
        client.send(&agent, submit.clone(), None).await.expect_err("no blob").code,
        code::BAD_INPUT
    );
    client.send(&agent, submit, Some(unsealed)).await?;

    let stream = tokio_util::io::SyncIoBridge::new(client.reach_cloud(contract.address).await?);
    let (genesis, stranger) = (client.genesis().clone(), agent.clone());
    let listen = move || {
        std::io::Read::read_exact(
            &mut Channel::connect(stream, &genesis, contract.address, &stranger)?,
            &mut [0],
        )
    };
    assert!(fhenode_client::compute(listen).await.is_err());
    assert_eq!(client.run_of(contract.address).await?.status, Status::Running);

    let failure = target.serve(&contract, Duration::MAX).await.expect_err("a failure");
    assert!(
        failure
            .message
            .starts_with(&format!("agent {}: the submission is not sealed", agent.address()))
    );
    network.stop().await
}

#[tokio::test]
async fn solve_gives_an_x_only_where_there_is_one() -> Result<()> {
    let turn = Turn::take().await?;
    let (solved, result) =
        solve(&turn, Path::new("examples/plants.json"), "--key-bits 2048").await?;
    assert!(
        solved && result["status"] == "solved" && is_near(&result["x"], &json!([60, 40])),
        "{result}"
    );
    let file = turn.folder.path().join("problem.json");
    for (problem, part) in [
        (
            r#"{"Q": [[1]], "A": [[1], [-1]], "c": [0], "b": [1, -2]}"#,
            r#""status":"not_converged","x":null"#,
        ),
        (r#"{"Q": [[-1]], "A": [[1]], "c": [0], "b": [1]}"#, "Q is not convex"),
        (r#"{"Q": [[1]], "A": [[1]], "c": [0], "b": [1, 2]}"#, "b has 2 entries"),
        (r#"{"Q": [[1]], "A": [[1]], "c": [NaN], "b": [1]}"#, "line 1 has NaN"),
        (r#"{"Q": [[1]], "A": [[1]], "c": [1e12], "b": [1]}"#, "costs: c[0] is 1e12, past"),
        (r#"{"Q": [[1]], "A": [[1]], "c": [0], "b": [1], "lb": [0]}"#, "unknown field `lb`"),
    ] {
        std::fs::write(&file, problem)?;
        let (solved, result) =
            solve(&turn, &file, "--key-bits 2048 --protocol pi-masked --max-iterations 200")
                .await?;
        assert!(!solved && result.to_string().contains(part), "{result}");
    }
    Ok(())
}

/// `DISPATCH_PROBLEMS` names a folder with `problems/*.json`, which hold their answers, and
/// `matpower/*.m` with `expected_mw.json`. `pi` takes those of up to `DISPATCH_PI` constraints.
#[tokio::test]
#[ignore = "needs the reference problems"]
async fn reference_problems() -> Result<()> {
    let (turn, folder) = (Turn::take().await?, PathBuf::from(std::env::var("DISPATCH_PROBLEMS")?));
    let read = |path: &Path| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(path)?)?);
    let mut cases = Vec::new();
    for file in folder.join("problems").read_dir()? {
        let path = file?.path();
        cases.push((read(&path)?["x"].clone(), path));
    }
    for (name, x) in args(read(&folder.join("matpower/expected_mw.json"))?) {
        cases.push((x, folder.join("matpower").join(name)));
    }
    let most: usize = std::env::var("DISPATCH_PI")?.parse()?;
    for (x, path) in cases {
        let small = Input::read(&path)
            .is_ok_and(|input| input.problem.is_some_and(|problem| problem.limits() <= most));
        for protocol in ["pi-masked", "pi"].into_iter().take(1 + usize::from(small)) {
            let (solved, result) = solve(
                &turn,
                &path,
                &format!("--protocol {protocol} --max-iterations 4096 --key-bits 2048"),
            )
            .await?;
            println!(
                "{} {protocol}: {} iterations, {} s",
                path.display(),
                result["iterations"],
                result["seconds"]
            );
            assert!(
                solved != x.is_null() && is_near(&result["x"], &x),
                "{}: {result}",
                path.display()
            );
        }
    }
    Ok(())
}
