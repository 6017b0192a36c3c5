//! The node's side: a [`Worker`] that stands for all those on the queue.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use async_nats::jetstream::stream::LastRawMessageErrorKind::NoMessageFound;
use fhenode_ledger::lock;
use fhenode_types::state::Fault;
use fhenode_types::{Account, Address, Attested, Genesis, Hash, encode};
use futures_util::StreamExt;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::{BEAT, Bus, Object, Order, Report, SILENCE};
use crate::{Job, Lane, Outputs, Worker};

type Verdict = Result<Object, String>;

#[derive(Default)]
struct Heard {
    /// When each worker last spoke, and its lanes.
    workers: HashMap<u64, (Instant, Vec<Lane>)>,
    /// The jobs that are waited for.
    jobs: HashMap<Hash, mpsc::Sender<Verdict>>,
}

/// The workers on a NATS server.
pub struct Queue {
    runtime: Runtime,
    bus: Bus,
    validator: Account,
    heard: Arc<Mutex<Heard>>,
}

async fn listen(
    mut reports: async_nats::Subscriber,
    signer: Address,
    chain_id: Hash,
    heard: Arc<Mutex<Heard>>,
) {
    while let Some(message) = reports.next().await {
        match Report::open(&message.payload, signer, chain_id) {
            Some(Report::Alive { worker, lanes }) => {
                if lock(&heard).workers.insert(worker, (Instant::now(), lanes)).is_none() {
                    tracing::info!(worker, "a worker has joined");
                }
            }
            Some(Report::Done { job, outputs }) => {
                _ = lock(&heard).jobs.get(&job).map(|waiter| waiter.try_send(outputs))
            }
            None => tracing::debug!("ignored a report that no worker signed"),
        }
    }
}

impl Queue {
    /// Connects, and drops an earlier run's orders. It blocks.
    pub fn connect(url: &str, genesis: &Genesis, validator: Account) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("nats")
            .enable_all()
            .build()?;
        let heard = Arc::<Mutex<Heard>>::default();
        let bus = runtime.block_on(async {
            let bus = Bus::connect(url, genesis.chain_id).await?;
            bus.open().await?.0.purge().await?;
            let reports = bus.client.subscribe(bus.reports()).await?;
            tokio::spawn(listen(reports, genesis.worker, genesis.chain_id, heard.clone()));
            anyhow::Ok(bus)
        })?;
        Ok(Self { runtime, bus, validator, heard })
    }

    /// Keeps the job queued until it has a result. An error is the queue's, and passes.
    async fn attempt(
        &self,
        lane: Lane,
        job: Object,
        bytes: &[u8],
        verdicts: &mut mpsc::Receiver<Verdict>,
    ) -> Result<Result<Outputs, Fault>> {
        let ((queue, objects), subject) = (self.bus.open().await?, self.bus.orders(lane, job.hash));
        let verdict = loop {
            let queued = match queue.get_last_raw_message_by_subject(&subject).await {
                Err(cause) if cause.kind() == NoMessageFound => false,
                found => found.map(|_| true)?,
            };
            // A worker reports before it takes the order off the queue.
            if !queued && verdicts.is_empty() {
                job.put(&objects, bytes).await?;
                let order = Order(job).attest(&self.validator, self.bus.chain_id);
                self.bus.jetstream.publish(subject.clone(), order.into()).await?.await?;
            }
            if let Ok(Some(verdict)) = tokio::time::timeout(2 * BEAT, verdicts.recv()).await {
                break verdict;
            }
        };
        let outputs = match verdict {
            Ok(outputs) => outputs,
            Err(cause) => return Ok(Err(Fault(format!("a worker failed: {cause}")))),
        };
        let result = outputs.get(&objects).await?;
        tokio::spawn(async move {
            for spent in [job, outputs] {
                let _ = objects.delete(spent.hash.to_string()).await;
            }
        });
        Ok(Ok(result))
    }
}

impl Worker for Queue {
    fn capacity(&self, lane: Lane) -> usize {
        let workers = &mut lock(&self.heard).workers;
        for (worker, _) in workers.extract_if(|_, (heard, _)| heard.elapsed() > SILENCE) {
            tracing::warn!(worker, "a worker has gone silent");
        }
        workers.values().filter(|(_, lanes)| lanes.contains(&lane)).count()
    }

    fn run(&self, lane: Lane, job: &Job) -> Result<Outputs, Fault> {
        let (bytes, (waiter, mut verdicts)) = (encode(job), mpsc::channel(1));
        let job = Object::of(&bytes);
        lock(&self.heard).jobs.insert(job.hash, waiter);
        let result = loop {
            match self.runtime.block_on(self.attempt(lane, job, &bytes, &mut verdicts)) {
                Ok(result) => break result,
                Err(cause) => {
                    tracing::warn!(job = %job.hash, %cause, "the queue failed; trying again")
                }
            }
            std::thread::sleep(BEAT);
        };
        lock(&self.heard).jobs.remove(&job.hash);
        result
    }
}
