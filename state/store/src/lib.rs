//! Durable storage: one sled tree, and a folder of blobs.

mod blobs;
mod tree;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub use blobs::Blobs;
use fhenode_types::state::Fault;
pub use tree::Tree;

fn fault(path: &Path) -> impl Fn(io::Error) -> Fault {
    move |cause| Fault(format!("{}: {cause}", path.display()))
}

/// Writes a file that only its owner can read, whole or not at all, and syncs it to disk.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(fault(path))
}
