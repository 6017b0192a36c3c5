//! What a dispatch target says while it works.

use std::time::{Duration, Instant};

use fhenode_client::Progress;
use fhenode_pi::{Event, Method, Terms};
use indicatif::HumanDuration;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// Douglas–Rachford stops within this many iterations on most problems.
const USUAL_ITERATIONS: u64 = 1650;

/// Reports progress, with the time left at the pace so far.
pub fn reporter(terms: Terms, progress: Progress) -> impl FnMut(Event) -> fhenode_pi::Result<()> {
    let (mut first, mut shown) = (None, Instant::now());
    move |event| {
        let line = match event {
            Event::Checking { done, of } => format!("checking the inputs' ranges: {done} of {of}"),
            Event::Iterated(done) => {
                let (from, since) = *first.get_or_insert((done, Instant::now()));
                let pace = since.elapsed() / (done - from).max(1) as u32;
                let left = |end: u64| HumanDuration(pace * (end - done) as u32);
                let most = format!(
                    "iteration {done} of {}; at most {} left",
                    terms.iterations,
                    left(terms.iterations)
                );
                match terms.method != Method::Gradient
                    && (done..terms.iterations).contains(&USUAL_ITERATIONS)
                {
                    _ if done == from => return Ok(()),
                    true => {
                        format!("{most}, and most problems end within {}", left(USUAL_ITERATIONS))
                    }
                    false => most,
                }
            }
            Event::Checkpoint(_) => return Ok(()),
        };
        if shown.elapsed() >= PROGRESS_INTERVAL {
            shown = Instant::now();
            progress(&line);
        }
        Ok(())
    }
}
