//! Answering requests.

use std::sync::Arc;
use std::time::Duration;

use fhenode_client::{Client, Result, compute};
use fhenode_tulva::{Decryptor, KeyShare};
use fhenode_types::state::Fault;
use fhenode_types::{Account, Action, Bytes, Envelope, Refusal, Ticket, code, sealing};
use rand::RngExt;

use crate::Keystore;

const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// One member of the committee.
pub struct Member {
    client: Client,
    keys: Keystore,
    account: Account,
    /// The expanded share of the epoch that was last answered for.
    decryptor: Option<(u64, Arc<Decryptor>)>,
    /// Post random bytes instead of shares, to rehearse a network with liars.
    pub corrupt: bool,
}

impl Member {
    /// A member that talks through `client`, whose genesis must be pinned from its own copy.
    pub fn new(client: Client, keys: Keystore) -> std::result::Result<Self, Fault> {
        Ok(Self { client, account: keys.account()?, keys, decryptor: None, corrupt: false })
    }

    /// Works for ever, and outlasts the node's absences.
    pub async fn run(mut self) {
        let (mut after, mut complaint) = (None, None);
        loop {
            after = match self.work(after).await {
                Ok(height) => Some(height),
                Err(refusal) => {
                    if complaint.replace(refusal.clone()) != Some(refusal.clone()) {
                        tracing::warn!(%refusal, "trying again");
                    }
                    tokio::time::sleep(RECONNECT_DELAY).await;
                    None
                }
            };
        }
    }

    /// Waits for tasks and does them. One that fails is tried again after the next block.
    async fn work(&mut self, after: Option<u64>) -> Result<u64> {
        let tasks = self.client.tasks(self.account.address(), after, 60).await?;
        for ticket in &tasks.tickets {
            match self.answer(ticket).await {
                Err(refusal) if refusal.code == code::UNREACHABLE => return Err(refusal),
                // Others may settle a request before this share arrives.
                Err(refusal) if refusal.code != code::CLOSED => {
                    tracing::warn!(%refusal, "left a request unanswered")
                }
                _ => {}
            }
        }
        Ok(tasks.height)
    }

    async fn decryptor(&mut self, epoch: u64) -> Result<Arc<Decryptor>> {
        if let Some((_, decryptor)) = self.decryptor.as_ref().filter(|held| held.0 == epoch) {
            return Ok(decryptor.clone());
        }
        let (committee, seat) = (self.client.committee().await?, self.keys.seat(epoch)?);
        let share = KeyShare::from_bytes(&committee.scheme, &seat.share)
            .map_err(|cause| Refusal::new(code::MALFORMED, cause))?;
        let expand = move || {
            Decryptor::new(
                &committee.scheme,
                &committee.key,
                seat.index,
                &share,
                &seat.flooding_secret,
            )
        };
        Ok(self.decryptor.insert((epoch, Arc::new(compute(expand).await))).1.clone())
    }

    /// Posts a share, but only for a ciphertext that the validator has signed for: the answer to a
    /// crafted one would give away the key.
    async fn answer(&mut self, envelope: &Envelope) -> Result<()> {
        let Ticket { request, epoch, preproc, reader_key, context } =
            Ticket::open(envelope, self.client.genesis())?;
        let (decryptor, committee) = (self.decryptor(epoch).await?, self.client.committee().await?);
        let (packed, corrupt) = (self.client.packed(preproc).await?, self.corrupt);
        let share = compute(move || {
            let mut share = decryptor
                .share(&committee.scheme, &committee.key, &packed, &context)
                .as_bytes()
                .to_vec();
            if corrupt {
                rand::rng().fill(&mut share[..]);
            }
            reader_key.map_or(Ok(share.clone()), |key| sealing::seal(&key, &share, &context))
        });
        let action = Action::Share { request, epoch, share: Bytes(share.await?) };
        self.client.send(&self.account, action, None).await?;
        tracing::debug!(request, "answered");
        Ok(())
    }
}
