//! Founding a network.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fhenode_client::Progress;
use fhenode_store::write_durably;
use fhenode_tulva::Params;
use fhenode_types::{Account, FORMAT, Genesis, Hash};
use serde::Deserialize;

use crate::DataDir;
use crate::dealer::{Reusable, deal};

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
}

impl Shape {
    /// These choices, and `other`'s where these are silent.
    pub fn or(self, other: Self) -> Self {
        Self {
            threshold: self.threshold.or(other.threshold),
            members: self.members.or(other.members),
            faults: self.faults.or(other.faults),
        }
    }

    /// The parameter set, the number of seats and the number of liars tolerated.
    pub fn resolve(self) -> Result<(Params, usize, usize)> {
        let (threshold, members) = (self.threshold.unwrap_or(4), self.members.unwrap_or(8));
        let params = Params::select(threshold, members)?;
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
        };
        self.or(actual) == actual
    }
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
    let enrol = |keystore: fhenode_committee::Keystore| {
        let account = Account::generate();
        keystore.set_account(&account).map(|()| account.address())
    };
    let genesis = Genesis {
        format: FORMAT,
        chain_id: Hash(rand::random()),
        validator: enrol(folder.validator())?,
        seats: (0..members).map(|seat| enrol(folder.member(seat))).collect::<Result<_, _>>()?,
        faults,
        params: dealing.params,
        keys: dealing.keys,
    };
    // Written last, so that an interrupted genesis is simply run again.
    write_durably(&folder.genesis_file(), &serde_json::to_vec_pretty(&genesis)?)?;
    Ok(genesis)
}
