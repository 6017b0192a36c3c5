//! Starting a host chain from the user's project or PATH.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::{ChildStdin, Command};

use crate::Host;

/// Runs its arguments, and ends its whole process group when they or its standard input end.
const GUARD: &str = r#"("$@" </dev/null; kill 0) & read -r _; kill 0"#;

/// The program, and its arguments before the port.
fn find(folder: &Path) -> Result<(PathBuf, &'static [&'static str])> {
    let installed = || folder.ancestors().map(|folder| folder.join("node_modules/.bin"));
    let has_config = |folder: &Path| {
        ["ts", "js", "cjs", "cts"]
            .iter()
            .any(|kind| folder.join(format!("hardhat.config.{kind}")).exists())
    };
    let hardhat = installed().map(|bin| bin.join("hardhat")).find(|program| program.exists());
    if let Some(hardhat) = hardhat.filter(|_| folder.ancestors().any(has_config)) {
        return Ok((hardhat, &["node", "--hostname", "127.0.0.1"]));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let anvil = installed()
        .chain(std::env::split_paths(&path))
        .map(|bin| bin.join("anvil"))
        .find(|program| program.exists());
    let advice = "there is no host chain to start: run this in a Hardhat project after `npm install`, \
                  install anvil (`npm install -g @foundry-rs/anvil`), or give --host URL";
    Ok((anvil.context(advice)?, &["--host", "127.0.0.1", "--accounts", "20"]))
}

/// Starts a host on a free loopback port. It lives for as long as the returned pipe.
pub async fn start_host(folder: &Path, log: &Path) -> Result<(Host, ChildStdin)> {
    let (program, arguments) = find(folder)?;
    let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    std::fs::create_dir_all(log.parent().unwrap_or(folder))?;
    let output = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
    let mut command = Command::new("sh");
    command
        .args(["-c", GUARD, "sh"])
        .arg(&program)
        .args(arguments)
        .args(["--port", &port.to_string()]);
    command
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .stderr(output)
        .process_group(0);
    let mut child = command.spawn().context("cannot start the host")?;
    let lifeline = child.stdin.take().context("no pipe")?;
    while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
        if child.try_wait()?.is_some() {
            bail!("{} ended; its log is {}", program.display(), log.display());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok((Host::connect(&format!("http://127.0.0.1:{port}")).await?, lifeline))
}
