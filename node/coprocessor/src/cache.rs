//! The most recently used ciphertexts, kept expanded. Expanding one again costs a bootstrap a digit.

use std::sync::Arc;

use fhenode_fhe::Ciphertext;
use fhenode_types::Handle;
use lru::LruCache;

/// A digit takes 8 kB.
const MAX_DIGITS: usize = 16_384;

pub struct Cache {
    values: LruCache<Handle, Arc<Ciphertext>>,
    digits: usize,
}

impl Cache {
    pub fn new() -> Self {
        Self { values: LruCache::unbounded(), digits: 0 }
    }

    pub fn get(&mut self, handle: &Handle) -> Option<Arc<Ciphertext>> {
        self.values.get(handle).cloned()
    }

    pub fn insert(&mut self, handle: Handle, value: Arc<Ciphertext>) {
        self.digits += value.len();
        self.digits -= self.values.put(handle, value).map_or(0, |old| old.len());
        while self.digits > MAX_DIGITS {
            self.digits -= self.values.pop_lru().map_or(0, |(_, old)| old.len());
        }
    }
}
