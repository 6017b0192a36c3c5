//! The layout of a data folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fhenode_client::Wallet;
use fhenode_committee::Keystore;
use fhenode_types::{FORMAT, Genesis};
use serde::de::DeserializeOwned;

const MAX_TEXT_BYTES: u64 = 256 << 20;

/// The folder of one network.
#[derive(Clone, Debug)]
pub struct DataDir(pub PathBuf);

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file in UTF-8, or in whatever its byte-order mark says. The flag says that some bytes
/// were not text, and have been replaced.
pub(crate) fn read_text(path: &Path) -> Result<(String, bool)> {
    let too_long = path.metadata().is_ok_and(|file| file.len() > MAX_TEXT_BYTES);
    ensure!(!too_long, "{} has more than {MAX_TEXT_BYTES} bytes", path.display());
    let bytes = read(path)?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    Ok((text.into(), damaged))
}

/// Reads a JSON file that carries the format version, which is checked first.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let damaged = || format!("{} is damaged", path.display());
    let json: serde_json::Value = serde_json::from_slice(&read(path)?).with_context(damaged)?;
    ensure!(
        json["format"] == FORMAT,
        "{} has format {}, and this fhenode reads format {FORMAT}",
        path.display(),
        json["format"]
    );
    serde_json::from_value(json).with_context(damaged)
}

impl DataDir {
    pub(crate) fn genesis_file(&self) -> PathBuf {
        self.0.join("genesis.json")
    }

    /// Whether a genesis has been completed here.
    pub fn is_founded(&self) -> bool {
        self.genesis_file().exists()
    }

    /// The network's fixed settings.
    pub fn genesis(&self) -> Result<Genesis> {
        ensure!(
            self.is_founded(),
            "{} has no genesis.json; run `genesis` or `dev` first",
            self.0.display()
        );
        read_versioned(&self.genesis_file())
    }

    /// The public key files.
    pub fn keys(&self) -> PathBuf {
        self.0.join("keys")
    }

    /// The validator's signing and sealing keys.
    pub fn validator(&self) -> Keystore {
        Keystore(self.0.join("validator"))
    }

    /// The key that workers sign their results with.
    pub fn worker(&self) -> Keystore {
        Keystore(self.0.join("worker"))
    }

    /// One member's secrets.
    pub fn member(&self, number: usize) -> Keystore {
        Keystore(self.0.join("members").join(number.to_string()))
    }

    /// The dispatch target's Paillier keys.
    pub fn target(&self) -> Keystore {
        Keystore(self.0.join("dispatch"))
    }

    /// The user's accounts.
    pub fn wallet(&self) -> Wallet {
        Wallet::new(self.0.join("accounts"))
    }

    /// Where the latest node left its URL, for clients on this host.
    pub fn url_file(&self) -> PathBuf {
        self.0.join("node.url")
    }
}
