//! Protocol π: an iteration against textbook Paillier, one protocol against the other, and the
//! paper's tables through the real binary.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use fhenode_pi::paillier::SecretKey;
use fhenode_pi::*;
use serde_json::{Value, json};

use crate::harness::{Bench, Sample, cpu_seconds, timed};

const KEY_BITS: u32 = 2048;

/// A dense problem whose answer is known, with a tenth as many binding constraints as variables.
struct Instance {
    q: Vec<Vec<f64>>,
    a: Vec<Vec<f64>>,
    c: Vec<f64>,
    b: Vec<f64>,
    x: Vec<f64>,
}

impl Instance {
    fn random(n: usize, m: usize) -> Self {
        let vector =
            |size: f64| (0..n).map(|_| rand::random_range(-size..size)).collect::<Vec<_>>();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (x, bend, binding) = (vector(10.0), vector((0.5 / n as f64).sqrt()), n / 10);
        let entry = |i: usize, j: usize| f64::from(i == j) + bend[i] * bend[j];
        let q: Vec<Vec<f64>> = (0..n).map(|i| (0..n).map(|j| entry(i, j)).collect()).collect();
        let a: Vec<_> = (0..m).map(|_| vector((3.0 / n as f64).sqrt())).collect();
        let b = (0..m).map(|i| dot(&a[i], &x) + f64::from(i >= binding)).collect();
        let c =
            (0..n).map(|j| -dot(&q[j], &x) - a[..binding].iter().map(|row| row[j]).sum::<f64>());
        Self { c: c.collect(), q, a, b, x }
    }

    /// Wall and CPU seconds of one iteration of the default method at its default word size, both
    /// sides together, over `count` iterations after the first. Also x, if the run got that far.
    fn iterate(
        &self,
        secret: &SecretKey,
        protocol: Protocol,
        count: u64,
    ) -> (f64, f64, Option<Vec<f64>>) {
        let terms = Terms { protocol, method: Method::DouglasRachford, iterations: 32_768 };
        let (problem, owners) =
            (Problem::new(&self.q, &self.a), vec![0; self.c.len() + self.b.len()]);
        let posting = Posting::new(problem.expect("a problem"), terms, owners, &secret.public)
            .expect("terms");
        let entries = posting.encrypt_entries(&secret.public, 0, |entry| match entry {
            Entry::Cost(at) => Some(self.c[at]),
            Entry::Limit(at) => Some(self.b[at]),
        });
        let (start, mut marks) = (Start::Submissions(vec![entries.expect("entries")]), Vec::new());
        let mut mark = |event| {
            if let Event::Iterated(1..) = event {
                marks.push((std::time::Instant::now(), cpu_seconds(std::process::id())));
            }
            if marks.len() as u64 > count { Err(Error::Invalid("enough".into())) } else { Ok(()) }
        };
        let (outcome, ()) = connected(
            |link| run_cloud(link, &posting, start, Duration::MAX, &mut mark),
            |link| drop(run_target(link, &posting, secret, &mut |_| Ok(()))),
        );
        let ((first, last), steps) = ((marks[0], marks[marks.len() - 1]), marks.len() as f64 - 1.0);
        let x = outcome.ok().and_then(|outcome| outcome.solution?.decrypt(secret).ok());
        ((last.0 - first.0).as_secs_f64() / steps, (last.1 - first.1) / steps, x)
    }

    fn assert_solves(&self, x: &[f64], tolerance: f64) {
        assert!(
            x.len() == self.x.len()
                && x.iter().zip(&self.x).all(|(a, b)| (a - b).abs() < tolerance)
        );
    }
}

fn connected<C, T: Send>(
    cloud: impl FnOnce(&mut dyn Link) -> C,
    target: impl FnOnce(&mut dyn Link) -> T + Send,
) -> (C, T) {
    let (mut near, mut far) = UnixStream::pair().expect("sockets");
    std::thread::scope(|scope| {
        let target = scope.spawn(move || target(&mut far));
        let cloud = cloud(&mut near);
        drop(near);
        (cloud, target.join().expect("the target ends"))
    })
}

