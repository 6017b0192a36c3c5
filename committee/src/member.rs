//! The member's loop, and answering requests.

use std::sync::Arc;
use std::time::Duration;

use fhenode_client::{Client, Result, compute};
use fhenode_tulva::{Decryptor, KeyShare};
use fhenode_types::api::Tasks;
use fhenode_types::state::Fault;
use fhenode_types::{Account, Action, Bytes, Envelope, Hash, Refusal, Ticket, code, sealing};
use rand::RngExt;
use tokio::sync::Mutex;

use crate::{Keystore, Seat};

const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// The members of one process work in turn. Most then find that a request has its shares, or a
/// round its dealings, and spare themselves the work.
static TURN: Mutex<()> = Mutex::const_new(());

/// One candidate for the committee, seated or not.
pub struct Member {
    pub(crate) client: Client,
    pub(crate) keys: Keystore,
    pub(crate) account: Account,
    /// The expanded share of the epoch that was last answered for.
    pub(crate) decryptor: Option<(u64, Arc<Decryptor>)>,
    /// The latest epoch whose start this process has acted on.
    epoch: u64,
    /// Post wrong shares and dealings, to rehearse a network with liars.
    pub corrupt: bool,
}

pub(crate) fn malformed(cause: impl ToString) -> Refusal {
    Refusal::new(code::MALFORMED, cause)
}

/// A task that fails is tried again after the next block, unless the node itself is gone.
fn tolerate(result: Result<()>) -> Result<()> {
    match result {
        Err(refusal) if refusal.code == code::UNREACHABLE => return Err(refusal),
        // Others may finish a step before this member's part arrives.
        Err(refusal) if refusal.code != code::CLOSED => {
            tracing::warn!(%refusal, "left a task undone")
        }
        _ => {}
    }
    Ok(())
}

impl Member {
    /// A member that talks through `client`, whose genesis must be pinned from its own copy.
    pub fn new(client: Client, keys: Keystore) -> std::result::Result<Self, Fault> {
        Ok(Self {
            client,
            account: keys.account()?,
            keys,
            decryptor: None,
            epoch: 0,
            corrupt: false,
        })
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

    /// Waits for tasks and does them.
    async fn work(&mut self, after: Option<u64>) -> Result<u64> {
        let address = self.account.address();
        let mut tasks = self.client.tasks(address, self.epoch, after, 60).await?;
        let _turn = match TURN.try_lock() {
            Ok(turn) => turn,
            Err(_) => {
                let turn = TURN.lock().await;
                tasks = self.client.tasks(address, self.epoch, None, 0).await?;
                turn
            }
        };
        let Tasks { height, epoch, activation, enrol, deal, trials, tickets } = tasks;
        for trial in &trials {
            tolerate(self.prove(trial).await)?;
        }
        if let Some(notice) = activation {
            self.activate(&notice, !trials.is_empty())?;
        }
        self.epoch = epoch;
        for ticket in &tickets {
            tolerate(self.answer(ticket).await)?;
        }
        if let Some(epoch) = enrol {
            tolerate(self.enrol(epoch).await)?;
        }
        if let Some(notice) = deal {
            tolerate(self.deal(&notice).await)?;
        }
        Ok(height)
    }

    pub(crate) async fn expand(&self, seat: Seat) -> Result<Arc<Decryptor>> {
        let committee = self.client.committee().await?;
        let share = KeyShare::from_bytes(&committee.scheme, &seat.share).map_err(malformed)?;
        let expand = move || {
            Decryptor::new(
                &committee.scheme,
                &committee.key,
                seat.index,
                &share,
                &seat.flooding_secret,
            )
        };
        Ok(Arc::new(compute(expand).await))
    }

    /// This member's share of a ciphertext that the validator has signed for. The answer to a
    /// crafted one would give away the key.
    pub(crate) async fn share(
        &self,
        decryptor: Arc<Decryptor>,
        blob: Hash,
        context: Vec<u8>,
    ) -> Result<Vec<u8>> {
        let (committee, packed) = (self.client.committee().await?, self.client.packed(blob).await?);
        let share =
            compute(move || decryptor.share(&committee.scheme, &committee.key, &packed, &context));
        let mut share = share.await.as_bytes().to_vec();
        if self.corrupt {
            rand::rng().fill(&mut share[..]);
        }
        Ok(share)
    }

    async fn answer(&mut self, envelope: &Envelope) -> Result<()> {
        let Ticket { request, epoch, preproc, reader_key, context } =
            Ticket::open(envelope, self.client.genesis())?;
        let decryptor = match self.decryptor.take().filter(|held| held.0 == epoch) {
            Some((_, decryptor)) => decryptor,
            None => self.expand(self.keys.seat(epoch)?).await?,
        };
        self.decryptor = Some((epoch, decryptor.clone()));
        let mut share = self.share(decryptor, preproc, context.clone()).await?;
        if let Some(key) = reader_key {
            share = sealing::seal(&key, &share, &context)?;
        }
        self.client
            .send(&self.account, Action::Share { request, epoch, share: Bytes(share) }, None)
            .await?;
        tracing::debug!(request, "answered");
        Ok(())
    }
}
