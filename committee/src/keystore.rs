//! One party's secrets, in a folder of files that only their owner can read.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_store::write_durably;
use fhenode_types::sealing::SealingKey;
use fhenode_types::state::Fault;
use fhenode_types::{Account, Address, Round, encode};
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// What a member holds for one epoch.
#[derive(BorshSerialize, BorshDeserialize, ZeroizeOnDrop)]
pub struct Seat {
    /// Which seat it is.
    pub index: usize,
    /// The key of the PRF that flooding noise comes from.
    pub flooding_secret: [u8; 32],
    /// Tulva's key share.
    pub share: Vec<u8>,
}

/// One party's folder.
#[derive(Clone)]
pub struct Keystore(pub PathBuf);

fn trial_file(round: Round) -> String {
    format!("epoch-{}.round-{}", round.epoch, round.number)
}

/// Overwrites a secret before removing it, as far as the file system lets that reach the disk.
fn erase(path: &Path) -> io::Result<()> {
    let mut file = fs::File::options().write(true).open(path)?;
    file.write_all(&vec![0; file.metadata()?.len() as usize])?;
    file.sync_all()?;
    fs::remove_file(path)
}

impl Keystore {
    pub(crate) fn read<T: BorshDeserialize>(&self, name: &str) -> Result<T, Fault> {
        let path = self.0.join(name);
        let value = fs::read(&path).and_then(|bytes| borsh::from_slice(&Zeroizing::new(bytes)));
        value.map_err(|cause| Fault(format!("{}: {cause}", path.display())))
    }

    pub(crate) fn write(&self, name: &str, value: &impl BorshSerialize) -> Result<(), Fault> {
        write_durably(&self.0.join(name), &Zeroizing::new(encode(value)))
    }

    /// The key that the party signs with.
    pub fn account(&self) -> Result<Account, Fault> {
        Ok(Account::from_seed(&Zeroizing::new(self.read("account.key")?)))
    }

    /// Makes and stores the key that the party signs with, and returns its address.
    pub fn create_account(&self) -> Result<Address, Fault> {
        let account = Account::generate();
        self.write("account.key", account.seed()).map(|()| account.address())
    }

    /// The member's seat in `epoch`.
    pub fn seat(&self, epoch: u64) -> Result<Seat, Fault> {
        self.read(&format!("epoch-{epoch}.share"))
    }

    /// The key that dealings for `epoch` are sealed to, made and stored on first use.
    pub(crate) fn sealing_key(&self, epoch: u64) -> Result<SealingKey, Fault> {
        self.sealing_file(&format!("epoch-{epoch}.sealing"))
    }

    /// The validator's key as the dispatch cloud, made and stored on first use.
    pub fn cloud_key(&self) -> Result<SealingKey, Fault> {
        self.sealing_file("cloud.sealing")
    }

    fn sealing_file(&self, name: &str) -> Result<SealingKey, Fault> {
        if !self.0.join(name).exists() {
            self.write(name, &*Zeroizing::new(rand::random::<[u8; 32]>()))?;
        }
        Ok(SealingKey::from_seed(&Zeroizing::new(self.read(name)?)))
    }

    /// The seat that the member has received in `round`, whether or not that is active yet.
    pub(crate) fn trial_seat(&self, round: Round) -> Result<Option<Seat>, Fault> {
        let names = [trial_file(round), format!("epoch-{}.share", round.epoch)];
        names.iter().find(|name| self.0.join(name).exists()).map(|name| self.read(name)).transpose()
    }

    pub(crate) fn set_trial_seat(&self, round: Round, seat: &Seat) -> Result<(), Fault> {
        self.write(&trial_file(round), seat)
    }

    /// Makes `round`'s share the epoch's, and erases every other secret of this and earlier epochs.
    ///
    /// That includes sealing keys, with which the dealings would give a share back. A member that
    /// is still `collecting` its share keeps the one that it needs.
    pub(crate) fn activate(&self, round: Round, collecting: bool) -> Result<(), Fault> {
        let (trial, active) =
            (self.0.join(trial_file(round)), self.0.join(format!("epoch-{}.share", round.epoch)));
        let tidy = || {
            if trial.exists() {
                fs::rename(&trial, &active)?;
                fs::File::open(&self.0)?.sync_all()?;
            }
            for entry in fs::read_dir(&self.0)? {
                let path = entry?.path();
                let epoch = path
                    .file_stem()
                    .and_then(|stem| stem.to_str()?.strip_prefix("epoch-")?.parse::<u64>().ok());
                let needed = path == active
                    || (collecting && !active.exists() && path == active.with_extension("sealing"));
                if epoch.is_some_and(|epoch| epoch <= round.epoch) && !needed {
                    erase(&path)?;
                }
            }
            io::Result::Ok(())
        };
        tidy().map_err(|cause| Fault(format!("{}: {cause}", self.0.display())))
    }

    /// Stores the member's seat in `epoch`.
    pub fn set_seat(&self, epoch: u64, seat: &Seat) -> Result<(), Fault> {
        self.write(&format!("epoch-{epoch}.share"), seat)
    }
}
