//! Keys, timing and reporting.

use std::sync::LazyLock;
use std::time::Instant;

use fhenode::{Sandbox, U256};
use fhenode_circuit::Circuit;
use fhenode_fhe::{Ciphertext, Digit, Engine, SecretKey};
use fhenode_types::work::Plan;
use serde_json::{Map, Value, json};
use tfhe::integer::{IntegerCiphertext, RadixCiphertext, ServerKey};

/// A row is repeated on fresh inputs until it has taken this long, up to five times.
const ROW_SECONDS: f64 = 3.0;

pub struct Keys {
    pub secret: SecretKey,
    pub engine: Engine,
    pub stock: ServerKey,
}

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let (secret, _, evaluation) = fhenode_fhe::generate().expect("keys");
    let stock = ServerKey::new_radix_server_key_from_shortint(evaluation.stock());
    Keys { secret, stock, engine: Engine::new(evaluation).expect("an engine") }
});

/// One measurement.
#[derive(Default)]
pub struct Sample {
    pub ours: f64,
    pub peer: f64,
    pub details: Map<String, Value>,
}

pub struct Bench {
    filters: Vec<String>,
    json: bool,
}

impl Bench {
    pub fn from_arguments() -> Self {
        let (flags, filters): (Vec<_>, _) =
            std::env::args().skip(1).partition(|arg| arg.starts_with("--"));
        Self { filters, json: flags.iter().any(|flag| flag == "--json") }
    }

    /// Whether a filter names this row.
    pub fn asks_for(&self, name: &str) -> bool {
        self.filters.iter().any(|filter| name.contains(filter))
    }

    /// Prints the sample with the median ratio.
    pub fn row(&self, name: &str, mut measure: impl FnMut() -> Sample) {
        if !self.filters.is_empty() && !self.asks_for(name) {
            return;
        }
        let mut samples: Vec<Sample> = Vec::new();
        while samples.len() < 5
            && samples.iter().map(|s| s.ours + s.peer).sum::<f64>() < ROW_SECONDS
        {
            samples.push(measure());
        }
        samples.sort_by(|a, b| (a.peer / a.ours).total_cmp(&(b.peer / b.ours)));
        let Sample { ours, peer, mut details } = samples.swap_remove((samples.len() - 1) / 2);
        if self.json {
            let row = [
                ("name", json!(name)),
                ("ours_s", json!(ours)),
                ("peer_s", json!(peer)),
                ("ratio", json!(peer / ours)),
            ];
            details.extend(row.map(|(key, value)| (key.into(), value)));
            println!("{}", Value::from(details));
        } else {
            println!(
                "{name:<22} ours {ours:>8.4} s   peer {peer:>8.4} s   {:>5.2}x   {}",
                peer / ours,
                Value::from(details)
            );
        }
    }
}

impl Sample {
    pub fn against(self, peer: f64) -> Self {
        Self { peer, ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

pub fn random(bits: u16) -> u64 {
    rand::random::<u64>() >> (64 - bits)
}

pub fn encrypt(value: u64, bits: u16) -> RadixCiphertext {
    KEYS.secret
        .encrypt(U256::from(value), bits)
        .iter()
        .map(Digit::to_block)
        .collect::<Vec<_>>()
        .into()
}

pub fn decrypt(value: &RadixCiphertext) -> u64 {
    value.blocks().iter().rfold(0, |high, block| high << 2 | KEYS.secret.stock().decrypt(block))
}

/// Times planning and evaluation, and returns the ciphertexts.
pub fn evaluate(
    sources: &[(U256, u16)],
    plan: impl FnOnce() -> Circuit,
) -> (Vec<Ciphertext>, Sample) {
    let digits =
        sources.iter().flat_map(|&(value, bits)| KEYS.secret.encrypt(value, bits)).collect();
    let (circuit, planning) = timed(plan);
    let (results, evaluation) = timed(|| KEYS.engine.evaluate(&circuit, digits, rand::random()));
    (
        results,
        Sample { ours: planning + evaluation, ..Sample::default() }
            .with("bootstraps", circuit.rotations.len()),
    )
}

/// Times the sandbox's pending transactions as the node would run them, under encryption.
pub fn run_pending(chain: &mut Sandbox) -> Sample {
    let works = chain.pending().to_vec();
    let Plan { sources, outputs, .. } = chain.compute().expect("a plan");
    let value = |handle: &fhenode_types::Handle| chain.peek(*handle).expect("a computed value");
    let sources: Vec<_> = sources.iter().map(|handle| (value(handle), handle.bits())).collect();
    let (results, sample) =
        evaluate(&sources, || Plan::new(&works, outputs.clone()).expect("a plan").circuit);
    assert!(results.iter().map(|result| KEYS.secret.decrypt(result)).eq(outputs.iter().map(value)));
    sample
}

/// The CPU time that a process has used, to a hundredth of a second.
pub fn cpu_seconds(pid: u32) -> f64 {
    ticks_in(&std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("a process"))
}

/// The user and system time in a line of `/proc`'s `stat`.
pub fn ticks_in(stat: &str) -> f64 {
    let fields = stat.rsplit_once(')').expect("a name").1.split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().expect("ticks") / 100.0).sum()
}

pub fn object(value: Value) -> fhenode_types::Args {
    value.as_object().cloned().unwrap_or_default()
}
