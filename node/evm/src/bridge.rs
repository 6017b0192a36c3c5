//! Following the host, and deciding what is computed when.
//!
//! A decryption computes just what it needs, at once. Every other granted result is computed
//! while no decryption waits, so that each transaction's cost can be reported.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use alloy_primitives::B256;
use anyhow::Result;
use fhenode_client::Client;
use fhenode_types::{Account, Handle, U256};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Notify, watch};

use crate::network::Network;
use crate::{Definitions, Host, Program, Signers};

/// For blocks that are mined without the bridge's knowledge.
const POLL: Duration = Duration::from_secs(1);
/// Idle work comes in batches of about this price, as a decryption shares the cores with one.
const IDLE_PRICE: u64 = 1_000;

/// What a host transaction's encrypted work took.
#[derive(serde::Serialize)]
#[allow(missing_docs)]
pub struct Cost {
    pub transaction: B256,
    pub block: u64,
    /// Trivial encryptions and inputs aside.
    pub operations: usize,
    /// What its granted results need, planned alone.
    pub bootstraps: u64,
    /// Its part of the batches that computed it. It is 0 where earlier ones had the same results.
    pub seconds: f64,
}

struct Mined {
    hash: B256,
    block: u64,
    results: Vec<Handle>,
}

#[derive(Default)]
struct Followed {
    definitions: Definitions,
    next_block: u64,
    /// The transactions whose cost is yet to be reported.
    unreported: VecDeque<Mined>,
    /// The time that computed results have taken, until it is reported.
    seconds: HashMap<Handle, f64>,
}

/// A host chain, joined to a network that computes for it.
pub struct Bridge {
    pub(crate) host: Host,
    pub(crate) network: Network,
    pub(crate) signers: Signers,
    followed: Mutex<Followed>,
    /// Told when the host may have mined.
    pub(crate) mined: Notify,
    /// Each decryption holds a receiver.
    decryptions: watch::Sender<()>,
}

impl Followed {
    /// Reads the blocks from `from` on. Only those that are new are reported.
    async fn read(&mut self, host: &Host, from: u64) -> Result<()> {
        let head = host.head().await?;
        for entry in host.logs(from, head).await? {
            let (hash, block) = (entry.transaction_hash, entry.block_number.to());
            let result = self.definitions.record(&entry.log).inspect_err(|cause| {
                tracing::warn!(transaction = %hash, %cause, "an event has no meaning");
            });
            let Some(result) = result.ok().flatten().filter(|_| block >= self.next_block) else {
                continue;
            };
            match self.unreported.back_mut().filter(|last| last.hash == hash && block == last.block)
            {
                Some(last) => last.results.push(result),
                None => self.unreported.push_back(Mined { hash, block, results: vec![result] }),
            }
        }
        self.next_block = head + 1;
        Ok(())
    }

    async fn catch_up(&mut self, host: &Host) -> Result<()> {
        self.read(host, self.next_block).await
    }
}

impl Bridge {
    /// Joins `host` to the network of `client`, on which the bridge signs as `account`.
    pub async fn new(
        host: Host,
        client: Client,
        account: Account,
        signers: Signers,
    ) -> Result<Self> {
        // What was mined before is computed only if a decryption needs it.
        let followed = Followed { next_block: host.head().await? + 1, ..Followed::default() };
        Ok(Self {
            network: Network::open(client, account).await?,
            host,
            signers,
            followed: Mutex::new(followed),
            mined: Notify::new(),
            decryptions: watch::Sender::new(()),
        })
    }

    /// Answers JSON-RPC on `listener` for ever, and reports each transaction's cost.
    pub async fn serve(self, listener: TcpListener, report: impl Fn(Cost)) -> Result<()> {
        let bridge = Arc::new(self);
        let idle = async {
            let mut complaint = String::new();
            loop {
                match bridge.work_off(&report).await.map_err(|cause| format!("{cause:#}")) {
                    Ok(true) => continue,
                    Err(cause) if cause != complaint => {
                        tracing::warn!(cause, "cannot follow the host");
                        complaint = cause;
                    }
                    _ => {}
                }
                let _ = tokio::time::timeout(POLL, bridge.mined.notified()).await;
            }
        };
        tokio::select! {
            result = crate::server::serve(listener, bridge.clone()) => result,
            never = idle => never,
        }
    }

    /// Forwards a call that takes blocks away, once their events are read.
    pub(crate) async fn rewind(&self, request: &Value) -> Result<Value> {
        let mut followed = self.followed.lock().await;
        followed.catch_up(&self.host).await?;
        let reply = self.host.forward(request).await?;
        followed.next_block = self.host.head().await? + 1;
        Ok(reply)
    }

    async fn compute(&self, targets: &[Handle]) -> Result<()> {
        let mut followed = self.followed.lock().await;
        followed.catch_up(&self.host).await?;
        let programs = match self.network.plan(&followed.definitions, targets).await {
            Ok(programs) => programs,
            // It may be from before the bridge started, or from a rewind that it did not see.
            Err(_) => {
                followed.read(&self.host, self.host.first_block().await?).await?;
                self.network.plan(&followed.definitions, targets).await?
            }
        };
        let (started, transactions) = (Instant::now(), self.network.submit(&programs).await?);
        drop(followed);
        for transaction in transactions {
            self.network.await_computed(transaction).await?;
        }
        let steps = || programs.iter().flat_map(|program| &program.steps);
        let rate = started.elapsed().as_secs_f64()
            / steps().map(|step| step.1.price()).sum::<u64>().max(1) as f64;
        let seconds = &mut self.followed.lock().await.seconds;
        steps().for_each(|(name, step)| {
            *seconds.entry(*name).or_default() += rate * step.price() as f64
        });
        Ok(())
    }

    /// The values of host handles. The caller has checked who may see them.
    pub(crate) async fn decrypt(&self, names: &[Handle]) -> Result<Vec<U256>> {
        let _priority = self.decryptions.subscribe();
        self.compute(names).await?;
        self.network.decrypt(names).await
    }

    /// Computes and reports the oldest transactions, and says whether there were any.
    async fn work_off(&self, report: &impl Fn(Cost)) -> Result<bool> {
        self.decryptions.closed().await;
        let (mut followed, mut batch, mut price) = (self.followed.lock().await, Vec::new(), 0);
        followed.catch_up(&self.host).await?;
        while price < IDLE_PRICE
            && let Some(mined) = followed.unreported.pop_front()
        {
            price += followed.definitions.price(&mined.results);
            batch.push((followed.definitions.granted(&mined.results), mined));
        }
        drop(followed);
        if batch.is_empty() {
            return Ok(false);
        }
        self.compute(&batch.iter().flat_map(|entry| entry.0.clone()).collect::<Vec<_>>()).await?;
        // A decryption may have taken a part of this batch.
        self.decryptions.closed().await;
        let followed = &mut *self.followed.lock().await;
        for (granted, Mined { hash, block, results }) in batch {
            let own: HashSet<&Handle> = results.iter().collect();
            let programs = followed.definitions.programs(&granted, &|name| !own.contains(name))?;
            report(Cost {
                transaction: hash,
                block,
                operations: results.len(),
                bootstraps: programs.iter().map(Program::bootstraps).sum(),
                seconds: results
                    .iter()
                    .filter_map(|name| followed.seconds.remove(name))
                    .fold(0.0, |sum, part| sum + part),
            });
        }
        Ok(true)
    }
}
