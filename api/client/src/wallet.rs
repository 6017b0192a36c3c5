//! Named accounts, one key file each.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use fhenode_types::{Account, Refusal, check_name, code};
use zeroize::Zeroizing;

use crate::Result;

/// A folder of key files, which only their owner can read.
pub struct Wallet(PathBuf);

fn failed(path: &Path, cause: impl ToString) -> Refusal {
    Refusal::new(code::MALFORMED, cause).about(path.display())
}

impl Wallet {
    /// The wallet in `folder`, which need not exist yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        check_name(name).map(|()| self.0.join(format!("{name}.key")))
    }

    /// The account `name`, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<Account>> {
        let path = self.path(name)?;
        let text = match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            text => Zeroizing::new(text.map_err(|cause| failed(&path, cause))?),
        };
        let seed = hex::FromHex::from_hex(text.trim())
            .map_err(|_| failed(&path, "a key is 64 hex digits"))?;
        Ok(Some(Account::from_seed(&Zeroizing::new(seed))))
    }

    /// The account `name`.
    pub fn get(&self, name: &str) -> Result<Account> {
        let advice = format!(
            "there is no account `{name}` in {}; make it with `account new {name}`",
            self.0.display()
        );
        self.find(name)?.ok_or_else(|| Refusal::new(code::NOT_FOUND, advice))
    }

    /// The account `name`, made now if there is none. A key is never overwritten.
    pub fn create(&self, name: &str) -> Result<Account> {
        let path = self.path(name)?;
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.0)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{}", *Zeroizing::new(hex::encode(Account::generate().seed())))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
            fs::File::open(&self.0)?.sync_all()
        };
        match write() {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(failed(&path, cause)),
            _ => self.get(name),
        }
    }

    /// Every account's name, in order.
    pub fn names(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut names: Vec<String> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".key")?.into()))
            .collect();
        names.sort();
        names
    }
}
