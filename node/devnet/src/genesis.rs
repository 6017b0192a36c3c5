//! Founding a network.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fhenode_client::Progress;
use fhenode_store::write_durably;
use fhenode_tulva::Params;
use fhenode_types::{FORMAT, Genesis, Hash};

use crate::dealer::{Reusable, deal};
use crate::{DataDir, Shape};

/// The account that genesis makes for the administrator.
pub const ADMINISTRATOR: &str = "administrator";
/// Candidates beyond the seats, so that a rotation changes who sits.
const SPARES: usize = 4;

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
        .map(|number| folder.member(number).create_account())
        .collect::<Result<Vec<_>, _>>()?;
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

fn bare(folder: &DataDir, params: Params) -> Result<Genesis> {
    Ok(Genesis {
        format: FORMAT,
        chain_id: Hash(rand::random()),
        validator: folder.validator().create_account()?,
        worker: folder.worker().create_account()?,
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
