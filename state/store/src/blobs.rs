//! Bulk data, one file for each hash.
//!
//! Blobs stay out of sled, which would copy them again whenever it rewrites a neighbour's page.

use std::fs;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use fhenode_types::Hash;
use fhenode_types::state::Fault;

use crate::{fault, write_durably};

/// A folder of blobs.
pub struct Blobs(PathBuf);

impl Blobs {
    /// Opens `folder`, and deletes the files that `keep` does not claim: a crash may leave some.
    pub fn open(folder: &Path, keep: impl Fn(Hash) -> Result<bool, Fault>) -> Result<Self, Fault> {
        fs::create_dir_all(folder).map_err(fault(folder))?;
        for entry in fs::read_dir(folder).map_err(fault(folder))? {
            let entry = entry.map_err(fault(folder))?;
            if !entry.file_name().to_string_lossy().parse().map_or(Ok(false), &keep)? {
                fs::remove_file(entry.path()).map_err(fault(&entry.path()))?;
            }
        }
        Ok(Self(folder.into()))
    }

    fn path(&self, hash: Hash) -> PathBuf {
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

    /// Up to `length` bytes of a blob from `offset` on, which its hash cannot vouch for.
    pub fn part(&self, hash: Hash, offset: u64, length: u64) -> Result<Option<Vec<u8>>, Fault> {
        let (path, mut bytes) = (self.path(hash), Vec::new());
        let read = |mut file: fs::File| {
            file.seek(SeekFrom::Start(offset.min(file.metadata()?.len())))?;
            file.take(length).read_to_end(&mut bytes)
        };
        match fs::File::open(&path).and_then(read) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(|_| Some(bytes)).map_err(fault(&path)),
        }
    }

    /// Prunes a blob.
    pub fn remove(&self, hash: Hash) -> Result<(), Fault> {
        let path = self.path(hash);
        fs::remove_file(&path).map_err(fault(&path))
    }
}
