//! A worker process's side: taking orders, and reporting.

use std::sync::Arc;

use anyhow::Result;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::object_store::ObjectStore;
use async_nats::jetstream::{AckKind, Message};
use fhenode_types::{Account, Address, Attested, Genesis, encode};
use futures_util::StreamExt;
use tokio::task::{JoinError, JoinSet};

use super::{BEAT, Bus, Object, Order, Report, SILENCE};
use crate::{Job, Lane, Worker};

/// A worker's connection to the queue.
#[derive(Clone)]
pub struct Service {
    bus: Bus,
    validator: Address,
    key: Account,
}

impl Service {
    /// Connects. `key` must be the worker key that `genesis` names.
    pub async fn connect(url: &str, genesis: &Genesis, key: Account) -> Result<Self> {
        anyhow::ensure!(
            key.address() == genesis.worker,
            "the worker key is not the one that genesis names"
        );
        Ok(Self {
            bus: Bus::connect(url, genesis.chain_id).await?,
            validator: genesis.validator,
            key,
        })
    }

    /// Runs the jobs of every lane that `worker` serves, and outlasts the queue's absences.
    pub async fn serve(self, worker: Arc<dyn Worker>) -> Result<()> {
        let lanes: Vec<Lane> =
            Lane::ALL.into_iter().filter(|&lane| worker.capacity(lane) > 0).collect();
        let mut tasks = JoinSet::new();
        for &lane in &lanes {
            let (service, worker) = (self.clone(), worker.clone());
            tasks.spawn(async move {
                loop {
                    match service.take_orders(&worker, lane).await {
                        Err(cause) if cause.is::<JoinError>() => {
                            return Err(cause.context("a job panicked"));
                        }
                        Err(cause) => {
                            tracing::warn!(?lane, %cause, "the queue failed; trying again")
                        }
                        Ok(()) => {}
                    }
                    tokio::time::sleep(BEAT).await;
                }
            });
        }
        let alive = Report::Alive { worker: rand::random::<u32>().into(), lanes };
        tasks.spawn(async move {
            loop {
                let _ = self.report(&alive).await;
                tokio::time::sleep(BEAT).await;
            }
        });
        tasks.join_next().await.unwrap_or(Ok(Ok(())))?
    }

    async fn report(&self, report: &Report) -> Result<()> {
        let message = report.attest(&self.key, self.bus.chain_id);
        Ok(self.bus.client.publish(self.bus.reports(), message.into()).await?)
    }

    async fn take_orders(&self, worker: &Arc<dyn Worker>, lane: Lane) -> Result<()> {
        let ((queue, objects), name) = (self.bus.open().await?, format!("{lane:?}"));
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: self.bus.orders(lane, "*"),
            ack_wait: SILENCE,
            ..Default::default()
        };
        let mut consumer: PullConsumer = queue.get_or_create_consumer(&name, config).await?;
        loop {
            // One at a time, so that no order waits here while another worker is idle.
            let mut batch = consumer.batch().max_messages(1).expires(2 * BEAT).messages().await?;
            let Some(message) = batch.next().await else {
                // It fails if NATS has lost the consumer.
                consumer.info().await?;
                continue;
            };
            let message = message.map_err(anyhow::Error::from_boxed)?;
            let outcome = match Order::open(&message.payload, self.validator, self.bus.chain_id) {
                Some(Order(job)) => tokio::select! {
                    outcome = self.perform(worker, lane, job, &objects) => outcome,
                    never = hold(&message) => never,
                },
                None => {
                    tracing::debug!("dropped an order that the validator did not sign");
                    Ok(())
                }
            };
            // Even after a failure: the node posts the job again, with its object, if it needs it.
            message.ack().await.map_err(anyhow::Error::from_boxed)?;
            outcome?;
        }
    }

    async fn perform(
        &self,
        worker: &Arc<dyn Worker>,
        lane: Lane,
        order: Object,
        objects: &ObjectStore,
    ) -> Result<()> {
        let (job, worker): (Job, _) = (order.get(objects).await?, worker.clone());
        tracing::info!(?lane, job = %order.hash, "a job begins");
        let outputs = match tokio::task::spawn_blocking(move || worker.run(lane, &job)).await? {
            Ok(outputs) => {
                let bytes = encode(&outputs);
                let object = Object::of(&bytes);
                Ok(object.put(objects, &bytes).await.map(|()| object)?)
            }
            Err(fault) => Err(fault.to_string()),
        };
        self.report(&Report::Done { job: order.hash, outputs }).await
    }
}

/// Keeps NATS from giving the order to another worker.
async fn hold(order: &Message) -> Result<()> {
    loop {
        tokio::time::sleep(BEAT).await;
        let _ = order.ack_with(AckKind::Progress).await;
    }
}
