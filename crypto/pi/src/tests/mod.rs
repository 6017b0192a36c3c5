//! Both sides on two threads, with a short key.

mod privacy;
mod solving;
mod units;

use std::cell::RefCell;
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::time::Duration;

use crate::paillier::SecretKey;
use crate::*;

static KEY: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::generate(768));

/// What one side has seen, with the width of the value behind each item.
#[derive(Default)]
struct Transcript {
    masked: Vec<(Word, usize)>,
    signs: Vec<(u8, usize)>,
}

thread_local!(static TRANSCRIPT: RefCell<Transcript> = RefCell::default());

pub fn record_masked(halves: &[Word], bits: usize) {
    TRANSCRIPT.with_borrow_mut(|seen| seen.masked.extend(halves.iter().map(|&half| (half, bits))));
}

pub fn record_signs(halves: &[u8], bits: usize) {
    TRANSCRIPT.with_borrow_mut(|seen| seen.signs.extend(halves.iter().map(|&half| (half, bits))));
}

/// Runs the target's part on this thread, and so into its transcript, and the cloud's beside it.
fn connected<C: Send, T>(
    cloud: impl FnOnce(&mut dyn Link) -> C + Send,
    target: impl FnOnce(&mut dyn Link) -> T,
) -> (C, T) {
    let (mut near, mut far) = UnixStream::pair().expect("sockets");
    std::thread::scope(|scope| {
        let cloud = scope.spawn(move || cloud(&mut far));
        let target = target(&mut near);
        drop(near);
        (cloud.join().expect("the cloud ends"), target)
    })
}

#[derive(Clone)]
struct Instance {
    q: Vec<Vec<f64>>,
    a: Vec<Vec<f64>>,
    c: Vec<f64>,
    b: Vec<f64>,
}

impl Instance {
    /// Agent 0 owns c, and agent 1 owns b.
    fn post(&self, protocol: Protocol, method: Method, iterations: u64) -> Result<Posting> {
        let owners = [vec![0; self.c.len()], vec![1; self.b.len()]].concat();
        let terms = Terms { protocol, method, iterations };
        Posting::new(Problem::new(&self.q, &self.a)?, terms, owners, &KEY.public)
    }

    fn submissions(&self, posting: &Posting) -> Result<Vec<Vec<u8>>> {
        let value = |entry| match entry {
            Entry::Cost(at) => Some(self.c[at]),
            Entry::Limit(at) => Some(self.b[at]),
        };
        (0..2).map(|agent| posting.encrypt_entries(&KEY.public, agent, value)).collect()
    }

    fn solve(
        &self,
        protocol: Protocol,
        method: Method,
        iterations: u64,
    ) -> Result<Option<Vec<f64>>> {
        let posting = self.post(protocol, method, iterations)?;
        run(&posting, Start::Submissions(self.submissions(&posting)?), None)
    }
}

fn run(
    posting: &Posting,
    start: Start,
    mut kept: Option<&mut Vec<Checkpoint>>,
) -> Result<Option<Vec<f64>>> {
    let interval = if kept.is_some() { Duration::ZERO } else { Duration::MAX };
    let mut keep = |event| {
        if let (Event::Checkpoint(checkpoint), Some(kept)) = (event, &mut kept) {
            kept.push(checkpoint);
        }
        Ok(())
    };
    let (outcome, _) = connected(
        |link| run_cloud(link, posting, start, interval, &mut keep),
        |link| run_target(link, posting, &KEY, &mut |_| Ok(())),
    );
    outcome?.solution.map(|solution| solution.decrypt(&KEY)).transpose()
}
