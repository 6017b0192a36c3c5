//! Bulk data, one file for each hash.
//!
//! Blobs stay out of sled, which would copy them again whenever it rewrites a neighbour's page.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use fhenode_types::Hash;
use fhenode_types::state::Fault;

use crate::{fault, write_durably};

/// A folder of blobs.
pub struct Blobs(PathBuf);

impl Blobs {
    /// The blobs in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Deletes the files that `keep` does not claim: a crash may leave some.
    pub fn sweep(&self, keep: impl Fn(Hash) -> Result<bool, Fault>) -> Result<(), Fault> {
        let folder = &self.0;
        fs::create_dir_all(folder).map_err(fault(folder))?;
        for entry in fs::read_dir(folder).map_err(fault(folder))? {
            let entry = entry.map_err(fault(folder))?;
            if !entry.file_name().to_string_lossy().parse().map_or(Ok(false), &keep)? {
                fs::remove_file(entry.path()).map_err(fault(&entry.path()))?;
            }
        }
        Ok(())
    }

    /// Where the blob with this hash is, if it is there.
    pub fn path(&self, hash: Hash) -> PathBuf {
        self.0.join(hash.to_string())
    }

    /// Stores `bytes`, whose hash is `hash`, on disk.
    pub fn put(&self, hash: Hash, bytes: &[u8]) -> Result<(), Fault> {
        if self.path(hash).exists() { Ok(()) } else { write_durably(&self.path(hash), bytes) }
    }

    /// The blob with this hash, unless it has been pruned.
    pub fn get(&self, hash: Hash) -> Result<Option<Vec<u8>>, Fault> {
        let path = self.path(hash);
        match fs::read(&path) {
            Ok(bytes) if Hash::of(&bytes) == hash => Ok(Some(bytes)),
            Ok(_) => Err(Fault(format!("{} is damaged", path.display()))),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(fault(&path)(cause)),
        }
    }

    /// Prunes a blob.
    pub fn remove(&self, hash: Hash) -> Result<(), Fault> {
        let path = self.path(hash);
        fs::remove_file(&path).map_err(fault(&path))
    }
}
