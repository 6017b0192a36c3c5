//! A member's secrets, in a folder of files that only their owner can read.

use std::path::PathBuf;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_store::write_durably;
use fhenode_types::state::Fault;
use fhenode_types::{Account, encode};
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

/// One member's folder.
#[derive(Clone)]
pub struct Keystore(pub PathBuf);

impl Keystore {
    fn read<T: BorshDeserialize>(&self, name: &str) -> Result<T, Fault> {
        let path = self.0.join(name);
        let value =
            std::fs::read(&path).and_then(|bytes| borsh::from_slice(&Zeroizing::new(bytes)));
        value.map_err(|cause| Fault(format!("{}: {cause}", path.display())))
    }

    fn write(&self, name: &str, value: &impl BorshSerialize) -> Result<(), Fault> {
        write_durably(&self.0.join(name), &Zeroizing::new(encode(value)))
    }

    /// The key that the member signs with.
    pub fn account(&self) -> Result<Account, Fault> {
        Ok(Account::from_seed(&Zeroizing::new(self.read("account.key")?)))
    }

    /// Stores the key that the member signs with.
    pub fn set_account(&self, account: &Account) -> Result<(), Fault> {
        self.write("account.key", account.seed())
    }

    /// The member's seat in `epoch`.
    pub fn seat(&self, epoch: u64) -> Result<Seat, Fault> {
        self.read(&format!("epoch-{epoch}.share"))
    }

    /// Stores the member's seat in `epoch`.
    pub fn set_seat(&self, epoch: u64, seat: &Seat) -> Result<(), Fault> {
        self.write(&format!("epoch-{epoch}.share"), seat)
    }
}
