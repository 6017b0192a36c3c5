//! Jobs over a NATS JetStream work queue.
//!
//! The node puts a job in the object store under its hash, and queues an [`Order`] that the
//! validator signs. A worker takes it, keeps saying that it is busy, and sends a [`Report`] signed
//! with the genesis worker key. NATS gives a silent worker's order to another, and the node posts
//! again whatever NATS has lost. So NATS is trusted with nothing: it can only delay.

mod queue;
mod service;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::{ConnectOptions, ServerAddr, jetstream};
use borsh::{BorshDeserialize, BorshSerialize};
use fhenode_types::{Attested, Hash};
pub use queue::Queue;
pub use service::Service;
use tokio::io::AsyncReadExt;

use crate::Lane;

/// How often each side says that it is there, or tries again.
const BEAT: Duration = Duration::from_secs(1);
/// A worker that is silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(5);
/// For one object to go in or out.
const TRANSFER: Duration = Duration::from_secs(30);
/// NATS drops what a crash has left behind after this long.
const LIFETIME: Duration = Duration::from_secs(60 * 60);

/// Bytes in the object store.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
struct Object {
    hash: Hash,
    length: u64,
}

/// The validator's word that an object is a job.
#[derive(BorshSerialize, BorshDeserialize)]
struct Order(Object);

/// What workers tell the node.
#[derive(BorshSerialize, BorshDeserialize)]
enum Report {
    Alive { worker: u64, lanes: Vec<Lane> },
    Done { job: Hash, outputs: Result<Object, String> },
}

impl Attested for Order {
    const DOMAIN: &str = "fhenode/order/1";
}

impl Attested for Report {
    const DOMAIN: &str = "fhenode/report/1";
}

/// A connection, and one chain's names on it.
#[derive(Clone)]
struct Bus {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    chain_id: Hash,
}

impl Bus {
    /// The URL may hold a password, so no message repeats it.
    async fn connect(url: &str, chain_id: Hash) -> Result<Self> {
        let malformed = |_| anyhow!("the NATS URL is not one like nats://127.0.0.1:4222");
        let address: ServerAddr = url.parse().map_err(malformed)?;
        let options = match (address.username(), address.password()) {
            (Some(user), Some(password)) => {
                ConnectOptions::with_user_and_password(decoded(user), decoded(password))
            }
            (Some(token), None) => ConnectOptions::with_token(decoded(token)),
            _ => ConnectOptions::new(),
        };
        let place = format!("NATS at {}:{}", address.host(), address.port());
        let options = options
            .reconnect_delay_callback(|attempts| BEAT * (attempts.min(2) as u32).saturating_sub(1));
        let client = options
            .connect(address)
            .await
            .map_err(|cause| anyhow!("cannot reach {place}: {cause}"))?;
        let bus = Self { jetstream: jetstream::new(client.clone()), client, chain_id };
        bus.open()
            .await
            .with_context(|| format!("{place} gives no work queue; is JetStream on (-js)?"))?;
        Ok(bus)
    }

    fn name(&self) -> String {
        format!("fhenode-{:.16}", self.chain_id)
    }

    fn reports(&self) -> String {
        format!("{}.reports", self.name())
    }

    /// Each job has a subject of its own, so that the node can see whether it is still queued.
    fn orders(&self, lane: Lane, job: impl std::fmt::Display) -> String {
        format!("{}.orders.{lane:?}.{job}", self.name())
    }

    /// The queue and the object store, made if NATS does not have them, or no longer.
    async fn open(&self) -> Result<(Stream, ObjectStore)> {
        let queue = stream::Config {
            name: self.name(),
            subjects: vec![format!("{}.orders.>", self.name())],
            retention: RetentionPolicy::WorkQueue,
            max_age: LIFETIME,
            ..Default::default()
        };
        let objects = match self.jetstream.get_object_store(self.name()).await {
            Ok(objects) => objects,
            Err(_) => {
                let config = object_store::Config {
                    bucket: self.name(),
                    max_age: LIFETIME,
                    ..Default::default()
                };
                self.jetstream.create_object_store(config).await?
            }
        };
        Ok((self.jetstream.get_or_create_stream(queue).await?, objects))
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}

impl Object {
    fn of(bytes: &[u8]) -> Self {
        Self { hash: Hash::of(bytes), length: bytes.len() as u64 }
    }

    async fn put(self, store: &ObjectStore, mut bytes: &[u8]) -> Result<()> {
        tokio::time::timeout(TRANSFER, store.put(self.hash.to_string().as_str(), &mut bytes))
            .await??;
        Ok(())
    }

    /// Reads no more than the signed length, and decodes nothing but the signed bytes.
    async fn get<T: BorshDeserialize>(self, store: &ObjectStore) -> Result<T> {
        let mut bytes = Vec::new();
        let read = async {
            anyhow::Ok(
                store
                    .get(self.hash.to_string())
                    .await?
                    .take(self.length)
                    .read_to_end(&mut bytes)
                    .await?,
            )
        };
        tokio::time::timeout(TRANSFER, read).await??;
        ensure!(Hash::of(&bytes) == self.hash, "object {} has been altered", self.hash);
        Ok(borsh::from_slice(&bytes)?)
    }
}
