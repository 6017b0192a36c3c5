//! The figures behind `/metrics`.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use fhenode_types::api::{Coprocessor, Status};

/// What is counted as it happens. The chain's own figures are read when asked for.
pub struct Metrics {
    transactions: Family<[(&'static str, &'static str); 1], Counter>,
    pub(crate) receipt_seconds: Histogram,
    pub(crate) proof_seconds: Histogram,
    /// From claiming a job to its result.
    pub job_seconds: Histogram,
    /// The price of finished jobs.
    pub bootstraps: Counter,
    /// The jobs that are running.
    pub jobs: Gauge,
    /// The workers that can take one.
    pub workers: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let seconds = || Histogram::new(exponential_buckets(1.0 / 256.0, 2.0, 16));
        Self {
            transactions: Family::default(),
            receipt_seconds: seconds(),
            proof_seconds: seconds(),
            job_seconds: seconds(),
            bootstraps: Counter::default(),
            jobs: Gauge::default(),
            workers: Gauge::default(),
        }
    }

    pub(crate) fn count(&self, outcome: &'static str) {
        self.transactions.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn coprocessor(&self) -> Coprocessor {
        Coprocessor {
            workers: self.workers.get() as u64,
            jobs: self.jobs.get() as u64,
            done: self.bootstraps.get(),
        }
    }

    pub(crate) fn text(&self, status: &Status, waiting: usize) -> String {
        fn gauge(value: u64) -> impl Metric {
            prometheus_client::metrics::gauge::ConstGauge::new(value as i64)
        }
        let mut all = Registry::with_prefix("fhenode");
        all.register("height", "The latest block", gauge(status.height));
        all.register("epoch", "The sitting committee", gauge(status.epoch.number));
        all.register("mempool", "Users' transactions without a block", gauge(waiting as u64));
        all.register("backlog", "The price of pending work", gauge(status.backlog));
        all.register(
            "open_requests",
            "Unfinished reveals",
            gauge(status.open_requests.len() as u64),
        );
        all.register("transactions", "Transactions by outcome", self.transactions.clone());
        all.register("receipt_seconds", "From arrival to disk", self.receipt_seconds.clone());
        all.register("proof_seconds", "Checking an input list", self.proof_seconds.clone());
        all.register("job_seconds", "From claim to result", self.job_seconds.clone());
        all.register("bootstraps", "The price of finished jobs", self.bootstraps.clone());
        all.register("jobs", "Running jobs", self.jobs.clone());
        all.register("workers", "Workers that can take a job", self.workers.clone());
        let mut text = String::new();
        encode(&mut text, &all).expect("writing to memory cannot fail");
        text
    }
}
