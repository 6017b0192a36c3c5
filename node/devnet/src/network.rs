//! A development network: a node and its members, each a process of its own.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use fhenode_client::{Client, Progress};
use serde_json::Value;
use tokio::process::Command;

use crate::members::Members;
use crate::process::Process;
use crate::{DataDir, Role, Shape, check_memory};

/// How to start a network.
#[derive(Clone)]
pub struct Launch {
    /// The binary that every process runs.
    pub program: PathBuf,
    /// The network's folder. Genesis runs if it has none.
    pub folder: DataDir,
    /// The committee's size.
    pub shape: Shape,
    /// A dealing to reuse, or to make and keep.
    pub keys: Option<PathBuf>,
    /// Where the node listens.
    pub address: SocketAddr,
    /// The least time between blocks, in seconds.
    pub block_time: f64,
    /// The NATS server of its workers, which the caller runs.
    pub nats: Option<String>,
    /// Told how the start is going.
    pub progress: Progress,
}

/// A running network. Dropping it kills its processes.
pub struct Network {
    /// How it was started, with the port that the node got.
    pub launch: Launch,
    /// A client of its node.
    pub client: Client,
    node: Process,
    pub(crate) members: Members,
}

impl Launch {
    /// A network on a free loopback port, with every default.
    pub fn new(program: PathBuf, folder: PathBuf) -> Self {
        let address = ([127, 0, 0, 1], 0).into();
        Self {
            program,
            folder: DataDir(folder),
            shape: Shape::default(),
            keys: None,
            address,
            block_time: 0.0,
            nats: None,
            progress: std::sync::Arc::new(|_| {}),
        }
    }

    /// The file that a process logs to.
    pub fn log(&self, name: &str) -> PathBuf {
        self.folder.0.join("logs").join(format!("{name}.log"))
    }

    pub(crate) fn command(&self, subcommand: &str, log: &str) -> Result<Command> {
        let logs = self.folder.0.join("logs");
        fs::create_dir_all(&logs).with_context(|| format!("cannot create {}", logs.display()))?;
        let mut command = Process::command(&self.program, subcommand, &self.folder.0);
        command.stderr(File::options().create(true).append(true).open(self.log(log))?);
        Ok(command)
    }

    /// Starts `command`, relays its progress, and returns its first other line of output.
    pub(crate) async fn start_and_follow(
        &self,
        mut command: Command,
        name: &str,
    ) -> Result<(Process, Value)> {
        let mut process = Process::spawn(command.arg("--json").stdout(Stdio::piped()))?;
        let silent =
            || format!("the {name} process ended; its log is {}", self.log(name).display());
        let line = process.next_result(&self.progress).await?.with_context(silent)?;
        Ok((process, line))
    }

    /// Runs the dealer in a process of its own, and waits until that, and so the secret key, is gone.
    async fn found(&self) -> Result<()> {
        let mut command = self.command("genesis", "genesis")?;
        let Shape { threshold, members, faults, ring, epoch_blocks, solidity } = self.shape;
        command.args(solidity.then_some("--solidity"));
        let epoch_blocks = epoch_blocks.map(|blocks| blocks as usize);
        for (flag, value) in [
            ("--threshold", threshold),
            ("--members", members),
            ("--faults", faults),
            ("--ring", ring),
            ("--epoch-blocks", epoch_blocks),
        ] {
            command.args(value.iter().flat_map(|value| [flag.into(), value.to_string()]));
        }
        command.args(self.keys.iter().flat_map(|keys| ["--keys".as_ref(), keys.as_os_str()]));
        self.start_and_follow(command, "genesis").await?.0.child.wait().await?;
        Ok(())
    }

    async fn start_node(&mut self) -> Result<Process> {
        let mut command = self.command("node", "node")?;
        command.args([
            "--host",
            &self.address.ip().to_string(),
            "--port",
            &self.address.port().to_string(),
        ]);
        command.args(["--block-time", &self.block_time.to_string()]);
        // Not as an argument, which other users could read a password from.
        match &self.nats {
            Some(url) => command.env("FHENODE_NATS", url),
            None => command.env_remove("FHENODE_NATS"),
        };
        let (process, ready) = self.start_and_follow(command, "node").await?;
        self.address = ready["url"]
            .as_str()
            .and_then(|url| url.strip_prefix("http://"))
            .context("the node gave no URL")?
            .parse()?;
        Ok(process)
    }

    /// The node's URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Runs genesis if need be, then starts the node and every member.
    pub async fn start(mut self) -> Result<Network> {
        if !self.folder.is_founded() {
            check_memory(&self.shape.resolve()?.0)?;
            self.found().await?;
        }
        let genesis = self.folder.genesis()?;
        let (threshold, members, faults) =
            (genesis.params.threshold, genesis.seats.len(), genesis.faults);
        ensure!(
            self.shape.admits(&genesis),
            "{} already holds a network of {threshold} of {members} with {faults} faults, whose settings cannot change",
            self.folder.0.display()
        );
        let node = self.start_node().await?;
        let mut client = Client::pinned(&self.url(), genesis)?;
        client.progress = self.progress.clone();
        let mut network = Network { launch: self, client, node, members: Members::default() };
        let everyone: Vec<usize> = (0..network.client.genesis().candidates.len()).collect();
        network.cast(&everyone, Role::Honest).await?;
        Ok(network)
    }
}

impl Network {
    /// The node's process id.
    pub fn node_pid(&self) -> Option<u32> {
        self.node.child.id()
    }

    /// Kills the node outright, and starts it again on the same port.
    pub async fn crash_node(&mut self) -> Result<()> {
        self.node.child.kill().await?;
        self.node = self.launch.start_node().await?;
        Ok(())
    }

    /// Fails when the node ends.
    pub async fn watch(&mut self) -> Result<()> {
        bail!(
            "the node ended ({}); its log is {}",
            self.node.child.wait().await?,
            self.launch.log("node").display()
        )
    }

    /// Kills every process, and waits until they and their memory are gone.
    pub async fn stop(mut self) -> Result<()> {
        for process in self.members.processes.values_mut().chain([&mut self.node]) {
            process.child.kill().await?;
        }
        Ok(())
    }
}
