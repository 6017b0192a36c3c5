//! A member's steps in a rotation. Each may be repeated after a crash.

use fhenode_client::{Result, compute};
use fhenode_tulva::KeyShare;
use fhenode_types::api::Trial;
use fhenode_types::{Action, Bytes, Dealing, Envelope, Notice, Refusal, Round, code, sealing};
use rand::RngExt;

use crate::member::malformed;
use crate::{Member, Seat};

fn unexpected() -> Refusal {
    Refusal::new(code::NOT_ALLOWED, "the notice is for another step")
}

impl Member {
    pub(crate) async fn enrol(&self, epoch: u64) -> Result<()> {
        let sealing_key = self.keys.sealing_key(epoch)?.public();
        self.client.send(&self.account, Action::Enrol { epoch, sealing_key }, None).await.map(drop)
    }

    /// Shares this member's own share afresh, sealed to the keys that the validator signed for.
    pub(crate) async fn deal(&self, notice: &Envelope) -> Result<()> {
        let genesis = self.client.genesis();
        let (round, Notice::Deal, roster) = Notice::open(notice, genesis)? else {
            return Err(unexpected());
        };
        let keys: Vec<Option<Bytes>> =
            borsh::from_slice(&self.client.blob(roster).await?).map_err(malformed)?;
        let (committee, own) = (self.client.committee().await?, self.keys.seat(round.epoch - 1)?);
        let (chain_id, size, corrupt) = (genesis.chain_id, genesis.sub_share_bytes(), self.corrupt);
        let dealing = compute(move || {
            let (scheme, mut secret) =
                (&committee.scheme, zeroize::Zeroizing::new(own.share.clone()));
            if corrupt {
                rand::rng().fill(&mut secret[..]);
            }
            let parts = KeyShare::from_bytes(scheme, &secret).map_err(malformed)?.reshare(
                scheme,
                keys.len(),
                &mut rand::rng(),
            );
            let mut dealing = Vec::with_capacity(keys.len() * size);
            for (seat, (key, part)) in keys.iter().zip(parts).enumerate() {
                let seal = |key| {
                    sealing::seal(
                        key,
                        &part.to_bytes(scheme),
                        &round.dealing_context(chain_id, own.index, seat),
                    )
                };
                dealing.extend(key.as_ref().map_or(Ok(vec![0; size]), seal)?);
            }
            Result::Ok(dealing)
        });
        self.client
            .send(&self.account, Action::Deal { round }, Some(dealing.await?))
            .await
            .map(drop)
    }

    /// Combines the dealings into a share. A part that does not open makes it a wrong one, which
    /// the trial then shows.
    async fn receive(&self, round: Round, index: usize, dealings: &[Dealing]) -> Result<Seat> {
        let (genesis, committee) = (self.client.genesis(), self.client.committee().await?);
        let (key, size, mut parts) =
            (self.keys.sealing_key(round.epoch)?, genesis.sub_share_bytes(), Vec::new());
        for &Dealing { dealer, blob } in dealings {
            let sealed = self.client.blob_part(blob, index * size, size).await?;
            let bytes = key.open(&sealed, &round.dealing_context(genesis.chain_id, dealer, index));
            let bytes = bytes.unwrap_or_else(|| vec![0; genesis.params.key_share_bytes()].into());
            parts.push((
                dealer,
                KeyShare::from_bytes(&committee.scheme, &bytes).map_err(malformed)?,
            ));
        }
        let share = compute(move || {
            KeyShare::recombine(&committee.scheme, &parts).to_bytes(&committee.scheme)
        })
        .await;
        Ok(Seat { index, flooding_secret: rand::random(), share: share.to_vec() })
    }

    /// Has the new share on disk before anything is answered with it.
    pub(crate) async fn prove(&self, trial: &Trial) -> Result<()> {
        let genesis = self.client.genesis();
        let (round, Notice::Trial { dealings, .. }, packed) = Notice::open(&trial.notice, genesis)?
        else {
            return Err(unexpected());
        };
        let seat = match self.keys.trial_seat(round)? {
            Some(seat) => seat,
            None => {
                let seat = self.receive(round, trial.seat, &dealings).await?;
                self.keys.set_trial_seat(round, &seat).map(|()| seat)?
            }
        };
        let share = self
            .share(self.expand(seat).await?, packed, round.trial_context(genesis.chain_id))
            .await?;
        self.client
            .send(&self.account, Action::Prove { round, share: Bytes(share) }, None)
            .await
            .map(drop)
    }

    /// Takes up the activated round's share, and erases everything older.
    pub(crate) fn activate(&mut self, notice: &Envelope, collecting: bool) -> Result<()> {
        let (round, Notice::Activate, _) = Notice::open(notice, self.client.genesis())? else {
            return Err(unexpected());
        };
        self.decryptor.take_if(|held| held.0 < round.epoch);
        Ok(self.keys.activate(round, collecting)?)
    }
}
