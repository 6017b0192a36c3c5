//! Founding a network.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fhenode_client::Progress;
use fhenode_store::write_durably;
use fhenode_tulva::Params;
use fhenode_types::{Account, Address, FORMAT, Genesis, Hash};
use serde::Deserialize;

use crate::DataDir;
use crate::dealer::{Reusable, deal};

/// The account that genesis makes for the administrator.
pub const ADMINISTRATOR: &str = "administrator";
/// Candidates beyond the seats, so that a rotation changes who sits.
const SPARES: usize = 4;
/// What a node needs beside its Preproc key.
const OTHER_MEMORY: usize = 1 << 30;

/// The committee's size, as far as someone has chosen it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Shares needed to decrypt. The default is 4.
    pub threshold: Option<usize>,
    /// Seats. The default is 8.
    pub members: Option<usize>,
    /// Liars to tolerate. The default is as many as fit, up to 2, or 1 past a threshold of 16.
    pub faults: Option<usize>,
    /// The degree of Tulva's ring: 256, or 2048 for large requests.
    pub ring: Option<usize>,
    /// Blocks after which a rotation begins by itself.
    pub epoch_blocks: Option<u64>,
    /// Whether the network is the Solidity bridge's.
    #[serde(skip)]
    pub solidity: bool,
}

impl Shape {
    /// These choices, and `other`'s where these are silent.
    pub fn or(self, other: Self) -> Self {
        Self {
            threshold: self.threshold.or(other.threshold),
            members: self.members.or(other.members),
            faults: self.faults.or(other.faults),
            ring: self.ring.or(other.ring),
            epoch_blocks: self.epoch_blocks.or(other.epoch_blocks),
            solidity: self.solidity,
        }
    }

    /// The parameter set, the number of seats and the number of liars tolerated.
    pub fn resolve(self) -> Result<(Params, usize, usize)> {
        let (threshold, members) = (self.threshold.unwrap_or(4), self.members.unwrap_or(8));
        let params = Params::select(threshold, members, self.ring.unwrap_or(256))?;
        ensure!(self.epoch_blocks != Some(0), "an epoch lasts at least one block");
        let room = (members - threshold) / 2;
        let faults = self.faults.unwrap_or(room.min(if threshold <= 16 { 2 } else { 1 }));
        ensure!(
            faults <= room,
            "{threshold} of {members} can outvote at most {room} liars, not {faults}"
        );
        Ok((params, members, faults))
    }

    /// Whether `genesis` has everything that was chosen.
    pub fn admits(self, genesis: &Genesis) -> bool {
        let actual = Self {
            threshold: Some(genesis.params.threshold),
            members: Some(genesis.seats.len()),
            faults: Some(genesis.faults),
            ring: Some(genesis.params.degree),
            epoch_blocks: genesis.epoch_blocks,
            solidity: genesis.solidity,
        };
        self.or(actual) == actual
    }
}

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

/// Founds a network in `folder`. With `reuse`, its keys are those of the dealing in that folder.
///
/// The calling process holds the FHE secret key meanwhile, and should exit afterwards.
pub fn create_genesis(
    folder: &DataDir,
    shape: Shape,
    reuse: Option<&Path>,
    progress: &Progress,
) -> Result<Genesis> {
    let (params, members, faults) = shape.resolve()?;
    let _turn = claim(folder)?;
    if folder.keys().is_symlink() {
        std::fs::remove_file(folder.keys())?;
    }
    let dealing = match reuse.map(Reusable) {
        None => deal(&params, members, &folder.keys(), |seat| folder.member(seat), progress)?,
        Some(kept) => {
            let dealing = kept.open(&params, members, progress)?;
            std::os::unix::fs::symlink(kept.public().canonicalize()?, folder.keys())
                .with_context(|| format!("cannot link {}", folder.keys().display()))?;
            (0..members).try_for_each(|seat| {
                folder.member(seat).set_seat(0, &kept.keystore(seat).seat(0)?)
            })?;
            dealing
        }
    };
    let candidates = (0..members + SPARES)
        .map(|number| enrol(folder.member(number)))
        .collect::<Result<Vec<_>>>()?;
    let (seats, epoch_blocks) = (candidates[..members].to_vec(), shape.epoch_blocks);
    save(
        folder,
        Genesis {
            seats,
            candidates,
            epoch_blocks,
            faults,
            keys: dealing.keys,
            solidity: shape.solidity,
            ..bare(folder, params)?
        },
    )
}

/// Founds a network that runs dispatch alone. It has no FHE keys and no committee, so it starts
/// at once and in little memory.
pub fn create_dispatch_genesis(folder: &DataDir) -> Result<Genesis> {
    let _turn = claim(folder)?;
    save(folder, bare(folder, Shape::default().resolve()?.0)?)
}

/// Locks a folder that holds no network.
fn claim(folder: &DataDir) -> Result<std::fs::File> {
    std::fs::create_dir_all(&folder.0)
        .with_context(|| format!("cannot create {}", folder.0.display()))?;
    let turn = std::fs::File::open(&folder.0)?;
    turn.lock()?;
    // New keys would make whatever is stored here unreadable.
    ensure!(
        !folder.is_founded() && !folder.0.join("chain").exists(),
        "{} already holds a network",
        folder.0.display()
    );
    Ok(turn)
}

fn enrol(keystore: fhenode_committee::Keystore) -> Result<Address> {
    let account = Account::generate();
    keystore.set_account(&account)?;
    Ok(account.address())
}

fn bare(folder: &DataDir, params: Params) -> Result<Genesis> {
    Ok(Genesis {
        format: FORMAT,
        chain_id: Hash(rand::random()),
        validator: enrol(folder.validator())?,
        worker: enrol(folder.worker())?,
        cloud_key: folder.validator().cloud_key()?.public(),
        administrator: folder.wallet().create(ADMINISTRATOR)?.address(),
        seats: Vec::new(),
        candidates: Vec::new(),
        epoch_blocks: None,
        solidity: false,
        faults: 0,
        params,
        keys: Default::default(),
    })
}

/// This file is written last, so that an interrupted genesis is simply run again.
fn save(folder: &DataDir, genesis: Genesis) -> Result<Genesis> {
    write_durably(&folder.genesis_file(), &serde_json::to_vec_pretty(&genesis)?)?;
    Ok(genesis)
}
