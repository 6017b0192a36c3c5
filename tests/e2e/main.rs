//! The real binary with real cryptography. Tests share one dealing and run one node at a time.

mod bad_input;
mod command_line;
mod crash;
mod dispatch;
mod faults;
mod limits;
#[path = "../support/mutation.rs"]
mod mutation;
#[path = "../support/nats.rs"]
mod nats;
mod reveals;
mod rotation;
mod vectors;
mod web;
mod workers;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use fhenode_devnet::{Launch, Network, Role, Shape};
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Args};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::{Mutex, MutexGuard};

const BINARY: &str = env!("CARGO_BIN_EXE_fhenode");

/// The first test to need the keys deals them afresh.
static KEYS: LazyLock<PathBuf> = LazyLock::new(|| {
    let keys = Path::new(env!("CARGO_TARGET_TMPDIR")).join("keys");
    let _ = std::fs::remove_dir_all(&keys);
    keys
});

/// The right to run a node, and a folder for it.
struct Turn {
    folder: TempDir,
    _guard: MutexGuard<'static, ()>,
}

impl Turn {
    async fn take() -> Result<Self> {
        static ONE_NODE: Mutex<()> = Mutex::const_new(());
        Ok(Self { _guard: ONE_NODE.lock().await, folder: tempfile::tempdir()? })
    }

    fn launch(&self, shape: Shape) -> Launch {
        Launch {
            shape,
            keys: Some(KEYS.clone()),
            ..Launch::new(BINARY.into(), self.folder.path().into())
        }
    }

    async fn dispatch_network(&self) -> Result<Network> {
        let launch = self.launch(Shape::default());
        fhenode_devnet::create_dispatch_genesis(&launch.folder)?;
        launch.start().await
    }

    async fn network(&self) -> Result<Network> {
        self.launch(Shape::default()).start().await
    }

    /// `program`, with this folder for its data and its temporary files.
    fn command_of(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(line.split_whitespace()).arg("--data-dir").arg(self.folder.path());
        command.env("TMPDIR", self.folder.path()).kill_on_drop(true);
        command
    }

    fn command(&self, line: &str) -> Command {
        self.command_of(BINARY, line)
    }

    /// Runs a command whose output must hold `part`, and returns that output.
    async fn expect(&self, line: &str, success: bool, part: &str) -> String {
        let (succeeded, text) = outcome(&mut self.command(line)).await.expect("it runs");
        assert!(succeeded == success && text.contains(part), "`{line}` gave: {text}");
        text
    }
}

/// Whether the command succeeded, and its standard output followed by its standard error.
async fn outcome(command: &mut Command) -> Result<(bool, String)> {
    let output = command.output().await?;
    Ok((output.status.success(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

fn http() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().build()
}

async fn eventually(condition: impl AsyncFn() -> bool) {
    for _ in 0..600 {
        if condition().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("it did not happen within a minute");
}

fn args(object: Value) -> Args {
    object.as_object().cloned().expect("an object")
}

fn of(account: &Account) -> Args {
    args(json!({"of": account.address()}))
}

fn pay(to: &Account, amount: impl Into<Value>) -> Args {
    args(json!({"to": to.address(), "amount": amount.into()}))
}

/// A token, and its issuer with a balance of 1000.
async fn funded(network: &Network, bits: u16) -> Result<(Deployed, Account)> {
    let owner = Account::generate();
    let token = network.client.deploy(&owner, "token", None, args(json!({"bits": bits}))).await?;
    network.client.call(&owner, &token, "mint", pay(&owner, 1000)).await?;
    Ok((token, owner))
}
