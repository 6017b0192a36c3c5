//! The real binary with real cryptography. Tests share one dealing and run one node at a time.

mod bad_input;
mod command_line;
mod crash;
mod reveals;
mod vectors;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use fhenode_devnet::{Launch, Network, Shape};
use fhenode_types::api::Deployed;
use fhenode_types::{Account, Args};
use serde_json::{Value, json};
use tempfile::TempDir;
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

    async fn network(&self) -> Result<Network> {
        let launch = Launch::new(BINARY.into(), self.folder.path().into());
        Launch { shape: Shape::default(), keys: Some(KEYS.clone()), ..launch }.start().await
    }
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
