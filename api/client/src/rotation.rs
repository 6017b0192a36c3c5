//! The administrator's call for a new epoch.

use std::time::{Duration, Instant};

use fhenode_types::{Account, Action, Epoch, Phase, Refusal, code};

use crate::{Client, Result};

/// The node passes over silent members by itself, so a rotation is given longer than a read.
const EXTRA_PATIENCE: Duration = Duration::from_secs(90);

impl Client {
    /// Begins a rotation, or joins the one under way, and waits until its epoch is active.
    ///
    /// If this gives up waiting, the rotation still goes on once the missing members return.
    pub async fn rotate(&self, administrator: &Account) -> Result<Epoch> {
        let mut status = self.status().await?;
        let before = status.epoch.number;
        match self.send(administrator, Action::Rotate, None).await {
            Err(refusal) if refusal.code != code::DUPLICATE => return Err(refusal),
            _ => {}
        }
        let mut progress = (0, Instant::now());
        loop {
            status = self.status_after(status.height, 2).await?;
            let Some(rotation) = status.rotation.as_ref().filter(|_| status.epoch.number == before)
            else {
                return Ok(status.epoch);
            };
            if rotation.updated != progress.0 {
                progress = (rotation.updated, Instant::now());
            }
            let state = rotation.describe(&self.genesis);
            if rotation.phase == Phase::Abandoned {
                return Err(Refusal::new(code::TOO_MANY_FAULTS, state));
            }
            if progress.1.elapsed() > self.patience + EXTRA_PATIENCE {
                return Err(Refusal::new(code::AWAITING_SHARES, state));
            }
            (self.progress)(&state);
        }
    }
}
