//! The sled tree, with the syncing that sled leaves out.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use fhenode_types::state::{Fault, State, Writes};

use crate::fault;

const CACHE_BYTES: u64 = 32 << 20;

/// An ordered map on disk, changed one atomic batch at a time.
pub struct Tree {
    db: sled::Db,
    folder: PathBuf,
    /// The files of large pages that are known to be on disk.
    synced: HashSet<PathBuf>,
    /// Why it serves nothing more. After a failed write, sled may hold what the disk does not.
    closed: Option<Fault>,
}

impl Tree {
    /// Opens or creates the tree in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Fault> {
        let config =
            sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let db = config.open().map_err(|cause| {
            match cause.to_string().contains("could not acquire lock") {
                true => Fault(format!("{} is in use by another node", folder.display())),
                false => fault(folder)(cause.into()),
            }
        })?;
        Ok(Self { db, folder: folder.into(), synced: HashSet::new(), closed: None })
    }

    /// Applies `writes` all together, and returns once they would survive a power cut.
    pub fn commit(&mut self, writes: Writes) -> Result<(), Fault> {
        let mut batch = sled::Batch::default();
        for (key, value) in writes {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        let written = self.db()?.apply_batch(batch).map_err(Into::into).and_then(|()| self.sync());
        self.closed = written.err().map(|cause| self.fault(cause));
        self.db().map(drop)
    }

    /// Refuses every later read and write.
    pub fn close(&mut self) {
        self.closed.get_or_insert(Fault("the node is shutting down".into()));
    }

    /// Every key, in order.
    pub fn keys(&self) -> impl Iterator<Item = Result<Vec<u8>, Fault>> {
        self.db
            .iter()
            .keys()
            .map(|key| key.map(|key| key.to_vec()).map_err(|cause| self.fault(cause)))
    }

    fn db(&self) -> Result<&sled::Db, Fault> {
        self.closed.clone().map_or(Ok(&self.db), Err)
    }

    /// On Linux, sled's flush only calls `sync_file_range`, and it never syncs the files that
    /// large pages spill to.
    fn sync(&mut self) -> io::Result<()> {
        self.db.flush()?;
        let spill = self.folder.join("blobs");
        let present = fs::read_dir(&spill)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<HashSet<_>>>()?;
        for path in present.difference(&self.synced) {
            match File::open(path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                file => file?.sync_all()?,
            }
        }
        if present != self.synced {
            File::open(spill)?.sync_all()?;
            self.synced = present;
        }
        File::open(self.folder.join("db"))?.sync_all()
    }

    fn fault(&self, cause: impl Into<io::Error>) -> Fault {
        fault(&self.folder)(cause.into())
    }
}

impl State for Tree {
    fn read(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.db()?.get(key).map_err(|cause| self.fault(cause))?.map(|value| value.to_vec()))
    }

    fn scan(&self, prefix: &[u8]) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Fault> {
        let entries = self
            .db()?
            .scan_prefix(prefix)
            .map(|entry| entry.map(|(key, value)| (key.to_vec(), value.to_vec())));
        entries.collect::<Result<_, _>>().map_err(|cause| self.fault(cause))
    }
}
