//! Public keys and blobs, downloaded when first needed and checked against their hashes.

use std::sync::Arc;

use fhenode_fhe::InputKey;
use fhenode_tulva::{Packed, PublicKey, Scheme};
use fhenode_types::{Hash, Refusal, code, files};

use crate::{Client, Result};

/// What making and combining shares needs.
pub struct Committee {
    /// Tulva's tables.
    pub scheme: Scheme,
    /// Tulva's public key.
    pub key: PublicKey,
}

fn damaged(cause: impl ToString) -> Refusal {
    Refusal::new(code::NODE_FAULT, cause)
}

impl Client {
    /// A public key file that genesis pins.
    pub async fn key_file(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.http.bytes(&["keys", name], &[]).await?;
        self.genesis.check_key(name, &bytes).map(|()| bytes)
    }

    /// The key that inputs are encrypted and proven with.
    pub async fn input_key(&self) -> Result<Arc<InputKey>> {
        let load = async {
            let (public, crs) =
                (self.key_file(files::INPUT).await?, self.key_file(files::CRS).await?);
            InputKey::from_bytes(&public, &crs).map(Arc::new).map_err(damaged)
        };
        self.input_key.get_or_try_init(|| load).await.cloned()
    }

    /// The committee's public key.
    pub async fn committee(&self) -> Result<Arc<Committee>> {
        let load = async {
            let scheme = Scheme::new(self.genesis.params.clone());
            let key = PublicKey::from_bytes(&scheme, &self.key_file(files::COMMITTEE).await?)
                .map_err(damaged)?;
            Ok(Arc::new(Committee { scheme, key }))
        };
        self.committee.get_or_try_init(|| load).await.cloned()
    }

    /// The blob with this hash.
    pub async fn blob(&self, hash: Hash) -> Result<Vec<u8>> {
        let bytes = self.http.bytes(&["blobs", &hash.to_string()], &[]).await?;
        if Hash::of(&bytes) == hash {
            Ok(bytes)
        } else {
            Err(damaged(format!("the node sent another blob for {hash}")))
        }
    }

    /// A part of a blob, which its hash cannot vouch for.
    pub async fn blob_part(&self, hash: Hash, offset: usize, length: usize) -> Result<Vec<u8>> {
        let query = [("offset", Some(offset as u64)), ("length", Some(length as u64))];
        self.http.bytes(&["blobs", &hash.to_string()], &query).await
    }

    /// The Preproc output with this hash.
    pub async fn packed(&self, hash: Hash) -> Result<Packed> {
        Packed::from_bytes(&self.committee().await?.scheme, self.blob(hash).await?).map_err(damaged)
    }
}
