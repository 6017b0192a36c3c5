//! A contract's storage: public maps, counted slots for encrypted values, and blobs.

use std::marker::PhantomData;

use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_types::encode;

use crate::runtime::tables::{Place, SLOTS, VALUES};
use crate::{Context, Encrypted, Hash, Refusal, Result, code, require};

fn place(cx: &Context, field: &str, key: &impl BorshSerialize) -> Place {
    (cx.this(), field.into(), encode(key))
}

fn unset(field: &str) -> Refusal {
    Refusal::new(code::NOT_FOUND, format!("`{field}` has no such entry"))
}

/// Public values by key. Use the key `()` for a single value.
pub struct Map<K, V>(&'static str, PhantomData<fn(K) -> V>);

impl<K: BorshSerialize, V: BorshSerialize + BorshDeserialize> Map<K, V> {
    /// The map stored under `name`, which must be unique within the contract.
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    /// The value at `key`.
    pub fn get(&self, cx: &Context, key: K) -> Result<Option<V>> {
        let bytes = VALUES.get(&cx.run.state, &place(cx, self.0, &key))?;
        let other_type =
            |_| Refusal::new(code::MALFORMED, format!("`{}` was stored with another type", self.0));
        Ok(bytes.map(|bytes| borsh::from_slice(&bytes)).transpose().map_err(other_type)?)
    }

    /// The value at `key`, which must be there.
    pub fn at(&self, cx: &Context, key: K) -> Result<V> {
        Ok(self.get(cx, key)?.ok_or_else(|| unset(self.0))?)
    }

    /// Sets the value at `key`.
    pub fn set(&self, cx: &mut Context, key: K, value: V) {
        let place = place(cx, self.0, &key);
        VALUES.set(&mut cx.run.state, &place, &encode(&value));
    }
}

/// Encrypted values by key. A value is kept, and the contract may use it, while a slot holds it.
pub struct Slots<K>(&'static str, PhantomData<fn(K)>);

impl<K: BorshSerialize> Slots<K> {
    /// The slots stored under `name`, which must be unique within the contract.
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    /// The value at `key`.
    pub fn get(&self, cx: &Context, key: K) -> Result<Option<Encrypted>> {
        Ok(SLOTS.get(&cx.run.state, &place(cx, self.0, &key))?.map(Encrypted))
    }

    /// The value at `key`, which must be there.
    pub fn at(&self, cx: &Context, key: K) -> Result<Encrypted> {
        Ok(self.get(cx, key)?.ok_or_else(|| unset(self.0))?)
    }

    /// The value at `key`, or else a zero of the contract's width.
    pub fn or_zero(&self, cx: &mut Context, key: K) -> Result<Encrypted> {
        self.get(cx, key)?.map_or_else(|| cx.cast(0, cx.bits()?), Ok)
    }

    /// Stores `value` at `key`.
    pub fn set(&self, cx: &mut Context, key: K, value: Encrypted) -> Result<()> {
        cx.allow(value, cx.this())?;
        let place = place(cx, self.0, &key);
        if let Some(old) = SLOTS.get(&cx.run.state, &place)? {
            cx.run.count_use(old, -1)?;
        }
        SLOTS.set(&mut cx.run.state, &place, &value.0);
        Ok(cx.run.count_use(value.0, 1)?)
    }

    /// Empties the slot at `key`. Its value stays usable for the rest of this transaction.
    pub fn take(&self, cx: &mut Context, key: K) -> Result<Encrypted> {
        let place = place(cx, self.0, &key);
        let value = self.at(cx, key)?;
        SLOTS.remove(&mut cx.run.state, &place);
        cx.run.count_use(value.0, -1)?;
        Ok(value)
    }
}

/// Bulk data by key. The contract sees only hashes, and the node serves a blob while one is stored.
pub struct Blobs<K>(Map<K, Hash>);

impl<K: BorshSerialize + Copy> Blobs<K> {
    /// The blobs stored under `name`, which must be unique within the contract.
    pub const fn new(name: &'static str) -> Self {
        Self(Map::new(name))
    }

    /// The hash at `key`.
    pub fn get(&self, cx: &Context, key: K) -> Result<Option<Hash>> {
        self.0.get(cx, key)
    }

    /// Keeps the transaction's own blob at `key`.
    pub fn set(&self, cx: &mut Context, key: K, blob: Hash) -> Result<()> {
        require(cx.run.scene.blob == Some(blob), code::BAD_INPUT, "the blob was not sent")?;
        self.clear(cx, key)?;
        cx.run.blob_holds += 1;
        self.0.set(cx, key, blob);
        Ok(())
    }

    /// Lets the blob at `key`, if any, be pruned.
    pub fn clear(&self, cx: &mut Context, key: K) -> Result<()> {
        if let Some(old) = self.get(cx, key)? {
            let place = place(cx, self.0.0, &key);
            VALUES.remove(&mut cx.run.state, &place);
            cx.run.released_blobs.push(old);
        }
        Ok(())
    }
}
