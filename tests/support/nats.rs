//! A NATS server on loopback, and workers for it.

use std::net::TcpListener;
use std::process::Stdio;

use anyhow::{Context, Result};
use fhenode_devnet::Launch;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub struct Nats {
    port: u16,
    server: Child,
    _store: tempfile::TempDir,
}

/// Reads until a line holds `part`, and returns all that it has read.
pub async fn await_line(output: &mut (impl AsyncBufRead + Unpin), part: &str) -> Result<String> {
    let mut text = String::new();
    while !text.contains(part) {
        anyhow::ensure!(output.read_line(&mut text).await? > 0, "no `{part}` in: {text}");
    }
    Ok(text)
}

impl Nats {
    pub async fn start() -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        Self::on(port).await
    }

    async fn on(port: u16) -> Result<Self> {
        let store = tempfile::tempdir()?;
        let mut command = Command::new("nats-server");
        command.args([
            "-js",
            "-a",
            "127.0.0.1",
            "--user",
            "node",
            "--pass",
            "p@ss",
            "-p",
            &port.to_string(),
            "-sd",
        ]);
        command.env("PATH", std::env::var("PATH")? + ":/usr/sbin").arg(store.path());
        let server = command.stderr(Stdio::null()).kill_on_drop(true).spawn();
        let mut server = server.context("cannot run nats-server; tests/run installs it")?;
        while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            anyhow::ensure!(server.try_wait()?.is_none(), "nats-server has ended");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        Ok(Self { port, server, _store: store })
    }

    pub fn url(&self) -> String {
        format!("nats://node:p%40ss@127.0.0.1:{}", self.port)
    }

    /// Kills the server, and starts one that has forgotten everything.
    #[allow(dead_code, reason = "the benchmark does not")]
    pub async fn restart(mut self) -> Result<Self> {
        self.server.kill().await?;
        Self::on(self.port).await
    }
}

/// Points a worker's `command` at the network, starts it, and waits until it takes jobs.
pub async fn start_worker(command: &mut Command, launch: &Launch) -> Result<Child> {
    command
        .env("FHENODE_NODE", launch.url())
        .env("FHENODE_NATS", launch.nats.clone().context("no NATS")?);
    let mut worker = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    await_line(&mut BufReader::new(worker.stdout.as_mut().context("no pipe")?), "taking jobs")
        .await?;
    Ok(worker)
}
