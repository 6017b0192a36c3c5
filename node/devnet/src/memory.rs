//! Whether a node fits this machine.

use anyhow::{Result, ensure};
use fhenode_tulva::Params;

/// What a node needs beside its Preproc key.
const OTHER_MEMORY: usize = 1 << 30;

/// The memory of this machine or of its control group, where the system says.
fn memory_limit() -> Option<usize> {
    let read = |path| std::fs::read_to_string(path).ok();
    let total = read("/proc/meminfo")?
        .strip_prefix("MemTotal:")?
        .split_whitespace()
        .next()?
        .parse::<usize>()
        .ok()?
        * 1024;
    Some(
        read("/sys/fs/cgroup/memory.max")
            .and_then(|text| text.trim().parse().ok())
            .unwrap_or(total)
            .min(total),
    )
}

/// Fails if a node with these parameters would not fit in this machine's memory.
pub fn check_memory(params: &Params) -> Result<()> {
    let (needed, limit) =
        (params.preproc_key_bytes().0 + OTHER_MEMORY, memory_limit().unwrap_or(usize::MAX));
    let gigabytes = |bytes: usize| bytes as f64 / 1e9;
    ensure!(
        needed <= limit,
        "a node for the set {} needs {:.1} GB of memory, and this machine has {:.1} GB",
        params.name,
        gigabytes(needed),
        gigabytes(limit)
    );
    Ok(())
}
