//! Private dispatch from files: reading problems and grids, and playing every role at once.

mod grid;
mod input;
mod matpower;
#[cfg(test)]
mod tests;

use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use fhenode_client::Client;
pub use fhenode_committee::{Dispatched, Target};
use fhenode_types::Account;
pub use input::Input;
use serde_json::json;

use crate::process::{Process, Scratch};
use crate::{DataDir, Launch};

/// Solves `input` on the node at `url`, with new accounts for its agents. The target is a process
/// of its own, which is given `flags` and a file without c and b.
pub async fn solve(
    launch: &Launch,
    url: &str,
    input: &Input,
    flags: &[String],
) -> Result<Dispatched> {
    let (started, scratch) = (Instant::now(), Scratch::new(&launch.program)?);
    let (folder, file) = (DataDir(scratch.join("target")), scratch.join("problem.json"));
    folder.wallet().create("target")?;
    let (problem, (names, owners)) = (input.problem()?, input.agents()?);
    let agents: Vec<Account> = names.iter().map(|_| Account::generate()).collect();
    let owners: Vec<_> = owners.iter().map(|&owner| agents[usize::from(owner)].address()).collect();
    let (c, b) = owners.split_at(problem.variables());
    let rows = |matrix: &fhenode_pi::Matrix<f64>| json!(matrix.rows().collect::<Vec<_>>());
    let public = json!({"Q": rows(&problem.quadratic), "A": rows(&problem.constraints), "owners": {"c": c, "b": b}});
    std::fs::write(&file, public.to_string())?;

    let mut command = Process::command(&launch.program, "dispatch", &folder.0);
    let name = format!("dispatch-{:016x}", rand::random::<u64>());
    command
        .args(["target", &name, "--as", "target", "--json", "--node", url])
        .arg(&file)
        .args(flags);
    let mut target = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
    let ended = "the target's process ended";
    target.next_result(&launch.progress).await?.context(ended)?;

    let client = Client::connect(url).await?;
    let (tender, values) =
        (client.tender(&client.contract(&name).await?).await?, Arc::new(input.values(problem)?));
    let mut bytes = fhenode_types::encode(&*tender.posting).len();
    for (at, (agent, name)) in agents.iter().zip(&names).enumerate() {
        (launch.progress)(&format!(
            "agent {} of {} encrypts and submits its entries",
            at + 1,
            agents.len()
        ));
        let values = values.clone();
        let submitted = client.submit_entries(agent, &tender, move |entry| values(entry)).await;
        bytes += submitted.map_err(|refusal| refusal.about(name))?;
    }
    let outcome: Dispatched =
        serde_json::from_value(target.next_result(&launch.progress).await?.context(ended)?)?;
    Ok(Dispatched {
        seconds: started.elapsed().as_secs_f64(),
        bytes: outcome.bytes + bytes as u64,
        ..outcome
    })
}
