//! The worker that computes in this process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fhenode_fhe::{Ciphertext, Engine, InputKey};
use fhenode_ledger::lock;
use fhenode_tulva::{Lwe, PreprocKey, Scheme};
use fhenode_types::state::Fault;
use fhenode_types::work::Plan;
use fhenode_types::{Handle, Hash};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cache::Cache;
use crate::{Evaluation, Job, Lane, Outputs, Stored, Worker, fault};

/// Blocks, proofs and members come before bootstraps when they compete for a core.
const NICENESS: i32 = 10;

type Values = HashMap<Handle, Arc<Ciphertext>>;

/// The expanded public keys, and a cache of expanded ciphertexts.
pub struct LocalWorker {
    engine: Engine,
    input_key: Arc<InputKey>,
    scheme: Scheme,
    preproc_key: Option<PreprocKey>,
    cache: Mutex<Cache>,
    /// One for each lane, so that the system shares the cores however long each one's batches are.
    pools: Vec<ThreadPool>,
}

impl LocalWorker {
    /// A worker with an empty cache, and `threads` for each job, or one a core if that is 0.
    /// Without a Preproc key it only evaluates.
    pub fn new(
        engine: Engine,
        input_key: Arc<InputKey>,
        scheme: Scheme,
        preproc_key: Option<PreprocKey>,
        threads: usize,
    ) -> Result<Self, Fault> {
        let cache = Mutex::new(Cache::new());
        let pool = |_| {
            // On Linux, this lowers the calling thread alone.
            let yielding = |_| _ = rustix::process::nice(NICENESS);
            ThreadPoolBuilder::new()
                .num_threads(threads)
                .thread_name(|_| "fhe".into())
                .start_handler(yielding)
                .build()
        };
        let pools = Lane::ALL.iter().map(pool).collect::<Result<_, _>>().map_err(fault)?;
        Ok(Self { engine, input_key, scheme, preproc_key, cache, pools })
    }

    fn cache(&self) -> std::sync::MutexGuard<'_, Cache> {
        lock(&self.cache)
    }

    fn expand(&self, stored: &Stored) -> Result<Values, Fault> {
        let cached = |handle: &Handle| Some((*handle, self.cache().get(handle)?));
        let mut values: Values = stored.keys().filter_map(cached).collect();
        let missing = stored.iter().filter(|(handle, _)| !values.contains_key(handle));
        let (handles, bytes): (Vec<Handle>, Vec<&[u8]>) =
            missing.map(|(handle, bytes)| (*handle, &bytes[..])).unzip();
        for (handle, value) in
            handles.into_iter().zip(self.engine.decompress(&bytes).map_err(fault)?)
        {
            let value = Arc::new(value);
            self.cache().insert(handle, value.clone());
            values.insert(handle, value);
        }
        Ok(values)
    }
}

/// Each four bits of `values`, as Preproc takes them.
pub fn messages<'a>(
    engine: &Engine,
    scheme: &Scheme,
    values: impl IntoIterator<Item = &'a Ciphertext>,
) -> Vec<Lwe> {
    let modulus = scheme.params().log_input_modulus();
    values.into_iter().flat_map(|value| engine.nibbles(value, modulus)).collect()
}

impl Worker for LocalWorker {
    fn capacity(&self, lane: Lane) -> usize {
        usize::from(lane != Lane::Preproc || self.preproc_key.is_some())
    }

    fn run(&self, lane: Lane, job: &Job) -> Result<Outputs, Fault> {
        self.pools[lane as usize].install(|| match job {
            Job::Evaluate(evaluation) => self.evaluate(evaluation),
            Job::Preproc { requests, stored } => {
                let values = self.expand(stored)?;
                let prepare = |handles: &Vec<Handle>| {
                    messages(
                        &self.engine,
                        &self.scheme,
                        handles.iter().map(|handle| &*values[handle]),
                    )
                };
                self.preproc(&requests.iter().map(prepare).collect::<Vec<_>>())
            }
            Job::Trial { message, .. } => {
                let modulus = self.scheme.params().log_input_modulus();
                self.preproc(&[vec![self.engine.known_nibble(&self.input_key, *message, modulus)]])
            }
        })
    }
}

impl LocalWorker {
    fn evaluate(&self, job: &Evaluation) -> Result<Outputs, Fault> {
        let mut values = self.expand(&job.stored)?;
        for work in &job.works {
            if !work.inputs.is_empty() {
                let list = work.blob.and_then(|hash| job.blobs.get(&hash));
                let list = list.ok_or_else(|| {
                    fault(format!("the inputs of transaction {} are missing", work.transaction))
                })?;
                let widths: Vec<u16> = work.inputs.iter().map(Handle::bits).collect();
                let inputs = self
                    .engine
                    .admit(&self.input_key, list, &widths, &work.transaction.0)
                    .map_err(fault)?;
                values.extend(work.inputs.iter().copied().zip(inputs.into_iter().map(Arc::new)));
            }
            values.extend(
                work.random.iter().map(|handle| {
                    (*handle, Arc::new(self.engine.random(&handle.0, handle.bits())))
                }),
            );
        }

        let plan = Plan::new(&job.works, job.outputs.clone()).map_err(fault)?;
        let sources =
            plan.sources.iter().flat_map(|handle| values[handle].iter().cloned()).collect();
        drop(values);
        let transactions: Vec<Hash> = job.works.iter().map(|work| work.transaction).collect();
        let salt = Hash::tagged("fhenode/salt/1", &transactions).0;
        let results = self.engine.evaluate(
            &plan.circuit,
            sources,
            u64::from_le_bytes(std::array::from_fn(|i| salt[i])),
        );
        let compressed =
            self.engine.compress(&results.iter().map(Vec::as_slice).collect::<Vec<_>>());
        plan.outputs
            .into_iter()
            .zip(results)
            .for_each(|(handle, value)| self.cache().insert(handle, Arc::new(value)));
        Ok(compressed)
    }

    fn preproc(&self, requests: &[Vec<Lwe>]) -> Result<Outputs, Fault> {
        let key =
            self.preproc_key.as_ref().ok_or_else(|| fault("this worker has no Preproc key"))?;
        Ok(key
            .run(&self.scheme, requests)
            .iter()
            .map(|packed| packed.as_bytes().to_vec())
            .collect())
    }
}
