//! A development network: a node and its members, each a process of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use fhenode_client::{Client, Progress};
use fhenode_types::Stage;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::process::Process;
use crate::{DataDir, Shape};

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
    members: BTreeMap<usize, Process>,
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
            progress: std::sync::Arc::new(|_| {}),
        }
    }

    /// The file that a process logs to.
    pub fn log(&self, name: &str) -> PathBuf {
        self.folder.0.join("logs").join(format!("{name}.log"))
    }

    fn command(&self, subcommand: &str, log: &str) -> Result<Command> {
        let logs = self.folder.0.join("logs");
        fs::create_dir_all(&logs).with_context(|| format!("cannot create {}", logs.display()))?;
        let mut command = Process::command(&self.program, subcommand, &self.folder.0);
        command.stderr(File::options().create(true).append(true).open(self.log(log))?);
        Ok(command)
    }

    /// Starts `command`, relays its progress, and returns its first other line of output.
    async fn start_and_follow(&self, mut command: Command, name: &str) -> Result<(Process, Value)> {
        let mut process = Process::spawn(command.arg("--json").stdout(Stdio::piped()))?;
        let mut lines = BufReader::new(process.child.stdout.take().context("no pipe")?).lines();
        while let Some(line) = lines.next_line().await? {
            let line: Value = serde_json::from_str(&line)?;
            match (line["progress"].as_str(), line["message"].as_str()) {
                (Some(step), _) => (self.progress)(step),
                (_, Some(failure)) => bail!("{failure}"),
                _ => return Ok((process, line)),
            }
        }
        bail!(
            "the {name} process ended ({}); its log is {}",
            process.child.wait().await?,
            self.log(name).display()
        )
    }

    /// Runs the dealer in a process of its own, and waits until that, and so the secret key, is gone.
    async fn found(&self) -> Result<()> {
        let mut command = self.command("genesis", "genesis")?;
        let Shape { threshold, members, faults } = self.shape;
        for (flag, value) in
            [("--threshold", threshold), ("--members", members), ("--faults", faults)]
        {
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
            self.found().await?;
        }
        let genesis = self.folder.genesis()?;
        let (threshold, members, faults) =
            (genesis.params.threshold, genesis.seats.len(), genesis.faults);
        ensure!(
            self.shape.admits(&genesis),
            "{} already holds a network of {threshold} of {members} with {faults} faults",
            self.folder.0.display()
        );
        let node = self.start_node().await?;
        let mut client = Client::pinned(&self.url(), genesis)?;
        client.progress = self.progress.clone();
        let mut network = Network { launch: self, client, node, members: BTreeMap::new() };
        network.launch_members(&(0..members).collect::<Vec<_>>(), false).await?;
        Ok(network)
    }
}

impl Network {
    /// The node's process id.
    pub fn node_pid(&self) -> Option<u32> {
        self.node.child.id()
    }

    /// The running members' process ids.
    pub fn member_pids(&self) -> Vec<u32> {
        self.members.values().filter_map(|member| member.child.id()).collect()
    }

    /// Kills the members in these seats.
    pub async fn stop_members(&mut self, seats: &[usize]) -> Result<()> {
        let count = self.client.genesis().seats.len();
        for seat in seats {
            ensure!(*seat < count, "there is no seat {seat}; they run from 0 to {}", count - 1);
            if let Some(mut member) = self.members.remove(seat) {
                member.child.kill().await?;
            }
        }
        Ok(())
    }

    /// Starts the members in these seats afresh, as liars if `corrupt`.
    pub async fn launch_members(&mut self, seats: &[usize], corrupt: bool) -> Result<()> {
        self.stop_members(seats).await?;
        for &seat in seats {
            let name = format!("member-{seat}");
            let mut command = self.launch.command("member", &name)?;
            command
                .args([&seat.to_string(), "--node", &self.launch.url()])
                .args(corrupt.then_some("--corrupt"));
            self.members.insert(seat, self.launch.start_and_follow(command, &name).await?.0);
        }
        Ok(())
    }

    /// Waits until these seats have answered every open request, those still computing too.
    pub async fn await_answers(&mut self, seats: &[usize]) -> Result<()> {
        for id in self.client.status().await?.open_requests {
            let mut request = self.client.request(id, None, 0).await?.request;
            while matches!(request.stage, Stage::Computing | Stage::Collecting)
                && !seats.iter().all(|seat| request.answered.contains(seat))
            {
                (self.launch.progress)(&request.obstacle(self.client.genesis()).message);
                for (seat, member) in &mut self.members {
                    ensure!(
                        member.child.try_wait()?.is_none(),
                        "the member in seat {seat} has ended"
                    );
                }
                request = self.client.request(id, Some(request.updated), 2).await?.request;
            }
        }
        Ok(())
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
        for process in self.members.values_mut().chain([&mut self.node]) {
            process.child.kill().await?;
        }
        Ok(())
    }
}
