//! The service that hands jobs to the worker, as many as each lane can take.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use fhenode_ledger::tables::Position;
use fhenode_ledger::{Ledger, lock};
use fhenode_types::Handle;
use fhenode_types::state::Fault;

use crate::{Job, Lane, Worker, evaluation, reveals};

/// A look that found nothing is followed by a rest this many times as long.
const PACE: u32 = 20;

/// What the running jobs have taken.
#[derive(Default)]
struct Claims {
    works: BTreeSet<Position>,
    requests: HashSet<Vec<Handle>>,
    running: [usize; Lane::ALL.len()],
}

/// What a job's outputs are, and what it finishes.
pub enum Claim {
    Works { positions: Vec<Position>, outputs: Vec<Handle> },
    Requests(Vec<Vec<Handle>>),
}

pub struct Task {
    pub job: Job,
    pub claim: Claim,
    pub price: u64,
}

impl Claims {
    fn take(&mut self, lane: Lane, claim: &Claim) {
        self.running[lane as usize] += 1;
        match claim {
            Claim::Works { positions, .. } => self.works.extend(positions),
            Claim::Requests(requests) => self.requests.extend(requests.iter().cloned()),
        }
    }

    fn release(&mut self, lane: Lane, claim: &Claim) {
        self.running[lane as usize] -= 1;
        match claim {
            Claim::Works { positions, .. } => self.works.retain(|at| !positions.contains(at)),
            Claim::Requests(requests) => {
                self.requests.retain(|handles| !requests.contains(handles))
            }
        }
    }
}

struct Scheduler {
    worker: Arc<dyn Worker>,
    claims: Mutex<Claims>,
}

impl Scheduler {
    fn claim(&self, ledger: &Ledger, lane: Lane) -> Result<Option<Task>, Fault> {
        let mut claims = lock(&self.claims);
        let free = |lane| self.worker.capacity(lane).saturating_sub(claims.running[lane as usize]);
        let (takers, spare) = (free(lane), free(Lane::Oldest));
        if takers == 0 || (lane == Lane::Shortest && spare > 0) {
            return Ok(None);
        }
        let task = ledger.view_load(|state, load| match lane {
            Lane::Preproc => reveals::claim(state, load, &claims.requests, takers),
            _ => evaluation::claim(ledger, state, load, &claims.works, lane, takers),
        })?;
        Ok(task.inspect(|task| claims.take(lane, &task.claim)))
    }

    fn perform(&self, ledger: &Ledger, lane: Lane, task: Task) -> Result<(), Fault> {
        let (Task { job, claim, price }, started) = (task, Instant::now());
        ledger.metrics.jobs.inc();
        let results = match &job {
            Job::Evaluate(evaluation) if evaluation.outputs.is_empty() => Vec::new(),
            job => self.worker.run(lane, job)?,
        };
        let seconds = started.elapsed().as_secs_f64();
        tracing::debug!(?lane, price, seconds, "a job is done");
        ledger.metrics.job_seconds.observe(seconds);
        ledger.metrics.bootstraps.inc_by(price);
        ledger.metrics.jobs.dec();
        ledger.update(|update| match &claim {
            Claim::Works { positions, outputs } => {
                evaluation::store(update, positions, outputs, results)
            }
            Claim::Requests(requests) => reveals::store(update, requests, results),
        })?;
        lock(&self.claims).release(lane, &claim);
        ledger.wake();
        Ok(())
    }
}

pub fn start(ledger: &Arc<Ledger>, worker: Arc<dyn Worker>) -> Result<(), Fault> {
    let (scheduler, spawner) =
        (Arc::new(Scheduler { worker, claims: Mutex::default() }), ledger.clone());
    ledger.start_service("scheduler", move |ledger| {
        ledger.metrics.workers.set(scheduler.worker.capacity(Lane::Oldest) as i64);
        let (started, mut idle) = (Instant::now(), true);
        for lane in Lane::ALL {
            while let Some(task) = scheduler.claim(ledger, lane)? {
                let scheduler = scheduler.clone();
                spawner.spawn("job", move |ledger| scheduler.perform(ledger, lane, task))?;
                idle = false;
            }
        }
        if idle {
            std::thread::sleep(
                (PACE * started.elapsed()).min(std::time::Duration::from_millis(200)),
            );
        }
        evaluation::prune_when_idle(ledger)
    })
}