/// Seconds for one comparison with its sign opened, in batches of `batch`.
fn compare(secret: &SecretKey, bits: usize, batch: usize) -> f64 {
    let rounds = (200_000 / batch).min(2000);
    let side = |party: Result<Party>, half: u64| {
        let (mut party, halves) = (party.expect("a party"), vec![Word::from(half); batch]);
        let mut round = || party.is_negative(&halves, bits).and_then(|signs| party.open(&signs));
        timed(|| assert!((0..rounds).all(|_| round().expect("signs") == vec![true; batch]))).1
    };
    let seconds = connected(
        |link| side(Party::cloud(link, &secret.public), 9),
        |link| side(Party::target(link, secret), 8),
    );
    seconds.0 / (rounds * batch) as f64
}

/// The whole of `dispatch solve` with five agents and the paper's method, beside the paper's time.
fn whole_run(n: usize, m: usize, iterations: u64, claimed: f64) -> Sample {
    let (instance, file) =
        (Instance::random(n, m), tempfile::NamedTempFile::new().expect("a file"));
    let owners = |count: usize| (0..count).map(|at| format!("agent{}", at % 5)).collect::<Vec<_>>();
    let Instance { q, a, c, b, .. } = &instance;
    let problem =
        json!({"Q": q, "A": a, "c": c, "b": b, "owners": {"c": owners(n), "b": owners(m)}});
    std::fs::write(&file, problem.to_string()).expect("a file");
    let flags = format!(
        "--json --protocol=pi-masked --method=gradient --iterations={iterations} --key-bits={KEY_BITS}"
    );
    let mut command = std::process::Command::new(crate::network::BINARY);
    command.args(["dispatch", "solve"]).arg(file.path()).args(flags.split(' '));
    let (output, ours) = timed(|| command.output().expect("it runs"));
    let outcome: Value = serde_json::from_slice(&output.stdout).expect("JSON");
    instance.assert_solves(
        &serde_json::from_value::<Vec<f64>>(outcome["x"].clone()).expect("an x"),
        1e-2,
    );
    Sample { ours, peer: claimed, ..Sample::default() }.with("bytes", outcome["bytes"].clone())
}

pub fn rows(bench: &Bench) {
    let secret = std::sync::LazyLock::new(|| SecretKey::generate(KEY_BITS));
    bench.row("pi-iteration", || {
        let instance = Instance::random(10, 15);
        let (_, ours, x) = instance.iterate(&secret, Protocol::Pi, 32_768);
        instance.assert_solves(&x.expect("an x"), 1e-4);
        let plaintext = secret.public.pack(&[Word::ONE], 0);
        let (_, peer) =
            timed(|| (0..150).for_each(|_| drop(secret.public.encrypt_textbook(&plaintext))));
        Sample { ours, peer: peer / 10.0, ..Sample::default() }
    });
    bench.row("pi-masked", || {
        let instance = Instance::random(99, 440);
        let (ours, _, x) = instance.iterate(&secret, Protocol::Masked, 32_768);
        instance.assert_solves(&x.expect("an x"), 1e-4);
        Sample { ours, peer: instance.iterate(&secret, Protocol::Pi, 4).0, ..Sample::default() }
    });
    // These peers are the paper's own figures, from other machines, so they run only when asked for.
    for (n, m, iterations, claimed) in [
        (100, 100, 200, 18.4),
        (500, 500, 200, 87.6),
        (1000, 1000, 200, 176.3),
        (200, 300, 100, 23.0),
    ] {
        let name = format!("claimed-dispatch-{n}x{m}");
        if bench.asks_for(&name) {
            bench.row(&name, || whole_run(n, m, iterations, claimed));
        }
    }
    for bits in [16, 32, 100] {
        let name = format!("claimed-cmp-{bits}");
        if bench.asks_for(&name) {
            bench.row(&name, || {
                Sample { ours: compare(&secret, bits, 1), peer: 0.047, ..Sample::default() }
                    .with("each_of_500_s", compare(&secret, bits, 500))
            });
        }
    }
}
