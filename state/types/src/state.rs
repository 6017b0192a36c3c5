//! Typed tables over an ordered key-value state, and an overlay that can be kept or dropped.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{Refusal, code, encode};

/// A failure of the node itself, such as a disk error. No transaction is to blame for it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::new(code::NODE_FAULT, fault)
    }
}

/// New values by key, with `None` for a deletion.
pub type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Something that tables can be read from.
pub trait State {
    /// The value at `key`.
    fn read(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault>;

    /// Every entry whose key starts with `prefix`.
    fn scan(&self, prefix: &[u8]) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Fault>;
}

fn under<'a>(
    writes: &'a Writes,
    prefix: &[u8],
) -> impl Iterator<Item = (&'a Vec<u8>, &'a Option<Vec<u8>>)> {
    writes.range(prefix.to_vec()..).take_while(move |(key, _)| key.starts_with(prefix))
}

/// Lays the `writes` whose keys start with `prefix` over `entries`.
fn lay_over(entries: &mut BTreeMap<Vec<u8>, Vec<u8>>, writes: &Writes, prefix: &[u8]) {
    for (key, value) in under(writes, prefix) {
        match value {
            Some(value) => entries.insert(key.clone(), value.clone()),
            None => entries.remove(key),
        };
    }
}

/// Applies `writes` to a state in memory. Deletions leave no mark, which scans would have to pass.
pub fn apply(state: &mut Writes, writes: impl IntoIterator<Item = (Vec<u8>, Option<Vec<u8>>)>) {
    for (key, value) in writes {
        match value {
            Some(_) => state.insert(key, value),
            None => state.remove(&key),
        };
    }
}

/// Writes alone are a state in memory.
impl State for Writes {
    fn read(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.get(key).cloned().flatten())
    }

    fn scan(&self, prefix: &[u8]) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Fault> {
        let mut entries = BTreeMap::new();
        lay_over(&mut entries, self, prefix);
        Ok(entries)
    }
}

/// Uncommitted writes on top of a state.
pub struct Overlay<'a> {
    base: &'a dyn State,
    /// What has been written so far.
    pub writes: Writes,
}

impl<'a> Overlay<'a> {
    /// An overlay with nothing written.
    pub fn new(base: &'a dyn State) -> Self {
        Self { base, writes: Writes::new() }
    }
}

impl State for Overlay<'_> {
    fn read(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        self.writes.get(key).map_or_else(|| self.base.read(key), |value| Ok(value.clone()))
    }

    fn scan(&self, prefix: &[u8]) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Fault> {
        let mut entries = self.base.scan(prefix)?;
        lay_over(&mut entries, &self.writes, prefix);
        Ok(entries)
    }
}

/// A map from `K` to `V` under a key prefix. No table's prefix may start another's.
pub struct Table<K, V>(&'static str, PhantomData<fn(K) -> V>);

impl<K: BorshSerialize, V> Table<K, V> {
    /// The table at `prefix`.
    pub const fn new(prefix: &'static str) -> Self {
        Self(prefix, PhantomData)
    }

    fn key(&self, key: &impl BorshSerialize) -> Vec<u8> {
        [self.0.as_bytes(), &encode(key)].concat()
    }

    /// The key that these stored bytes stand for, if they are of this table.
    pub fn key_in(&self, bytes: &[u8]) -> Option<K>
    where
        K: BorshDeserialize,
    {
        borsh::from_slice(bytes.strip_prefix(self.0.as_bytes())?).ok()
    }

    /// Whether `key` has a value.
    pub fn contains(&self, state: &dyn State, key: &K) -> Result<bool, Fault> {
        Ok(state.read(&self.key(key))?.is_some())
    }
}

impl<K: BorshSerialize, V: BorshSerialize + BorshDeserialize> Table<K, V> {
    fn decode<T: BorshDeserialize>(&self, bytes: &[u8]) -> Result<T, Fault> {
        borsh::from_slice(bytes)
            .map_err(|cause| Fault(format!("an entry of {} is damaged: {cause}", self.0)))
    }

    /// The value at `key`.
    pub fn get(&self, state: &dyn State, key: &K) -> Result<Option<V>, Fault> {
        state.read(&self.key(key))?.map(|bytes| self.decode(&bytes)).transpose()
    }

    /// The value at `key`, whose absence would be damage.
    pub fn require(&self, state: &dyn State, key: &K) -> Result<V, Fault> {
        self.get(state, key)?.ok_or_else(|| {
            Fault(format!("the entry {}{} is missing", self.0, hex::encode(encode(key))))
        })
    }

    /// Sets the value at `key`.
    pub fn set(&self, state: &mut Overlay, key: &K, value: &V) {
        state.writes.insert(self.key(key), Some(encode(value)));
    }

    /// Deletes the value at `key`.
    pub fn remove(&self, state: &mut Overlay, key: &K) {
        state.writes.insert(self.key(key), None);
    }

    /// What `writes` do to this table, with `None` for a deletion.
    pub fn changes(&self, writes: &Writes) -> Result<Vec<(K, Option<V>)>, Fault>
    where
        K: BorshDeserialize,
    {
        let decode = |(key, value): (&Vec<u8>, &Option<Vec<u8>>)| {
            Ok((
                self.decode(&key[self.0.len()..])?,
                value.as_ref().map(|value| self.decode(value)).transpose()?,
            ))
        };
        under(writes, self.0.as_bytes()).map(decode).collect()
    }

    /// The entries whose keys begin with the fields `leading`. `&()` selects all.
    pub fn entries(
        &self,
        state: &dyn State,
        leading: &impl BorshSerialize,
    ) -> Result<BTreeMap<K, V>, Fault>
    where
        K: BorshDeserialize + Ord,
    {
        let decode = |(key, value): (Vec<u8>, Vec<u8>)| {
            Ok((self.decode(&key[self.0.len()..])?, self.decode(&value)?))
        };
        state.scan(&self.key(leading))?.into_iter().map(decode).collect()
    }
}
